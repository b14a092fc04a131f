/* A lane: what a thread's hooks record with. Only that thread touches it, so the hooks need no
 * lock.
 *
 * A signal handler may interrupt a hook half way. Its calls then go to an inner lane, which
 * shares nothing that the hook may be changing; the reader merges the two trees. A handler
 * may also jump out of a hook, so each change outside the shield leaves the lane usable
 * after any one of its stores. */
#ifndef KPRF_LANE_H
#define KPRF_LANE_H

#include "base/map.h"
#include "kprf_format/arcs.h"
#include "record/gate.h"
#include "record/mode.h"
#include "record/ring_state.h"

#define NEVER_TIMED UINT64_MAX
/* From an fentry hook's `sp`, where its function's return address is, up to the caller's. */
#define FENTRY_FRAME_SIZE (ARCH_CALL_PUSHES_RETURN ? 8U : 16U)
#define DEEPEST_THROUGH 256 /* deeper tail calls take no stack of ours; see tails.h */
#define TARGET_LARGEST_SIZE INT32_MAX

/* What a hook was told, and where it was called from. Hooks of the fentry style are told nothing:
 * on entry `function` is the hook's return address, and on exit it is 0. */
struct call {
    uintptr_t function, call_site, hook_pc, sp;
    enum kprf_hook_style style;
    uint64_t gap_hash; /* of the return addresses up to the top frame; see gaps.h */
    /* In the slow path of an fentry hook, what FXSAVE has stored of the program's registers. */
    const uint64_t *vectors;
    uintptr_t fp; /* the program's frame pointer, past the fast path of an entry */
};

/* For a function of the interface, or a wrapper. */
#define CALL_HERE() ((struct call){.hook_pc = CALLER_PC(), .sp = CALLER_SP()})

/* Tags ride above a function's address. Any tag sends its frame to the slow path. */
#define TAG(bit) (UINT64_C(1) << (48 + (bit)))
#define ADDRESS_BITS (TAG(0) - 1)
#define TAG_FLOOR TAG(0)     /* the frame below a stack's first */
#define TAG_REGION TAG(1)    /* the address is that of a name */
#define TAG_SIGNAL TAG(2)    /* a handler's first frame, perhaps on another stack */
#define TAG_RESUMED TAG(3)   /* has banked time from before a pause or a switch */
#define TAG_PARTIAL TAG(4)   /* was not timed from its entry, so has no duration */
#define TAG_SKIPPED TAG(5)   /* resumed, and was not being timed */
#define TAG_SILENT TAG(6)    /* has no context, and borrows its caller's */
#define TAG_LOST TAG(7)      /* silent, and not because it was excluded */
#define TAG_CUT TAG(8)       /* outside the tree, which was full; see cut.h */
#define TAG_OUTERMOST TAG(9) /* cut, and its function is not open further out */
#define TAG_ACTIVE TAG(10)   /* counted in its function's `active` */
#define TAG_GAP TAG(11)      /* set aside, and `gap` lists the count-only frames above it */
#define TAG_VALUES TAG(12)   /* its arguments and its result are kept */

/* The context that a call is counted in, and how far above its `sp` its machine frame ends. It
 * is one word, so that a hook copies it from an edge to a frame with one move. */
union target {
    struct {
        uint32_t size : 31;
        uint32_t style : 1; /* enum kprf_hook_style */
        kprf_ref context;
    };
    uint64_t word;
};

/* An open call. Inlined calls share their host's `call_site` and CFA, which is sp + size. So
 * do tail calls; a function that has made one and gone has a `hook_pc` of 0. */
struct frame {
    uintptr_t sp, function, call_site, hook_pc;
    union target target;
    uint64_t start; /* 0 if it is not being timed, as in every slot above the top */
    uint64_t mark;  /* the lane's closed_ticks at `start` */
    uint64_t banked, banked_self;
    union {
        uint64_t cut_mark;
        const struct kept_gap *gap;
    };
    struct kprf_arc *arc;
    uintptr_t tail; /* the `hook_pc` of the latest tail call from its machine frame, or 0 */
};

/* A call that the slow path has checked against the real stack. When the same function is
 * next called from the same place, by the same hook, at the same distance below the same context,
 * that context's frame is still live, whatever jumps were made. The signature is a 64-bit hash of
 * those five, and of the tail call if it is one. */
struct edge {
    uint64_t signature;
    union target target;
    struct kprf_arc *arc;
    struct site *site; /* whose state says whether the edge still holds */
};

#define EDGE_WAYS 2

/* A target, and the tags that its frame needs. */
struct tagged_target {
    union target target;
    uint64_t tags;
    struct kprf_arc *arc; /* or NULL */
};

/* The open calls of one machine stack: a thread's own, or a coroutine's. */
struct stack {
    struct frame *frames; /* frames[0] is the floor; its `sp` is where the machine stack ends */
    uint32_t capacity;
    uint32_t parked_depth, deepest;
    uint32_t signal_depth;  /* of the outermost TAG_SIGNAL frame, or 0 */
    uint32_t cut_depth;     /* of the outermost cut frame, or 0 */
    uint32_t counted_depth; /* frames up to here are counted in `active` */
    uintptr_t low_water;
    uint64_t resets, forks; /* as many as its frames have been through */
    uint64_t taken_tick;    /* when another thread took over its calls, or 0 */
    struct lane *owner;     /* NULL while parked */
    struct stack *next_free;
    bool is_listed;
    /* The outermost machine frame past the depth cap, and the calls open in it. */
    struct {
        uintptr_t cfa, call_site, hook_pc;
        uint32_t open;
    } overflow;
};

/* What one lane knows of a function. */
struct known {
    kprf_ref function, spread;
    struct kprf_cut *cut;
    uint32_t active;
};

/* A lane that has gone with a preempted stack; see loans.h. */
struct loan {
    uintptr_t low, high; /* the handler's machine frames; 0 unless the lane is on loan */
    uintptr_t interrupted_sp;
    struct lane *innermost;
    uint64_t since;
};

/* Time on loan that the lane's open calls still include. */
struct absence {
    uint64_t ticks, until, closed_ticks;
};

#define BURST_SPOTS 16

/* The spot checks that are under way; see features/light/spots.h. */
struct burst {
    uintptr_t sp, call_site, function; /* of the call that is being timed; `sp` is 0 if none is */
    uint64_t start, began, random;
    struct kprf_arc *arc; /* NULL between bursts */
    const struct routine *routine;
    uintptr_t stub_pc; /* the `hook_pc` of the arc's stub, if it has one */
    uint32_t count, calls_left;
    uint64_t ticks[BURST_SPOTS];
};

/* The edges that wait for a stub; see features/light/orders.h. */
struct orders {
    size_t count;
    uint64_t signatures[1023];
};

#define NOTED_JUMPS 16

struct jump {
    uintptr_t sp, call_site, address;
    uintptr_t registers; /* see tails_registers() */
};

enum arc_kind { ARC_FRAMED, ARC_COUNTED, ARC_KINDS };

/* What a timed exit has to do, besides adding up its time. */
enum watch { WATCH_NOTHING, WATCH_RING, WATCH_ANYTHING };

struct lane {
    /* Equal to the gate when the fast path may run, and 0 when it may not. During a hook it
     * holds that hook's `sp`, which is even, as a gate never is. */
    uintptr_t ticket;
    struct frame *top, *deepest;
    uintptr_t low_water;
    struct edge *edges;
    size_t edge_mask;
    char *base;
    struct kprf_thread *record;
    uint64_t closed_ticks; /* rises by the time of each call that ends, less its callees' */
    uintptr_t gate;        /* the latest that it has caught up with */
    const struct frame *through_limit;
    uint64_t salt;                         /* sets edges apart while it is not recording */
    bool goes_through, local_goes_through; /* a tail call does; see tails.h */
    bool times_all;    /* an entry may read the clock before it knows that it has to */
    bool counts_first; /* an entry is most likely a count-only function's */
    uint8_t watch;     /* enum watch */
    struct burst burst;
    uint32_t review_after; /* as in `mode`, but never for the lane that calibrates */
    /* The latest tail call that could not go through our frame, until a call takes it for its
     * origin. A signal or a callback may come in between, so the ones before it are kept too. */
    struct jump jumps[NOTED_JUMPS];
    struct orders *orders;
    struct trail *trails; /* see origins.h */
    struct shape *shapes; /* see gaps.h */
    struct ring_state ring;

    uint64_t switches_seen, resets_seen, unloads_seen, demotions_seen;
    uint64_t paused_seen, active_seen;
    bool is_fast, reads_clock, is_recording, is_calibrating;
    bool last_miss_was_new;
    bool is_awake;                     /* as its thread was when it last caught up */
    bool is_charged, has_hook_charged; /* see feature.h */
    struct stack *stack, bare_stack;
    struct frame bare_floor;

    struct pool paths, extra_contexts, arc_pools[ARC_KINDS];
    struct kprf_arc spare_arc;
    kprf_ref idle;
    kprf_ref *children; /* a hash table of contexts by parent and function */
    size_t child_capacity, child_count, edges_lost;
    struct map function_at, known, regions, arcs;
    struct map routine_at, site_at; /* see routines.h */
    uintptr_t *gap;
    size_t gap_capacity;
    uint64_t cut_calls;
    struct kprf_cut *cut_host; /* of the function in the tree that the open cut calls are under */

    struct lane *outer, *inner;
    uint32_t level;
    struct lane *sibling; /* a ring of the thread's outermost lanes, or NULL if it has one */
    struct loan loan;
    struct absence absence;
    struct thread *thread;
};

extern HIDDEN THREAD_LOCAL struct lane *this_lane;

INLINE bool lane_is_busy(const struct lane *lane)
{
    return lane->ticket && lane->ticket % 2 == 0;
}

INLINE uint32_t lane_depth(const struct lane *lane)
{
    return (uint32_t)(lane->top - lane->stack->frames);
}

/* See store_holds(). */
INLINE void *lane_at(const struct lane *lane, kprf_ref ref)
{
    return lane->base + (size_t)(likely(store_holds(ref)) ? ref : 0) * KPRF_REF_UNIT;
}

INLINE void target_set_size(union target *target, uintptr_t size)
{
    target->size = size & TARGET_LARGEST_SIZE;
}

INLINE uintptr_t frame_cfa(const struct frame *frame)
{
    return frame->sp + frame->target.size;
}

/* Whether its function has gone by a tail call, so that the call ends when the callee's does. */
INLINE bool frame_has_left(const struct frame *frame)
{
    return frame->target.style == KPRF_HOOKS_FENTRY && !frame->hook_pc;
}

/* The call that this frame is, or is a region of. */
INLINE const struct frame *frame_call(const struct frame *frame)
{
    while (frame->function & TAG_REGION && frame->sp == frame[-1].sp)
        frame--;
    return frame;
}

/* Whether it is inlined in the frame below it. Not for the floor. */
INLINE bool frame_is_inlined(const struct frame *frame)
{
    return frame_cfa(frame) == frame_cfa(frame - 1) && frame->call_site == frame[-1].call_site &&
           (frame->function & TAG_REGION || !frame_has_left(frame_call(frame - 1)));
}

#endif
