/* Tells who made a call, from the real stack. The caller is the nearest function that is recorded,
 * whether it has a frame on the lane or is count-only. One rule serves all modes, so their arcs are
 * the same. */
#ifndef KPRF_ORIGINS_H
#define KPRF_ORIGINS_H

#include "code/unwind.h"
#include "record/arcs.h"
#include "record/routines.h"
#include "record/tails.h"

/* What another call must share with this one to have the same origin. */
enum origin_proof {
    PROOF_SITE,   /* the hook, as the call is inlined */
    PROOF_RETURN, /* the return address too */
    PROOF_JUMP,   /* the jump, which our frame for tail calls names, or the lane's note */
    PROOF_TRAIL,  /* the functions on the stack between the two */
    PROOF_NONE,
};

struct origin {
    struct arc_source source;
    enum origin_proof proof;
    struct site *tail; /* the tail call that led here, if its function is count-only */
    bool is_fleeting;  /* nothing on the stack shows it */
};

INLINE void origins_drop_jump(struct lane *lane)
{
    size_t last = 0;

    for (; last + 1 < NOTED_JUMPS && lane->jumps[last + 1].sp; last++)
        lane->jumps[last] = lane->jumps[last + 1];
    lane->jumps[last].sp = 0;
}

/* The notes from this depth or below are of calls that have returned. */
INLINE void origins_note_jump(struct lane *lane, struct jump jump)
{
    while (lane->jumps->sp && lane->jumps->sp <= jump.sp)
        origins_drop_jump(lane);
    for (size_t i = 0; i < NOTED_JUMPS && jump.sp; i++) {
        const struct jump older = lane->jumps[i];
        lane->jumps[i] = jump;
        jump = older;
    }
}

/* The noted jump at that stack pointer, or NULL. */
INLINE const struct jump *origins_jump_at(const struct lane *lane, uintptr_t sp)
{
    for (size_t i = 0; i < NOTED_JUMPS && lane->jumps[i].sp; i++)
        if (lane->jumps[i].sp == sp)
            return &lane->jumps[i];
    return NULL;
}

/* Whether the latest note leads straight to this entry hook. Its jump may instead have gone to code
 * without hooks, which has returned to a place that now makes another call. */
INLINE bool origins_is_jumped_to(const struct lane *lane, const struct call *call)
{
    return lane->jumps->sp == call->sp && lane->jumps->call_site == call->call_site &&
           call->style == KPRF_HOOKS_FENTRY && lane->jumps->registers == tails_registers(call->sp);
}

/* Each entry hook ends with this. */
INLINE void origins_pass_jump(struct lane *lane, const struct call *call)
{
    if (lane->jumps->sp == call->sp)
        origins_drop_jump(lane);
}

#define TRAIL_STEPS 56
#define TRAIL_BITS 10

/* The way from a callback to its caller. Each step is a word of the stack that must lie in a range
 * of code, so a recursion like qsort's has one trail for each depth. Where a frame pointer gives a
 * frame's size, that must be the same too. A longer way is trusted after its first steps. */
struct trail {
    struct edge edge;
    uintptr_t fp; /* what the call must have in the register, or 0 for anything */
    /* A jump on the way that left nothing on the stack. The lane's note or top frame must have it.
     */
    uintptr_t jump_sp, jump;
    uint32_t count;
    struct {
        uint32_t start;
        uint16_t size, word; /* the second counts from the call's `sp` */
    } steps[TRAIL_STEPS];
};

/* The first of the two places where a trail with that key may be. */
INLINE struct trail *origins_trails_for(const struct lane *lane, uint64_t key)
{
    return &lane->trails[(key >> (64 - TRAIL_BITS)) & ~UINT64_C(1)];
}

/* The first word that does not fit, made odd; 0 if all do. Each step that holds proves that the
 * next word is there to be read. */
INLINE uintptr_t origins_misfit(const struct lane *lane, const struct trail *trail,
                                const struct call *call)
{
    if (trail->jump) {
        const struct jump *noted = origins_jump_at(lane, trail->jump_sp);
        uintptr_t jump = lane->top->sp == trail->jump_sp ? lane->top->tail
                         : noted                         ? noted->address
                                                         : 0;
        if (jump != trail->jump)
            return jump | 1;
    }
    if (trail->fp && trail->fp != call->fp)
        return call->fp | 1;
    for (size_t i = 0; i < trail->count; i++) {
        uintptr_t word = ((const uintptr_t *)call->sp)[trail->steps[i].word];
        if ((uint32_t)word - trail->steps[i].start > trail->steps[i].size)
            return word | 1;
    }
    return 0;
}

/* The call's trail, or NULL; and the key that it has or would have. Many callers may come to one
 * stack pointer, so the word at which a call leaves one trail leads it to the next. */
INLINE struct trail *origins_trail_of(const struct lane *lane, const struct call *call,
                                      uint64_t *key)
{
    *key = scatter(scatter(call->call_site + scatter(call->sp)) + call->hook_pc +
                   scatter(call->function));
    for (;;) {
        struct trail *trail = origins_trails_for(lane, *key);
        if (trail->edge.signature != *key && (++trail)->edge.signature != *key)
            return NULL;
        uintptr_t misfit = origins_misfit(lane, trail, call);
        if (!misfit)
            return trail;
        *key = scatter(*key + misfit);
    }
}

INLINE struct edge *origins_by_trail(const struct lane *lane, const struct call *call)
{
    uint64_t key;
    struct trail *trail = origins_trail_of(lane, call, &key);

    return trail && trail->edge.site->state != ROUTINE_TIMED ? &trail->edge : NULL;
}

/* The caller has acquired the lane, and the call has no frame yet. The cursor has just left its
 * machine frame. `site` and `trail` may be NULL. */
struct origin origins_find(struct lane *lane, const struct call *call, const struct site *site,
                           struct cursor cursor, struct trail *trail);

#endif
