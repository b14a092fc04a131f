/* The functions that instrumented code calls. */
#ifndef KPRF_HOOKS_H
#define KPRF_HOOKS_H

#include "base/arch.h"

EXPORT void __cyg_profile_func_enter(void *function, void *call_site);
EXPORT void __cyg_profile_func_exit(void *function, void *call_site);

/* The same two, for a wrapper that stands in the tree as a function of its own: see
 * functions_declare(). Call both from one machine frame, as a compiler would. */
HIDDEN void hooks_enter(void *function, void *call_site);
HIDDEN void hooks_exit(void *function, void *call_site);

/* For fentry.S, which passes its caller's stack pointer. */
void hooks_fentry_slowly(const uintptr_t *sp);
void hooks_return_slowly(const uintptr_t *sp);

struct lane;

/* For __return__: pops a timed frame and releases the lane, or returns the clock's reading for
 * slow_finish_exit(). Uses no vector register. */
uint64_t hooks_return_timed(struct lane *lane);

/* glibc has empty hooks of its own. A plugin that was linked with us asks for our version,
 * and so passes them by; a program that was not asks for glibc's, so LD_PRELOAD needs that
 * version too. */
#ifdef KPRF_SHARED
#define ALSO_AS_GLIBC(hook, version)                                \
    __asm__(".globl twin" #hook "\n.set twin" #hook ", " #hook "\n" \
            ".symver twin" #hook ", " #hook "@" version "\n"        \
            ".symver " #hook ", " #hook "@@@KPRF_1")
#else
#define ALSO_AS_GLIBC(hook, version) struct call
#endif

#endif
