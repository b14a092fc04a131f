/* Rewrites a compiler's assembly, putting the runtime's hooks in place of its marks.
 *
 * The hooks keep every register but the flags, and overwrite only the red zone. The runtime
 * patches their calls while threads run, so each has a fixed form:
 *
 *   entry       call __kprf_enter    first in the function, and within one cache line
 *               jmp over a pad       in which `light` may count the call
 *   return      call __kprf_exit
 *               ret
 *   tail call   call __kprf_tail     or __kprf_tail_local, or __kprf_tail_libc
 *               jc __kprf_through    six bytes; if taken, the runtime calls the jump below
 *               jmp TARGET
 */
#ifndef KPRF_LAUNCHER_FILTER_H
#define KPRF_LAUNCHER_FILTER_H

#include "assembly.h"

/* The runtime exports each of them with HOOK_VERSION after its name. */
#define HOOK_NAMES                                                                              \
    LIST("__kprf_enter", "__kprf_exit", "__kprf_tail", "__kprf_tail_local", "__kprf_tail_libc", \
         "__kprf_through")
#define HOOK_VERSION "_1"

void filter_write(const struct assembly *assembly, FILE *out);

#endif
