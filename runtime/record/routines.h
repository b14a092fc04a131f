/* What `light` knows of the program's machine functions, and of the sites in them. These records
 * describe code, so they last for ever and a forked child keeps them. */
#ifndef KPRF_ROUTINES_H
#define KPRF_ROUTINES_H

#include "code/machine.h"
#include "record/lane.h"

#define NO_SLOT UINT32_MAX

/* A function as the hooks name it, or any other stretch of code with an unwind entry. */
struct routine {
    struct routine *next;
    uintptr_t start;
    uint64_t module_signature;
    struct routine *origin; /* if it is another's cold part or copy */
    bool has_sought_origin;
    bool is_instrumented;
    struct routine *next_module; /* links the first instrumented routine of each module */
    bool is_inlined;             /* somewhere, while count-only */
    bool hosts_counted;          /* a count-only function is inlined in it */

    enum { ROUTINE_TIMED, ROUTINE_COUNTED, ROUTINE_EXCLUDED } state;
    bool stays_timed;
    bool is_counted_for_pause;
    uint32_t slot; /* in each thread's counts, once it has been count-only */
    struct routine *next_slot;
    struct kprf_function *record; /* once its slot is named in the profile */
    struct site *sites;

    uint64_t demotion, counted_tick; /* its latest: the number in `changes`, and when */
    uint32_t demotion_count;
    uint64_t calls_at_review;
    bool was_on_stack;
    uint64_t pause, paused_calls; /* the number in `changes` of a stop, and its calls during that */
};

enum site_kind { SITE_ENTRY, SITE_EXIT, SITE_TAIL };

struct site {
    struct site *next;
    struct routine *routine;
    uintptr_t hook_pc;
    struct branch original, latest; /* the second is the form that we last gave it */
    struct stub_plan stub;          /* of an entry, once it has needed one */
    enum site_kind kind;
    enum kprf_hook_style style;
};

/* Whether the routine's calls may have no frame. */
INLINE bool routine_was_counted(const struct routine *routine)
{
    return routine->slot != NO_SLOT;
}

/* These take the lock for what the lane has not met, and give NULL for want of memory. */

/* The function that the code at `pc` belongs to. NULL too if it has no unwind entry. */
struct routine *routines_at(struct lane *lane, uintptr_t pc);
/* The site of a call of a hook. NULL too if it is a wrapper's, or in no function that is known. */
struct site *routines_site(struct lane *lane, const struct call *call, enum site_kind kind);

/* The function of an open call, or NULL. */
struct routine *routines_of_frame(struct lane *lane, const struct frame *frame);

/* The rest need the write lock. */

/* As routines_at(), for a function's first address. */
struct routine *routines_starting_at(uintptr_t start);
/* Adds a site, unless the routine has it. */
struct site *routines_add_site(struct routine *routine, struct site site);

/* Whether its module is still there. */
bool routines_is_loaded(const struct routine *routine);

void routines_after_fork(bool is_intact);

#endif
