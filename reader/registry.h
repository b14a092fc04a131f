/* Every view and format, and how `main` reaches it.
 *
 * Each writes to `out` and need not check its writes. With -o, what it wrote replaces the file
 * if every write succeeded; if it wrote nothing and failed, the old file stays. Each says what
 * went wrong itself, with `complain`. */
#ifndef READER_REGISTRY_H
#define READER_REGISTRY_H

#include <stdio.h>

#include "model.h"
#include "options.h"

/* Gets the finished sum of all inputs. */
typedef enum status show_function(const struct profile *profile, const struct options *options,
                                  FILE *out);
/* Loads its inputs itself. */
typedef enum status run_function(const struct options *options, FILE *out);

struct view {
    const char *name;
    const char *operands; /* for --help */
    const char *summary;
    unsigned formats; /* a bit for each enum format; the lowest is the default */
    bool ranges;      /* wants function.ranges */
    show_function *show;
    run_function *run;
};

struct format_entry {
    const char *name;
    const char *extensions; /* a pattern for the file names of -o that imply it */
    bool binary;
    show_function *show; /* for a whole-profile export, in place of the view's */
};

extern const struct view views[];
extern const size_t view_count;
extern const struct format_entry formats[FORMAT_COUNT];

show_function view_flat, view_tree, view_callers, view_threads, view_modules, view_lines,
    view_alloc, view_info, view_suggest;
show_function view_processes;
show_function view_stats; /* writes FORMAT_PROMETHEUS too */
run_function view_diff;   /* writes FORMAT_HTML too */
run_function view_merge, view_top;

show_function format_html, format_folded, format_pprof, format_callgrind;

#endif
