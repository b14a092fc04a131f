/* Runs one of kprf's helper programs, for work that needs more than libc. The program sees no
 * child, signal or descriptor of it. These need the shield. */
#ifndef KPRF_HELPER_H
#define KPRF_HELPER_H

#include "code/modules.h"

/* All that a helper has written, which stays mapped. */
struct helper_answer {
    const void *bytes;
    size_t size;
    const char *failure; /* why there is none, or why it would be of no use */
};

/* `program` is a path within the installation, and `arguments` ends with NULL. */
struct helper_answer helper_run(const char *program, const char *const arguments[]);

/* What they have taken so far. The kernel counts it as the time of the program's children. */
extern uint64_t helper_cpu_ns;

/* An answer that was left in a file. */
struct helper_answer helper_read(int file);

#define HELPER_PATH_SIZE 64

/* The path by which a helper can open the module's file. It may be in `buffer`. */
const char *helper_path_of(const struct module *module, char buffer[static HELPER_PATH_SIZE]);

#endif
