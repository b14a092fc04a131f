/* What the filter has to know of a CPU's assembly. One file implements it for each CPU. */
#ifndef KPRF_LAUNCHER_CPU_H
#define KPRF_LAUNCHER_CPU_H

#include "assembly.h"

/* Where the hooks go. */
struct output {
    const struct assembly *assembly;
    struct words instrumented; /* the sorted names of the functions that get hooks */
    FILE *file;
};

struct cpu {
    /* Every text that has a mark contains this. */
    const char *entry_mark;
    /* Sets the function's mark, gives each of its lines a role, and returns the first line that it
     * cannot account for, or NULL. */
    const struct line *(*read_function)(struct assembly *assembly, struct function *function);
    /* Whether a line calls what a mark calls. */
    bool (*is_mark)(const struct line *line);

    /* Writes a function from its label up to the end of its mark. */
    void (*write_entry)(const struct output *out, const struct function *function);
    /* Each writes the line with its hook, in a function that gets hooks. */
    void (*write_return)(const struct output *out, const struct function *function,
                         const struct line *line);
    void (*write_tail_call)(const struct output *out, const struct function *function,
                            const struct line *line);
    /* After the programmer's own assembly, and at the end of the text. */
    void (*write_after_inline_asm)(const struct output *out);
    void (*write_end)(const struct output *out);
};

extern const struct cpu cpu_x86_64;

/* For a CPU's writers. */
void output_put(const struct output *out, const char *text);
void output_copy(const struct output *out, size_t from, size_t to);
bool output_has_hooks(const struct output *out, const char *function_name);

#endif
