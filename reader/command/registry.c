#include "command/registry.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/pattern.h"
#include "formats/formats.h"
#include "views/views.h"

#define ONLY(format) (1U << (format))
#define TABLES (ONLY(FORMAT_TEXT) | ONLY(FORMAT_CSV) | ONLY(FORMAT_JSON))
#define EXPORTS                                                                              \
    (ONLY(FORMAT_HTML) | ONLY(FORMAT_FOLDED) | ONLY(FORMAT_PPROF) | ONLY(FORMAT_CALLGRIND) | \
     ONLY(FORMAT_TRACE))

const struct view views[] = {
    {"flat", "", "functions by their own time (the default)", TABLES | EXPORTS,
     .traits.statistics = true, .show = view_flat},
    {"tree", "", "the call tree", TABLES | EXPORTS, .traits.statistics = true,
     .traits.inlines = true, .traits.has_roots = true, .show = view_tree},
    {"callers", "NAME", "who calls a function, and what it calls", TABLES, .operands = TAKES_NAME,
     .show = view_callers},
    {"waits", "", "what threads waited for: locks, sleeps and I/O", TABLES,
     .traits.needs_no_functions = true, .show = view_waits},
    {"slow", "[N]", "the slowest calls; with N, what ran inside that one",
     TABLES | ONLY(FORMAT_HTML) | ONLY(FORMAT_TRACE), .operands = TAKES_NUMBER,
     .traits = {.timeline = true, .needs_no_functions = true}, .show = view_slow},
    {"threads", "", "threads; with --name, a function's latency in each", TABLES,
     .traits = {.all_stacks = true, .timeline = true, .by_thread = true}, .show = view_threads},
    {"processes", "", "each function's least, mean and most over processes", TABLES,
     .traits.ranges = true, .show = view_processes},
    {"modules", "", "the program and its libraries", TABLES, .show = view_modules},
    {"lines", "", "source lines by CPU samples", TABLES, .traits.lines = true, .show = view_lines},
    {"source", "NAME", "a function's source, with each line's time and calls", TABLES,
     .operands = TAKES_NAME, .traits.lines = true, .show = view_source},
    {"alloc", "", "allocations by function or path", TABLES | EXPORTS, .metric = "alloc_bytes",
     .show = view_alloc},
    {"stats", "", "the program's statistics", TABLES | ONLY(FORMAT_PROMETHEUS),
     .traits = {.needs_no_functions = true, .names_statistics = true}, .show = view_stats},
    {"info", "", "how the profile was recorded", TABLES, .traits.timeline = true,
     .show = view_info},
    {"top", "--pid N", "a running process, live", ONLY(FORMAT_TEXT), .run = view_top},
    {"suggest", "", "functions to leave out, for KPRF_EXCLUDE_FILE", TABLES,
     .no_thread = "a function is left out of all threads or none", .show = view_suggest},
    {"diff", "OLD NEW", "what changed; each side is a file or directory",
     TABLES | ONLY(FORMAT_HTML), .operands = TAKES_TWO_INPUTS, .run = view_diff},
    {"merge", "-o OUT", "one self-contained profile from many", ONLY(FORMAT_MERGED),
     .traits.ranges = true, .operands = TAKES_OUTPUT, .run = view_merge},
};

const size_t view_count = LENGTH(views);

const struct format_entry formats[FORMAT_COUNT] = {
    [FORMAT_TEXT] = {"text", "*.txt", false, NULL},
    [FORMAT_CSV] = {"csv", "*.csv", false, NULL},
    [FORMAT_JSON] = {"json", "*.json", false, NULL},
    [FORMAT_HTML] = {"html", "*.html,*.htm", false, format_html},
    [FORMAT_FOLDED] = {"folded", "*.folded,*.collapsed", false, format_folded},
    [FORMAT_PPROF] = {"pprof", "*.pprof,*.pprof.gz,*.pb.gz,*.pb", true, format_pprof},
    [FORMAT_CALLGRIND] = {"callgrind", "*.callgrind,callgrind.*,*.callgrind.out", false,
                          format_callgrind},
    [FORMAT_TRACE] = {"trace", "*.trace.json,trace.json,*.trace", false, format_trace},
    [FORMAT_PROMETHEUS] = {"prometheus", "*.prom", false, NULL},
    [FORMAT_MERGED] = {"kprf", "*.kprf2", true, NULL},
};

/* The last that matches wins, as ".trace.json" says more than ".json". */
enum format format_of_file(const char *path)
{
    char *name = copy_text(basename(path));
    enum format format = FORMAT_COUNT;

    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    for (enum format each = 0; each < FORMAT_COUNT; each++)
        if (pattern_matches(formats[each].extensions, name))
            format = each;
    free(name);
    return format;
}
