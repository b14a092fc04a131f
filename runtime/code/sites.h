/* Sites: the instructions in the program that call a hook, or jump to one. */
#ifndef KPRF_SITES_H
#define KPRF_SITES_H

#include "code/machine.h"

/* Signal handlers may call these two. */

/* The call that reached a hook with this return address. Its size is 0 if it is of a kind that
 * cannot be changed, such as a call through a register. */
struct branch sites_call_before(uintptr_t hook_pc);

/* Where the function starts that calls an entry hook of the fentry style from here. */
uintptr_t sites_function_start(uintptr_t hook_pc);

/* The rest need the write lock. */

/* A hook that was jumped to cannot tell from where. This finds those jumps in the machine function
 * around `pc`: for (struct branch jump = {0}; sites_next_jump(pc, hook, &jump);). */
bool sites_next_jump(uintptr_t pc, uintptr_t hook, struct branch *jump);

/* Replaces one form of a site with another. False if it is in neither, as under a debugger's
 * breakpoint, if a running thread could see half of the change, or if the system refuses. */
bool sites_change(const struct branch *from, const struct branch *to);

/* Fills the call's pad if that is unused, as machine_make_pad() does. Returns its state. */
enum pad sites_fill_pad(const struct branch *call, const struct stub_plan *plan);

/* The form of a site that is quickest at doing nothing. This may fill its pad. */
struct branch sites_idle_form(const struct branch *site);

/* The errno value with which the system first refused, or 0. Nothing is tried after that. */
extern HIDDEN int sites_refusal;

#endif
