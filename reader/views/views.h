/* Every view. command/registry.c gives them their names. */
#ifndef READER_VIEWS_VIEWS_H
#define READER_VIEWS_VIEWS_H

#include "print/show.h"

show_function view_flat, view_tree, view_callers, view_threads, view_processes, view_modules,
    view_lines, view_source, view_alloc, view_info, view_suggest, view_waits, view_slow;
show_function view_stats; /* writes FORMAT_PROMETHEUS too */
run_function view_diff;   /* writes FORMAT_HTML too */
show_function format_html;
run_function view_merge, view_top;

#endif
