/* What each source line of a function cost. */
#ifndef READER_MODEL_LINE_FIGURES_H
#define READER_MODEL_LINE_FIGURES_H

#include "model/model.h"

/* The part of one function's calls to another that one line made. */
struct line_call {
    uint32_t callee;
    const char *file; /* NULL, with a line of 0, if the place is unknown */
    uint32_t line;
    uint64_t calls; /* NOT_MEASURED unless they were counted */
    uint64_t ns, cpu_ns;
};

struct line_figure {
    const char *file; /* as in struct line_call; equal texts share an address */
    uint32_t line;
    uint64_t cpu_ns;   /* of the samples in its own code */
    uint64_t self_ns;  /* the function's self time, divided by those samples */
    uint64_t total_ns; /* that and the time of all that it called */
    uint64_t calls;    /* that it made; NOT_MEASURED if it made only calls that are not counted */
};

struct function_lines {
    struct line_figure *lines; /* by file, then line; only those with a figure */
    struct line_call *calls;   /* by callee */
    uint32_t line_count, call_count;
    bool counts_calls; /* so a line without a figure made none that are counted */
};

/* Returns them by function, for a finished profile. Code that is inlined counts as the line that
 * calls it, unless the profile has inlined frames. */
struct function_lines *line_figures_collect(const struct profile *profile);
void line_figures_free(const struct profile *profile, struct function_lines *all);

#endif
