/* Reads and makes the few machine instructions that `light` needs. machine_x86.c and
 * machine_arm.c each define these for their CPU. Signal handlers may call them. */
#ifndef KPRF_MACHINE_H
#define KPRF_MACHINE_H

#include "base/arch.h"

#define MACHINE_LONGEST_BRANCH 6

#define MACHINE_LARGEST_STUB 128

#ifdef __x86_64__
#define MACHINE_REACH ((uintptr_t)1 << 31)
#else
#define MACHINE_REACH ((uintptr_t)1 << 27)
#endif

/* A call or a jump whose target can be told from the instruction alone. */
struct branch {
    uintptr_t address;
    uint8_t size; /* 0 if there is no such instruction */
    bool is_jump;
    uint8_t bytes[MACHINE_LONGEST_BRANCH];
};

/* The call that returns to this address, and the jump that starts at this one. Other bytes may
 * look like either, so trust one only for what its target turns out to be. */
struct branch machine_call_before(uintptr_t return_address);
struct branch machine_jump_at(uintptr_t address);

/* The register that a jump at this address takes its target from, by its number; or -1. */
int machine_jump_register(uintptr_t address);

/* Where it leads at once. */
uintptr_t machine_next(const struct branch *branch);

/* Where code leads, past any PLT entry or thunk. 0 if that is no loaded code. */
uintptr_t machine_past_thunks(uintptr_t address);

INLINE uintptr_t machine_target(const struct branch *branch)
{
    return branch->size ? machine_past_thunks(machine_next(branch)) : 0;
}

/* Whether the code from one address up to another does nothing, so that it may be passed by. */
bool machine_leads_to(uintptr_t start, uintptr_t end);

/* Where a function starts, if it has nothing but a landing pad before its entry hook. */
uintptr_t machine_start_before(uintptr_t hook_pc);

/* Whether the code from `start` to `end` reaches that call with more than one first argument. It
 * knows only what compilers write when they merge two calls. */
bool machine_is_merged(uintptr_t start, uintptr_t end, const struct branch *call);

/* The word that it goes through, itself or by a PLT entry. 0 if there is none. */
uintptr_t machine_slot(const struct branch *branch);

/* Each gives an instruction of the same size to put in its place. The first does nothing, or
 * returns if it was a jump or a return comes next. The second calls a stub or goes to it, and the
 * third is the one that goes there, made idle. */
struct branch machine_silenced(const struct branch *branch);
struct branch machine_redirected(const struct branch *branch, uintptr_t stub, bool as_call);
struct branch machine_redirected_idle(const struct branch *branch, uintptr_t stub);

/* Whether the CPU lets this instruction come or go while another thread may be running it. */
bool machine_may_change_live(const struct branch *branch);

/* What a stub compares with `expected`. But for the last, the lower half is enough. */
enum guard {
    GUARD_NONE,
    GUARD_RETURN,
    GUARD_FUNCTION, /* this and the next are the arguments of the flag's hook */
    GUARD_CALL_SITE,
    GUARD_REGISTER,
};

/* A stub does this, and changes only what a hook may change:
 *     if (guard != expected) { site(); goto after the site; }
 *     if (!(arc = (*tls)[slot]) || !count_down(arc)) entry();
 *     goto body;
 * The second line is left out if `entry` has no size. */
struct stub_plan {
    uintptr_t address, body, expected;
    struct branch site, entry; /* calls of hooks */
    const void *tls;           /* as the calling thread sees it */
    uint32_t slot;
    enum guard guard;
    uint8_t guard_register;
    bool keeps_registers, is_tail;
};

struct stub_calls {
    uintptr_t slow_return; /* from its call of `entry` */
    struct branch miss;    /* redirect this to try another stub when the guard fails */
};

/* Returns its size, in whole cache lines; or 0 if something is out of its reach. */
size_t machine_make_stub(const struct stub_plan *plan, uint8_t code[static MACHINE_LARGEST_STUB],
                         struct stub_calls *calls);

#endif
