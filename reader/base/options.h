/* What the command line asks for. */
#ifndef READER_BASE_OPTIONS_H
#define READER_BASE_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/problem.h"

#define OPTION_UNSET UINT64_MAX

enum format {
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_JSON,
    FORMAT_HTML,
    FORMAT_FOLDED,
    FORMAT_PPROF,
    FORMAT_CALLGRIND,
    FORMAT_TRACE,
    FORMAT_PROMETHEUS,
    FORMAT_MERGED, /* the only format of `merge` */
    FORMAT_COUNT,
};

/* What loading and the shared parts of a report need to know about the chosen view. */
struct view_traits {
    bool ranges;             /* it wants function.ranges */
    bool statistics;         /* its notes give the program's own statistics */
    bool names_statistics;   /* --name chooses statistics, not functions */
    bool by_thread;          /* with --name, it wants a tree for each thread */
    bool timeline;           /* it shows slow calls, or how far back threads reach */
    bool lines;              /* it shows source lines */
    bool inlines;            /* its text has inlined frames */
    bool all_stacks;         /* its notes give the open stack of every thread */
    bool has_roots;          /* its paths start with their command, if there are several */
    bool needs_no_functions; /* a profile without functions is worth showing */
};

struct selection;

struct pids {
    int32_t *items;
    size_t count;
};

/* The processes that a command line names. */
struct roots {
    struct pids pids;
    bool no_children;
};

/* Whether a loader may put the count-only calls of several threads into one of their trees. */
enum pooling {
    POOL_NONE,
    POOL_IF_HUGE, /* by the threads' names; the profile then says so */
    POOL_ALL,     /* apart from what --thread does not choose */
};

/* Texts are NULL unless given. */
struct options { /* NOLINT(clang-analyzer-optin.performance.Padding): there is only one */
    struct view_traits view;
    const char *subject; /* the NAME of `callers` */
    uint32_t number;     /* the N of `slow`, from 1; 0 unless given */
    char **inputs;       /* for `diff`, exactly two */
    size_t input_count;
    struct roots roots; /* --pid and --no-children */
    int32_t pid;        /* the first of those, or 0 */

    enum format format;
    const char *output;
    bool color;      /* settled from --color, NO_COLOR and where the output goes */
    bool unicode;    /* whether the locale can show bars and tree lines */
    unsigned width;  /* columns to fit; 0 for no limit, as in a pipe */
    unsigned height; /* the terminal's lines; 0 if there is none */

    const char *sort, *columns;
    bool reverse;
    uint64_t limit;   /* rows; 0 for all; OPTION_UNSET leaves it to the view */
    uint64_t depth;   /* levels; likewise */
    double min_share; /* a fraction; negative leaves it to the view */
    const char *name, *module, *thread;
    const char *metric; /* see metric_find */
    bool raw;
    bool full_names;

    const char *alloc_kind; /* --kind */
    const char *through;    /* alloc: wrappers to look through */
    bool by_path;           /* alloc */

    double fail_above;   /* diff: a fraction; negative unless given */
    double interval;     /* top: seconds; 1 unless given */
    uint64_t iterations; /* top: 0 for no end */
    bool batch, idle;    /* top */

    bool with_inline, no_inline; /* the first is also settled from the view and format */
    bool skips_samples;          /* only counts, durations and waits are asked for */
    bool skips_locations;        /* nothing that is asked for needs them */
    bool with_source;            /* the page holds source text */
    const char *source_map;      /* OLD=NEW or a folder, separated by colons */
    const char *debug_dir;       /* folders, separated by colons */
    bool debuginfod;
    enum pooling pooling;

    /* If set, a view's table goes here and is not printed. That is how the page gets them. */
    void (*take_table)(void *taker, const struct selection *selection);
    void *table_taker;
};

/* What holds if no option is given. */
struct options options_default(void);

#endif
