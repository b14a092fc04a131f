/* Sites: the instructions in the program that call a hook, or jump to one. */
#ifndef KPRF_SITES_H
#define KPRF_SITES_H

#include "code/machine.h"

/* Signal handlers may call these three. */

/* The call that reached a hook with this return address. Its size is 0 if it is of a kind that
 * cannot be changed, such as a call through a register. */
struct branch sites_call_before(uintptr_t hook_pc);

/* Where the function starts that calls an entry hook of the fentry style from here. */
uintptr_t sites_function_start(uintptr_t hook_pc);

/* As machine_target(), also for a call that has been pointed at a stub. */
uintptr_t sites_target(const struct branch *branch);

/* The rest need the write lock. */

/* As machine_target(), but 0 if the branch goes through a variable of the program's. */
uintptr_t sites_fixed_target(const struct branch *branch);

/* A hook that was jumped to cannot tell from where. This finds those jumps in the machine function
 * around `pc`: for (struct branch jump = {0}; sites_next_jump(pc, hook, &jump);). */
bool sites_next_jump(uintptr_t pc, uintptr_t hook, struct branch *jump);

/* Replaces one form of a site with another. False if it is in neither, as under a debugger's
 * breakpoint, if a running thread could see half of the change, or if the system refuses. It is
 * followed by patch_close(). */
bool sites_change(const struct branch *from, const struct branch *to);

/* Whether running threads allow that change. */
bool sites_may_change(const struct branch *from, const struct branch *to);

/* The errno value with which the system first refused, or 0; EPERM under KPRF_PATCH=never. Nothing
 * is tried after that. */
extern HIDDEN int sites_refusal;

#endif
