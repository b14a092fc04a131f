/* Tells compilers apart. */
#ifndef KPRF_LAUNCHER_COMPILER_H
#define KPRF_LAUNCHER_COMPILER_H

#include "request.h"

/* The filter knows all but the first. */
enum target { TARGET_OTHER, TARGET_X86_64, TARGET_AARCH64 };

struct compiler {
    const char *path;
    enum target target;
    bool is_clang;
    long clang_version;
};

struct compiler compiler_identify(const char *path, const struct request *request);

/* The assembler that the compiler would run, given these -B flags: a path, or a name in PATH. */
const char *compiler_assembler(const char *path, const char *const *search_flags);

/* The last command that clang would run for this one. It is empty if there is none. */
struct words compiler_last_step(const struct words *command);

/* The linker that clang would run, or NULL if it finds none. */
const char *compiler_linker(const char *path, const struct request *request);

#endif
