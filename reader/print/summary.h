/* What every report says about the profile as a whole. */
#ifndef READER_PRINT_SUMMARY_H
#define READER_PRINT_SUMMARY_H

#include "print/advice.h"
#include "print/json.h"
#include "print/text.h"

/* The command, the time, the overhead and whether the run finished; then a blank line. */
void summary_heading(const struct profile *profile, const struct options *options, FILE *out);

/* The heading's overhead. That of a build is a share of its CPU time, and not of the run. */
struct summary_overhead {
    uint64_t ns, build_cpu_ns; /* the second is 0 unless it is a build */
    double share;
};

struct summary_overhead summary_overhead(const struct profile *profile);

/* False if the only calls that were counted are waits. */
bool summary_counts_calls(const struct profile *profile);

/* Returns, from malloc, the heading's line of times, calls, threads and mode. */
char *summary_line(const struct profile *profile);

/* Whole sentences on all that a reader must know to trust the numbers: unfinished runs, losses,
 * unavailable counters, the profile's warnings. Returns them from malloc, ending with NULL. */
char **summary_warnings(const struct profile *profile);
/* Its two parts. Text has the first in its heading. */
char **summary_deadlocks(const struct profile *profile);
char **summary_cautions(const struct profile *profile);
void summary_warnings_free(char **warnings);

/* Prints the warnings: for text on `out`, with open stacks and advice on overhead; for any other
 * format on stderr. */
void summary_notes(const struct profile *profile, const struct options *options, FILE *out);

/* Writes the keys about the whole, such as `mode`, `total_ns` and `warnings`, into an open object.
 */
void summary_json(const struct profile *profile, struct json *json);

/* Writes the `processes` array into an open object. */
void summary_json_processes(const struct profile *profile, struct json *json);

#endif
