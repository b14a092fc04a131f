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
    const char *what;  /* for time that is no code's, such as "[pre-empted]"; else NULL */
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

/* These return them by function, for a finished profile. Inlined code counts as the line that calls
 * it. In the second, code that has an inlined frame is a callee instead. */
struct function_lines *line_figures_collect(const struct profile *profile);
struct function_lines *line_figures_of_frames(const struct profile *profile);
void line_figures_free(const struct profile *profile, struct function_lines *all);

#endif
