/* The one patcher. It moves a function between timed, count-only and off, and gives each of its
 * sites the form that goes with that. A move itself changes only data, and the hooks obey it. Code
 * is changed afterwards, where calls prove frequent enough to repay that, so nothing depends on the
 * right to change it.
 *
 *   site    timed   count-only                                off
 *   entry   hook    hook, or stubs that know their callers    nothing
 *   call    as is   a stub, which goes on past the entry      as is
 *   exit    hook    nothing, but for spot checks              nothing
 *   tail    hook    hook, stubs, or nothing                   nothing
 *
 * All of these need the write lock. */
#ifndef KPRF_PATCHER_H
#define KPRF_PATCHER_H

#include "code/stubs.h"
#include "record/origins.h"
#include "record/routines.h"

/* A stub, as the table of sites knows it. */
struct shortcut {
    struct stub stub;
    struct site *from;
    struct site *entry; /* of the callee; NULL if that has no hooks */
    struct shortcut *next_of_site, *next_of_callee;
};

/* The address of the exit hook of -finstrument-functions. */
extern HIDDEN uintptr_t patcher_exit_hook;

#define GUARDED_BITS 12

/* By a hash of the return address that a stub at a function's entry expects. */
extern HIDDEN bool patcher_guarded[1 << GUARDED_BITS];

/* It needs no lock. */
INLINE bool *patcher_guard_mark(uintptr_t call_site)
{
    return &patcher_guarded[scatter((uint32_t)call_site) >> (64 - GUARDED_BITS)];
}

/* How many calls of a hook cost as much as a change of code. */
int32_t patcher_patience(void);

/* False if the function has to stay as it is. `function` is its record, or 0. */
bool patcher_demote(struct routine *routine, kprf_ref function);
bool patcher_promote(struct routine *routine);
/* For a count-only function, while recording is stopped and when it starts again. */
void patcher_switch_off(struct routine *routine);
void patcher_switch_on(struct routine *routine);

/* All that have ever been count-only, linked by `next_demoted`. */
struct routine *patcher_first_demoted(void);

/* For a site of a function that is not timed, when a thread first meets it. */
void patcher_meet(struct site *site);

/* Puts a count-only function's exits back for so many calls. */
bool patcher_hook_exits(struct routine *routine, int32_t calls);

/* Changes are made in batches. The next three each add one. */
#define PATCHER_BATCH 256

/* Gives the calls with one origin a stub, if they can have one. `from` is their return address, or
 * for PROOF_JUMP the site of the tail call. Returns the stub if it is new. */
const struct shortcut *patcher_add_shortcut(struct site *entry, enum origin_proof proof,
                                            uintptr_t from);
/* Lets a tail call pass its hook by on the way to `target`, which has no hooks. */
void patcher_bypass(struct site *tail, uintptr_t target);
/* Silences an exit, and lets its function's tail calls take their stubs. */
void patcher_add_exit(struct site *site);
void patcher_finish_batch(void);

/* Changes an instruction for another feature, so that patcher_restore_all() knows of it. */
bool patcher_divert(const struct branch *original, const struct branch *form);
/* Puts every site back to its original bytes. False if some could not be. */
bool patcher_restore_all(void);

/* The program is about to give up the right to change code, so nothing may be off from now on. */
void patcher_keep_counting(void);

/* With KPRF_MODE=off there is no table, and no feature is configured. This silences a hook that is
 * called often. */
void patcher_shed(const struct call *call, uintptr_t exit_hook);

#endif
