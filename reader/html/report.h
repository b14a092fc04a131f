#ifndef READER_HTML_REPORT_H
#define READER_HTML_REPORT_H

#include "print/show.h"

/* What a table's rows stand for, so that the page can choose one. */
enum sheet_rows { ROWS_PLAIN, ROWS_FUNCTIONS, ROWS_THREADS, ROWS_PROCESSES, ROWS_SLOW_CALLS };

/* A table of the page that is a view's own, cell for cell, so that the two cannot disagree. */
struct page_sheet {
    const char *title;
    show_function *view; /* NULL to leave it out */
    const char *table;   /* its name, as a view may print several */
    const char *columns; /* as for --columns */
    enum sheet_rows rows;
};

enum status html_write_report(const struct profile *profile, const struct options *options,
                              const struct page_sheet *sheets, size_t sheet_count, FILE *out);

#endif
