/* The page of `diff --format html`: a red and blue flame graph. It works out no figure of its
 * own, so it cannot disagree with the text. */
#ifndef READER_HTML_COMPARISON_H
#define READER_HTML_COMPARISON_H

#include <stdio.h>

#include "base/options.h"
#include "model/change.h"

/* Of a function, a path or the whole program. */
struct page_change {
    struct change self, total;
    uint64_t calls[SIDES];
};

/* A function, and how the text shows it. */
struct page_row {
    struct page_change change;
    uint32_t rank; /* its place among the text's rows, or NO_ID */
    bool stands_out;
    bool exists[SIDES];
    bool is_measured[2 * SIDES]; /* the metric on each side, and then the calls */
};

struct html_side {
    const char *title;             /* the file or directory, as the user gave it */
    const struct profile *profile; /* the finished sum of all its runs, for names and marks */
    uint32_t runs;
    enum metric metric;   /* what is compared, as this profile numbers it */
    const uint32_t *rows; /* by function id; functions that match share a row */
};

struct html_path {
    uint32_t parent; /* an earlier path, or NO_ID */
    uint32_t row;
    uint32_t flags; /* enum context_flag */
    struct page_change change;
};

struct html_comparison {
    struct html_side sides[SIDES];
    struct page_change whole;
    const struct page_row *rows;
    const struct html_path *paths;
    uint32_t row_count, path_count;
    const char *verdict; /* a sentence to show first, or NULL */
    char **cautions;     /* more sentences, ending with NULL */
};

void html_write_comparison(const struct html_comparison *comparison, const struct options *options,
                           FILE *out);

#endif
