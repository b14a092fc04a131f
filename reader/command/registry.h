/* Every view and format by name, and what each asks of the command line. */
#ifndef READER_COMMAND_REGISTRY_H
#define READER_COMMAND_REGISTRY_H

#include "print/show.h"

/* What a view takes on the command line, besides options. */
enum operands {
    TAKES_INPUTS,
    TAKES_NAME,       /* a function's name, then the inputs */
    TAKES_NUMBER,     /* perhaps a number, then the inputs */
    TAKES_TWO_INPUTS, /* exactly two */
    TAKES_OUTPUT,     /* the inputs, and -o must be given */
};

struct view {
    const char *name;
    const char *usage; /* its operands, for --help */
    const char *summary;
    unsigned formats; /* a bit for each enum format; the lowest is the default */
    enum operands operands;
    const char *metric;    /* the default for --metric, except in text; NULL for time */
    const char *no_thread; /* why it refuses --thread; NULL if it takes it */
    struct view_traits traits;
    show_function *show;
    run_function *run;
};

struct format_entry {
    const char *name;
    const char *extensions; /* a pattern for the file names of -o that imply it */
    bool binary;
    show_function *show; /* for a whole-profile export, in place of the view's */
};

extern const struct view views[]; /* the first is the default */
extern const size_t view_count;
extern const struct format_entry formats[FORMAT_COUNT];

/* What the name given to -o implies; FORMAT_COUNT if nothing. */
enum format format_of_file(const char *path);

#endif
