/* Chooses which of the calls above KPRF_SLOW to list.
 *
 * A stall makes every call around it slow, up to main. The one to list is the unit of work: the
 * outermost that is neither a loop over such units nor a wait for the next.
 *
 * A thread that is stuck behind a lock always has a row. If it was killed, the moment may not be
 * known, so its open calls need not reach the threshold. */
#include <stdlib.h>
#include <string.h>

#include "base/pattern.h"
#include "load/recording/timeline.h"

#define MANY_CALLS 16
#define SEVERAL_CALLS 3
/* A path that is called again and again is still a loop, if each call makes this many. */
#define BATCH_CALLS 256
#define OUTLIER_FACTOR 8
#define UNUSUAL_FACTOR 3

/* A thread in one of these has nothing to do... */
#define WAITS_FOR_WORK                                                                            \
    "poll,ppoll,select,pselect,epoll_*,accept,accept4,pthread_cond_*,cnd_*,sem_*,pthread_*join*," \
    "thrd_join,pthread_barrier_wait,sigwait*,sigtimedwait,sigsuspend,pause,wait,wait?,wait?id,"   \
    "waitid"
/* ...and in one of these too, if it spends most of its life there. */
#define WAITS_FOR_INPUT "read,readv,recv*,msgrcv,mq_*receive"

struct candidate {
    uint32_t first, last; /* pieces */
    uint32_t around;      /* candidates, or NO_ID */
    uint32_t longest;     /* of those directly in it */
    uint32_t cause;       /* the innermost that is most of it, and no wait; perhaps itself */
    uint32_t wait;        /* the wait that is most of that one, or NO_ID */
    uint64_t ticks;
    uint64_t loop_calls; /* if a loop lies in it: how often that one's path is called */
    bool is_loop, has_pinned, has_inner, is_covered;
};

struct choice {
    const struct timeline_reading *reading;
    const struct profile *profile;
    const struct history *history;
    struct candidate *candidates;
    uint32_t count;
    bool is_killed, is_stuck;
};

static bool is_most_of(uint64_t part, uint64_t whole)
{
    return part >= whole - whole / 4;
}

/* In `light`, a path's calls may leave out those that were only counted, which were many. */
static uint64_t calls_on(const struct profile *profile, uint32_t context)
{
    if (context == NO_ID)
        return MANY_CALLS;
    uint64_t calls = context_self(profile, METRIC_CALLS, context);
    bool is_hot = profile->functions[profile->contexts[context].function].flags & FUNCTION_COUNTED;
    return greatest(calls, is_hot ? SEVERAL_CALLS : 1);
}

void study_paths(struct timeline_reading *reading)
{
    const struct profile *profile = reading->recording->profile;
    uint32_t count = profile->context_count;
    struct paths_known *paths = &reading->paths;

    *paths = (struct paths_known){.depths = allocate(count, sizeof(uint32_t)),
                                  .total_ns = allocate(count, sizeof(uint64_t)),
                                  .is_loop = allocate(count, sizeof(bool)),
                                  .life_ns = allocate(profile->tree_count, sizeof(uint64_t))};
    for (uint32_t id = 0; id < count; id++) {
        const struct context *context = &profile->contexts[id];
        paths->depths[id] = context->parent == NO_ID ? 0 : paths->depths[context->parent] + 1;
        paths->total_ns[id] = context_self(profile, METRIC_RAW_TIME, id);
        paths->life_ns[context->tree] = plus(paths->life_ns[context->tree], paths->total_ns[id]);
    }
    for (uint32_t id = count; id--;) {
        const struct context *context = &profile->contexts[id];
        uint64_t calls = calls_on(profile, id), life = paths->life_ns[context->tree];
        bool is_lifelong = calls == 1 && is_most_of(paths->total_ns[id], life);
        paths->is_loop[id] = is_lifelong && (paths->is_loop[id] || context->parent == NO_ID);
        if (context->parent == NO_ID)
            continue;
        paths->total_ns[context->parent] =
            plus(paths->total_ns[context->parent], paths->total_ns[id]);
        paths->is_loop[context->parent] |=
            paths->is_loop[id] || calls >= MANY_CALLS ||
            profile->functions[context->function].flags & FUNCTION_COUNTED;
    }
}

void forget_paths(struct timeline_reading *reading)
{
    free(reading->paths.depths);
    free(reading->paths.total_ns);
    free(reading->paths.is_loop);
    free(reading->paths.life_ns);
}

static const struct call_piece *piece_of(const struct choice *choice, uint32_t candidate)
{
    return &choice->history->pieces[choice->candidates[candidate].last];
}

static const struct function *function_of(const struct choice *choice, uint32_t candidate)
{
    return &choice->profile->functions[piece_of(choice, candidate)->function];
}

static uint64_t calls_of(const struct choice *choice, uint32_t candidate)
{
    return calls_on(choice->profile, piece_of(choice, candidate)->context);
}

static uint64_t ns_in(const struct choice *choice, uint32_t candidate)
{
    return ns_of(choice->reading->recording, choice->candidates[candidate].ticks);
}

/* They come out in the order of their first pieces, so each follows the one around it. */
static void find_candidates(struct choice *choice)
{
    const struct call_piece *pieces = choice->history->pieces;
    uint32_t count = choice->history->piece_count;
    uint32_t *lasts = allocate(count, sizeof *lasts), *within = allocate(count, sizeof *within);

    for (uint32_t i = count; i--;) {
        lasts[i] = lasts[i] ? lasts[i] : i;
        if (pieces[i].previous != NO_ID)
            lasts[pieces[i].previous] = lasts[i];
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct call_piece *last = &pieces[lasts[i]];
        uint64_t ticks = plus(last->earlier, last->end - last->start);
        bool is_first = pieces[i].previous == NO_ID;
        within[i] = mapped(within, is_first ? pieces[i].around : pieces[i].previous);
        bool is_long =
            ns_of(choice->reading->recording, ticks) >= choice->reading->settings.slow_ns;
        if (!is_first || last->flags & (CALL_SET_ASIDE | PIECE_PARTIAL) ||
            !(is_long || (choice->is_stuck && last->flags & CALL_OPEN)))
            continue;
        APPEND(choice->candidates, choice->count,
               (struct candidate){i, lasts[i], within[i], NO_ID, .ticks = ticks});
        within[i] = choice->count - 1;
    }
    free(lasts);
    free(within);
}

/* Whether the outer call's path makes more of the inner one than there are of itself. */
static bool loops_over(const struct choice *choice, uint32_t outer, uint32_t inner)
{
    const struct profile *profile = choice->profile;
    uint32_t top = piece_of(choice, outer)->context, context = piece_of(choice, inner)->context;
    uint64_t calls = calls_of(choice, outer), inner_calls = 0;

    if (calls <= choice->candidates[inner].loop_calls)
        return true;
    /* Frames that were only counted may lie between the two. */
    for (; top != NO_ID && context != NO_ID && context > top;
         context = profile->contexts[context].parent)
        if (!(profile->functions[profile->contexts[context].function].flags & FUNCTION_WAIT))
            inner_calls = greatest(inner_calls, calls_on(profile, context));
    return calls == 1 ? inner_calls >= SEVERAL_CALLS
                      : inner_calls / calls >= greatest(calls, BATCH_CALLS);
}

static void find_cause(struct choice *choice, uint32_t id)
{
    struct candidate *own = &choice->candidates[id];

    own->cause = id;
    own->wait = NO_ID;
    if (own->longest == NO_ID || choice->candidates[own->longest].ticks < own->ticks / 2)
        return;
    if (function_of(choice, own->longest)->flags & FUNCTION_WAIT) {
        own->wait = own->longest;
    } else {
        own->cause = choice->candidates[own->longest].cause;
        own->wait = choice->candidates[own->longest].wait;
    }
}

static void look_outwards(struct choice *choice)
{
    for (uint32_t id = choice->count; id--;) {
        struct candidate *own = &choice->candidates[id];
        uint32_t context = piece_of(choice, id)->context, flags = function_of(choice, id)->flags;
        find_cause(choice, id);
        own->is_loop |= context != NO_ID && choice->reading->paths.is_loop[context];
        own->loop_calls = own->is_loop ? calls_of(choice, id) : 0;
        if (own->around == NO_ID)
            continue;
        struct candidate *outer = &choice->candidates[own->around];
        if (outer->longest == NO_ID || own->ticks > choice->candidates[outer->longest].ticks)
            outer->longest = id;
        outer->has_pinned |= own->has_pinned || flags & FUNCTION_PINNED;
        outer->has_inner |= !(flags & FUNCTION_WAIT);
        outer->is_loop |= loops_over(choice, own->around, id);
    }
}

static uint64_t path_ns(const struct choice *choice, uint32_t candidate)
{
    uint32_t context = piece_of(choice, candidate)->context;

    return context == NO_ID ? 0 : choice->reading->paths.total_ns[context];
}

static uint64_t life_around(const struct choice *choice, uint32_t candidate)
{
    uint32_t context = piece_of(choice, candidate)->context;

    return context == NO_ID
               ? NUMBER_MAX
               : choice->reading->paths.life_ns[choice->profile->contexts[context].tree];
}

/* A rare helper is called far less often than what calls it. */
static bool has_everyday_cause(const struct choice *choice, uint32_t id)
{
    return calls_of(choice, choice->candidates[id].cause) >= calls_of(choice, id) / 2;
}

static bool is_idle(const struct choice *choice, uint32_t id)
{
    uint32_t wait = choice->candidates[id].wait;

    if (wait == NO_ID || !has_everyday_cause(choice, id))
        return false;
    const char *name = function_of(choice, wait)->symbol;
    return pattern_matches(WAITS_FOR_WORK, name) ||
           (pattern_matches(WAITS_FOR_INPUT, name) && calls_of(choice, wait) >= SEVERAL_CALLS &&
            path_ns(choice, wait) >= life_around(choice, wait) / 2);
}

static void set_usage(const struct choice *choice, uint32_t id, struct slow_call *slow)
{
    uint32_t index = piece_of(choice, id)->usage;

    slow->running_ns = slow->off_cpu_ns = slow->blocked_ns = slow->preempted_ns = NOT_MEASURED;
    if (index == NO_ID)
        return;
    const struct kprf_ring_event *usage = &choice->history->usages[index];
    bool blocked = usage->length & KPRF_USAGE_BLOCKED;
    slow->off_cpu_ns = least(usage->length & KPRF_RING_TICKS, slow->total_ns);
    slow->running_ns = least(usage->start, slow->total_ns - slow->off_cpu_ns);
    if (blocked && usage->length & KPRF_USAGE_PREEMPTED)
        return;
    slow->blocked_ns = blocked ? slow->off_cpu_ns : 0;
    slow->preempted_ns = blocked ? 0 : slow->off_cpu_ns;
}

/* Idle waits of kinds that nothing names show only in how they compare with their path's others. */
static uint32_t compare_with_path(const struct choice *choice, uint32_t id,
                                  const struct slow_call *slow)
{
    const struct candidate *own = &choice->candidates[id];
    uint64_t calls = calls_of(choice, id), others = minus(path_ns(choice, id), slow->total_ns);
    bool is_known = slow->off_cpu_ns != NOT_MEASURED;
    bool is_off_cpu = is_known && slow->off_cpu_ns >= slow->total_ns / 2;

    if (is_off_cpu && slow->blocked_ns == 0)
        return 0;
    if (calls >= MANY_CALLS && slow->total_ns / OUTLIER_FACTOR >= others / calls)
        return SLOW_OUTLIER;
    bool waits = own->wait != NO_ID || is_off_cpu || slow->flags & SLOW_OPEN;
    uint64_t cause_calls = calls_of(choice, own->cause), cause_ns = path_ns(choice, own->cause);
    bool is_habit = cause_calls >= SEVERAL_CALLS || is_most_of(cause_ns, life_around(choice, id));
    return waits && is_habit && has_everyday_cause(choice, id) &&
                   ns_in(choice, own->cause) / UNUSUAL_FACTOR <= cause_ns / cause_calls
               ? SLOW_USUAL
               : 0;
}

static struct slow_call describe(const struct choice *choice, uint32_t id, uint32_t track)
{
    const struct candidate *own = &choice->candidates[id];
    const struct call_piece *first = &choice->history->pieces[own->first],
                            *last = piece_of(choice, id);
    struct slow_call slow = {track, own->first, last->context, .total_ns = ns_in(choice, id)};

    if (first->earlier || first->start < last->whole_since)
        slow.flags |= SLOW_TRUNCATED;
    if (last->flags & CALL_OPEN)
        slow.flags |= SLOW_OPEN;
    set_usage(choice, id, &slow);
    return slow;
}

static bool is_main(const struct function *function)
{
    return function->symbol && strcmp(function->symbol, "main") == 0;
}

/* Returns whether to list it, and if so adds its rank to its flags. */
static bool judge(struct choice *choice, uint32_t id, struct slow_call *slow)
{
    struct candidate *own = &choice->candidates[id];
    const struct function *function = function_of(choice, id);

    own->is_covered = own->around != NO_ID && choice->candidates[own->around].is_covered;
    if (is_main(function) || (own->is_loop && own->has_pinned))
        return false;
    if (function->flags & FUNCTION_PINNED) {
        slow->flags |= SLOW_PINNED;
        own->is_covered = true;
        return own->around == NO_ID || function_of(choice, own->around) != function;
    }
    if (own->is_covered || own->has_pinned || function->flags & FUNCTION_WAIT)
        return false;
    if (own->is_loop || is_idle(choice, id)) {
        slow->flags |= SLOW_ROUTINE;
        return !own->has_inner;
    }
    slow->flags |= compare_with_path(choice, id, slow);
    return own->is_covered = true;
}

/* Whether the outer call has come to the inner one again and again. */
static bool repeats(const struct choice *choice, uint32_t outer, uint32_t inner)
{
    uint32_t top = piece_of(choice, outer)->context, context = piece_of(choice, inner)->context;

    while (context != NO_ID && choice->profile->contexts[context].parent != top)
        context = choice->profile->contexts[context].parent;
    return choice->candidates[outer].is_loop &&
           calls_on(choice->profile, context) / SEVERAL_CALLS >= calls_of(choice, outer);
}

/* What only starts a thread, or loops, says less than the call in it. */
static bool gives_way(const struct choice *choice, uint32_t outer, uint32_t inner)
{
    bool is_wait = function_of(choice, inner)->flags & FUNCTION_WAIT;

    return is_main(function_of(choice, outer)) || repeats(choice, outer, inner) ||
           (choice->candidates[outer].is_loop && !is_wait);
}

/* Of a stuck thread's open calls, which come from the outside in: the one that KPRF_TIME names, or
 * else the unit of work. In a loop over count-only calls, only the wait itself is left. */
static uint32_t find_stuck_call(const struct choice *choice)
{
    uint32_t unit = NO_ID, outer = NO_ID;

    for (uint32_t id = 0; id < choice->count; id++) {
        if (!(piece_of(choice, id)->flags & CALL_OPEN))
            continue;
        if (function_of(choice, id)->flags & FUNCTION_PINNED && !choice->candidates[id].is_loop)
            return id;
        if (unit == NO_ID || (unit == outer && gives_way(choice, outer, id)))
            unit = id;
        outer = id;
    }
    return unit;
}

void choose_slow_calls(const struct timeline_reading *reading, const struct history *history,
                       uint32_t track)
{
    const struct profile *profile = reading->recording->profile;
    struct timeline *timeline = &reading->recording->profile->timeline;
    const struct block *block = &reading->blocks[timeline->tracks[track].thread];
    struct choice choice = {reading, profile, history,
                            .is_killed = profile->processes[0].state == PROCESS_KILLED};

    choice.is_stuck =
        block->is_stuck && (choice.is_killed || block->wait->total_ns >= reading->settings.slow_ns);
    find_candidates(&choice);
    look_outwards(&choice);
    uint32_t stuck = choice.is_stuck ? find_stuck_call(&choice) : NO_ID;
    for (uint32_t id = 0; id < choice.count; id++) {
        struct slow_call slow = describe(&choice, id, track);
        bool is_listed = judge(&choice, id, &slow), is_open = slow.flags & SLOW_OPEN;
        if (choice.is_stuck && is_open) {
            is_listed = id == stuck;
            slow.flags =
                (slow.flags & ~(uint32_t)(SLOW_USUAL | SLOW_ROUTINE)) | SLOW_STUCK | SLOW_HUNG;
        } else if (choice.is_killed && is_open && !(slow.flags & (SLOW_USUAL | SLOW_ROUTINE))) {
            slow.flags |= SLOW_HUNG;
        }
        if (is_listed)
            APPEND(timeline->slow_calls, timeline->slow_call_count, slow);
    }
    free(choice.candidates);
}
