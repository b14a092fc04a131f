/* Decides, from where a jump out of a function leads, which hook it gets. */
#ifndef KPRF_LAUNCHER_JUMPS_H
#define KPRF_LAUNCHER_JUMPS_H

#include "assembly.h"

enum jump_kind {
    JUMP_TO_INSTRUMENTED, /* the target's own exit hook will follow */
    JUMP_TO_LIBC,         /* the target takes at most 64 bytes of arguments on the stack */
    JUMP_TO_UNKNOWN,
    JUMP_TO_LOADER, /* the target asks which module called it, so it must not be the runtime */
    JUMP_AS_RETURN, /* it is a return, or the target must find the stack as it is */
};

struct jumps {
    const struct assembly *assembly;
    struct words instrumented; /* sorted names */
    void *libm;                /* a search of it covers libc too */
};

struct jumps jumps_prepare(const struct assembly *assembly);
enum jump_kind jumps_classify(const struct jumps *jumps, const struct function *function,
                              const struct line *jump);

#endif
