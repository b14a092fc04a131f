#include "compiler.h"

#include <stdlib.h>
#include <string.h>

#include "programs.h"

struct compiler compiler_identify(const char *path, const struct request *request)
{
    const char *real_path = realpath(path, NULL), *name = basename(real_path ? real_path : path);
    struct words probe = {0};

    /* Builds call us thousands of times, and a telling name saves running the compiler. */
    if (MATCHES(name, "clang", "clang++", "clang-*", "clang++-*"))
        return (struct compiler){path, .is_clang = true};
    if (MATCHES(name, "x86_64-linux-gnu-gcc-*", "x86_64-linux-gnu-g++-*"))
        return (struct compiler){path, .is_x86_64 = true};
    ADD(&probe, path, "-dM", "-E", "-x", "c", "/dev/null", request->target_flag);
    const char *macros = programs_output(&probe);
    return (struct compiler){path, .is_clang = strstr(macros, "__clang__") != NULL,
                             .is_x86_64 = strstr(macros, "__x86_64__") != NULL};
}
