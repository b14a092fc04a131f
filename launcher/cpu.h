/* What the filter has to know of a CPU's assembly. x86_64.h and aarch64.h say how each does it. */
#ifndef KPRF_LAUNCHER_CPU_H
#define KPRF_LAUNCHER_CPU_H

#include "assembly.h"

/* The runtime exports each of them with HOOK_VERSION after its name. */
#define HOOK_NAMES \
    LIST("__kprf_enter", "__kprf_exit", "__kprf_tail", "__kprf_tail_local", "__kprf_through")
#define HOOK_VERSION "_1"

/* Where the hooks go. */
struct output {
    const struct assembly *assembly;
    struct words instrumented; /* the sorted names of the functions that get hooks */
    FILE *file;
};

struct cpu {
    /* Every text that has a mark contains one of these. */
    const char *const *entry_marks;
    /* Patterns of the instructions that call. */
    const char *const *calls;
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
    /* At such a function's `code_end`, if it has one. */
    void (*write_after_code)(const struct output *out, const struct function *function);
    /* After the programmer's own assembly, if it is not NULL, and at the end of the text. */
    void (*write_after_inline_asm)(const struct output *out);
    void (*write_end)(const struct output *out);
};

extern const struct cpu cpu_x86_64, cpu_aarch64;

/* For a CPU's writers. */
void output_put(const struct output *out, const char *text);
void output_copy(const struct output *out, size_t from, size_t to);

enum tail_form {
    TAIL_TO_ANY,
    TAIL_TO_HOOKS,
    TAIL_AS_CALL,    /* an ordinary call, then the exit hook */
    TAIL_AFTER_EXIT, /* the exit hook, then the jump */
};

/* `target` is empty for an indirect jump. */
enum tail_form output_tail_form(const struct output *out, const struct function *function,
                                const char *target);

#endif
