/* The table of sites: what `light` knows of the program's machine functions, and of the
 * instructions in them that it may change. A site is entered when its hook first fires, whatever
 * put the hook there. These records describe code, so they last for ever and a forked child keeps
 * them. */
#ifndef KPRF_ROUTINES_H
#define KPRF_ROUTINES_H

#include "code/machine.h"
#include "record/lane.h"

enum routine_state { ROUTINE_TIMED, ROUTINE_COUNTED, ROUTINE_OFF };

/* A function as the hooks name it, or any other stretch of code with an unwind entry. */
struct routine {
    struct routine *next;
    uintptr_t start;
    uint64_t module_signature;
    struct routine *origin; /* if it is another's cold part or copy */
    uintptr_t own_entry;    /* the `hook_pc` at the start of this very code */
    struct site *sites;
    struct shortcut *shortcuts; /* that lead to it */

    enum routine_state state;
    bool has_sought_origin, is_instrumented;
    bool is_excluded, stays_timed, is_counted_for_pause;
    bool is_inlined;       /* somewhere, while count-only */
    bool hosts_counted;    /* a count-only function is inlined in it */
    bool has_silent_exits; /* so that no call of it can be timed */
    bool was_on_stack;

    struct routine *next_demoted;
    uint64_t demotion, counted_tick; /* its latest: the number in `changes`, and when */
    uint32_t demotion_count;
    uint64_t calls, calls_at_review;
    uint64_t pause, paused_calls; /* the number in `changes` of a stop, and its calls during that */
};

/* The first three call a hook. The last is another function's direct call of this one. */
enum site_kind { SITE_ENTRY, SITE_EXIT, SITE_TAIL, SITE_CALL };

struct site {
    /* The hooks' fast path reads these two. */
    uint8_t state;     /* its routine's */
    int32_t patience;  /* an exit or tail hook is worth patching after this many more calls */
    uintptr_t hook_pc; /* the address after it */
    struct site *next;
    struct routine *routine;
    struct branch original, latest; /* the second is the form that we last gave it */
    struct shortcut *shortcuts;     /* in the order in which they are tried */
    enum site_kind kind;
    enum kprf_hook_style style;
    bool is_met;         /* since its function was first not timed */
    bool is_hot;         /* an exit that is worth silencing */
    bool is_examined;    /* for whether it serves another function too */
    bool is_inlined;     /* an entry that is not the start of its machine function */
    bool is_silent;      /* a tail call that needs no hook while its function is count-only */
    bool leads_to_hooks; /* a tail call whose callee has none, but calls something that has */
};

/* Stands in an edge for a call that has no site. It is timed for ever. */
extern HIDDEN struct site routines_no_site;

/* Whether the routine's calls may have no frame. */
INLINE bool routine_was_counted(const struct routine *routine)
{
    return routine->demotion_count > 0;
}

/* These take the lock for what the lane has not met. They give NULL for want of memory, and in a
 * mode that keeps no table. */

/* The function that the code at `pc` belongs to. NULL too if it has no unwind entry. */
struct routine *routines_at(struct lane *lane, uintptr_t pc);
/* The site of a call of a hook. NULL too if it is a wrapper's, or in no function that is known. */
struct site *routines_site(struct lane *lane, const struct call *call, enum site_kind kind);

/* The function of an open call, or NULL. */
struct routine *routines_of_frame(struct lane *lane, const struct frame *frame);

/* The one that is known to start there, or NULL. Needs the read lock. */
struct routine *routines_find(uintptr_t start);

/* The rest need the write lock. */

/* As routines_at(), for a function's first address. */
struct routine *routines_starting_at(uintptr_t start);
/* Adds a site, unless the routine has it. */
struct site *routines_add_site(struct routine *routine, struct site site);
void routines_set_state(struct routine *routine, enum routine_state state);

/* All of them, linked by `next`. */
struct routine *routines_first(void);

/* Whether its module is still there. */
bool routines_is_loaded(const struct routine *routine);

void routines_after_fork(bool is_intact);

#endif
