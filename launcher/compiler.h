/* Tells compilers apart. */
#ifndef KPRF_LAUNCHER_COMPILER_H
#define KPRF_LAUNCHER_COMPILER_H

#include "request.h"

struct compiler {
    const char *path;
    bool is_clang, is_x86_64;
    long clang_version;
};

struct compiler compiler_identify(const char *path, const struct request *request);

/* The assembler that the compiler would run, given these -B flags: a path, or a name in PATH. */
const char *compiler_assembler(const char *path, const char *const *search_flags);

/* The linker that clang would run, or NULL if it finds none. */
const char *compiler_linker(const char *path, const struct request *request);

#endif
