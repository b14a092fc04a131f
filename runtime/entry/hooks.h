/* The functions that instrumented code calls. */
#ifndef KPRF_HOOKS_H
#define KPRF_HOOKS_H

#include "base/arch.h"
#include "entry/layout.h"

EXPORT void __cyg_profile_func_enter(void *function, void *call_site);
EXPORT void __cyg_profile_func_exit(void *function, void *call_site);

/* The same two, for a wrapper that stands in the tree as a function of its own: see
 * functions_declare(). Call both from one machine frame, as a compiler would. */
HIDDEN void hooks_enter(void *function, void *call_site);
HIDDEN void hooks_exit(void *function, void *call_site);

enum hook {
    HOOK_FENTRY = IS_FENTRY,
    HOOK_RETURN = IS_RETURN,
    HOOK_TAIL = IS_TAIL,
    HOOK_TAIL_LOCAL = IS_TAIL_LOCAL,
};

/* For fentry.S, which passes its caller's stack pointer. Each returns what slow_tail() does. The
 * first uses no vector register, and returns UINT64_MAX if the second is needed. */
uint64_t hooks_try_quickly(const uintptr_t *sp, enum hook hook);
uint64_t hooks_go_slowly(const uintptr_t *sp, enum hook hook);

struct lane;

/* For __return__: pops a timed frame, with those that went to it by tail calls, and releases the
 * lane, or returns the clock's reading for slow_finish_exit(). Uses no vector register. */
uint64_t hooks_return_timed(struct lane *lane, uint64_t now);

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
