/* --format html: the page, with the views whose tables it shows. */
#include "base/memory.h"
#include "html/report.h"
#include "views/views.h"

enum status format_html(const struct profile *profile, const struct options *options, FILE *out)
{
    const struct page_sheet sheets[] = {
        {"Slow calls", profile->timeline.slow_ns ? view_slow : NULL, "+call_path", ROWS_SLOW_CALLS},
        {"Allocations", profile->alloc_site_count ? view_alloc : NULL, NULL, ROWS_PLAIN},
        {"Threads", view_threads, "+pid", ROWS_THREADS},
        {"Modules", view_modules, NULL, ROWS_PLAIN},
    };

    return html_write_report(profile, options, sheets, LENGTH(sheets), out);
}
