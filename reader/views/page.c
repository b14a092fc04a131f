/* --format html: the page, with the views whose tables it shows. */
#include "base/memory.h"
#include "html/report.h"
#include "views/views.h"

enum status format_html(const struct profile *profile, const struct options *options, FILE *out)
{
    const struct page_sheet sheets[] = {
        {"Commands", view_processes, "commands", NULL, ROWS_PLAIN},
        {"Slow calls", profile->timeline.slow_ns ? view_slow : NULL, "slow_calls", "+call_path",
         ROWS_SLOW_CALLS},
        {"Allocations", profile->alloc_site_count ? view_alloc : NULL, "allocations", NULL,
         ROWS_FUNCTIONS},
        {"Threads", view_threads, "threads", "+pid", ROWS_THREADS},
        {"Modules", view_modules, "modules", NULL, ROWS_PLAIN},
        {"Processes", view_processes, "processes", NULL, ROWS_PROCESSES},
    };

    return html_write_report(profile, options, sheets, LENGTH(sheets), out);
}
