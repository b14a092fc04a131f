/* The command line. */
#ifndef READER_OPTIONS_H
#define READER_OPTIONS_H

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
    FORMAT_PROMETHEUS,
    FORMAT_MERGED, /* the only format of `merge` */
    FORMAT_COUNT,
};

/* Texts are NULL unless given. */
struct options { /* NOLINT(clang-analyzer-optin.performance.Padding): there is only one */
    const struct view *view;
    const char *subject; /* the NAME of `callers` */
    char **inputs;       /* for `diff`, exactly two */
    size_t input_count;
    int32_t pid; /* 0 unless given */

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

    double fail_above; /* diff: a fraction; negative unless given */
    double interval;   /* top: seconds; 1 unless given */

    const char *debug_dir; /* folders, separated by colons */
    bool debuginfod;
};

/* What holds if no option is given. */
struct options options_default(void);

/* Ends the program after --help and --version. */
enum status options_parse(struct options *options, int argc, char **argv);

#endif
