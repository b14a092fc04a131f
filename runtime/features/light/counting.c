#include "features/light/counting.h"

#include <string.h>

#include "base/heap.h"
#include "base/lock.h"
#include "code/functions.h"
#include "code/sites.h"
#include "features/light/light.h"
#include "features/light/orders.h"
#include "features/light/patcher.h"
#include "features/light/spots.h"
#include "process/unload.h"
#include "record/edges.h"
#include "record/fast.h"
#include "record/feature.h"
#include "record/frames.h"
#include "record/lanes.h"
#include "record/locate.h"
#include "record/tree.h"
#include "threads/counts.h"

#define PLAIN_COUNTDOWN 512
#define REGISTER_WEIGHT 8
/* The slow path takes as long as this many quick hooks. */
#define SLOW_WEIGHT 64

struct call counting_plain_call(const struct call *call)
{
    struct call plain = *call;

    plain.hook_pc = stubs_hook_pc(call->hook_pc);
    if (call->style == KPRF_HOOKS_FENTRY && call->function)
        plain.function = plain.hook_pc;
    return plain;
}

/* The stub whose own way to the slow path this call has taken, or NULL. A call that was jumped to
 * is not the one that an entry's stub takes it for. */
static const struct shortcut *shortcut_of(const struct lane *lane, const struct call *call)
{
    const struct stub *stub = stubs_at(call->hook_pc);

    if (!stub || call->hook_pc != stub->calls.slow_return ||
        (stub->plan.guard == GUARD_RETURN && origins_is_jumped_to(lane, call)))
        return NULL;
    return (const struct shortcut *)stub;
}

static void meet(struct site *site)
{
    if (site->is_met && site->state != ROUTINE_OFF)
        return;
    lock_write();
    if (!site->is_met && !sites_refusal)
        site->patience = MAX(site->patience, patcher_patience());
    site->is_met = true;
    patcher_meet(site);
    lock_release();
}

static void remember(struct lane *lane, uint64_t signature, struct site *site, struct kprf_arc *arc,
                     uint64_t word)
{
    edges_put(lane, signature, (struct edge){signature, {.word = word}, arc, site});
}

static void count_for_nothing(struct lane *lane, const struct call *call, struct site *site)
{
    const struct shortcut *shortcut = shortcut_of(lane, call);
    uint64_t stopped = store_process->stopped_tick;

    if (shortcut)
        counts_open(lane, shortcut->stub.plan.slot, &lane->spare_arc);
    else
        remember(lane, counted_signature(lane, *call), site, &lane->spare_arc, 0);
    if (arcs_count_quickly(&lane->spare_arc))
        return;
    arcs_count(&lane->spare_arc, 0, PLAIN_COUNTDOWN);
    if (!stopped || site->state != ROUTINE_COUNTED || sites_refusal ||
        clock_now() < stopped + store_process->ticks_per_second / 1000 * LONG_STOP_MS)
        return;
    lock_write();
    if (store_process->stopped_tick)
        patcher_switch_off(site->routine);
    lock_release();
}

static struct trail *place_for_trail(struct lane *lane, const struct call *call, uint64_t *key)
{
    if (!lane->trails) {
        lock_write();
        lane->trails = heap_alloc(sizeof *lane->trails << TRAIL_BITS);
        lock_release();
    }
    struct trail *own = lane->trails ? origins_trail_of(lane, call, key) : NULL;
    if (own || !lane->trails)
        return own;
    struct trail *both = origins_trails_for(lane, *key);
    if (!both->edge.signature)
        return both;
    return both + (!both[1].edge.signature || scatter(clock_now()) >> 63);
}

static void keep_trail(struct lane *lane, const struct call *call, struct trail *found,
                       struct site *site, struct kprf_arc *arc)
{
    uint64_t key;
    /* One that its own call does not fit would be added again and again. */
    struct trail *trail =
        origins_misfit(lane, found, call) ? NULL : place_for_trail(lane, call, &key);

    if (!trail)
        return;
    trail->edge.signature = 0;
    signal_fence();
    found->edge = (struct edge){.arc = arc, .site = site};
    memcpy(trail, found, offsetof(struct trail, steps) + found->count * sizeof *found->steps);
    signal_fence();
    trail->edge.signature = key;
}

static struct kprf_arc *arc_of(struct lane *lane, struct arc_source source, struct routine *callee)
{
    kprf_ref function = tree_function(lane, callee->start, KPRF_HOOKS_CYG);
    struct kprf_arc *arc = arcs_find(lane, source, function, ARC_COUNTED);

    if (arc == &lane->spare_arc) {
        atomic_add(&store_process->lost_calls, 1);
        return NULL;
    }
    struct kprf_function *record = store_at(function);
    if (callee->is_inlined && !(record->flags & KPRF_FUNCTION_INLINED))
        atomic_or(&record->flags, KPRF_FUNCTION_INLINED);
    return arc;
}

static void leave_shorter_way(struct lane *lane, const struct call *call, struct site *site,
                              const struct origin *origin, struct trail *trail,
                              struct kprf_arc *arc)
{
    const struct shortcut *shortcut = shortcut_of(lane, call);
    struct call by_jump = *call;

    by_jump.call_site = origin->source.site;
    if (shortcut &&
        origin->proof <= (shortcut->from->kind == SITE_TAIL ? PROOF_JUMP : PROOF_RETURN))
        counts_open(lane, shortcut->stub.plan.slot, arc);
    else if (origin->proof <= PROOF_RETURN && !shortcut)
        orders_place(lane, call, origin, site, arc);
    else if (origin->proof == PROOF_JUMP)
        orders_place(lane, &by_jump, origin, site, arc);
    else if (origin->proof == PROOF_TRAIL)
        keep_trail(lane, call, trail, site, arc);
}

/* For a call at which the arc's countdown has run out. */
static void count_and_rewind(struct lane *lane, const struct call *call, struct routine *routine,
                             struct kprf_arc *arc, bool may_check)
{
    uint64_t patience = (uint64_t)patcher_patience(), calls = arcs_counted(arc);
    uint16_t countdown =
        may_check || lane->burst.arc == arc ? spots_consider(lane, arc, routine) : PLAIN_COUNTDOWN;

    if (calls < patience && lane->burst.arc != arc)
        countdown = (uint16_t)MIN(countdown, patience - calls);
    if (lane->burst.arc == arc && shortcut_of(lane, call))
        lane->burst.stub_pc = call->hook_pc;
    arcs_count(arc, 1, countdown);
}

static void count(struct lane *lane, const struct call *call, const struct call *plain,
                  struct site *site, bool is_stable)
{
    const struct shortcut *shortcut = shortcut_of(lane, call);
    struct origin origin = {.proof = PROOF_JUMP};
    struct trail trail;

    if (shortcut && shortcut->from->kind == SITE_TAIL) {
        origin.source.site = shortcut->from->hook_pc + TAILS_JUMP_OFFSET;
        origin.source.caller = tree_function(lane, shortcut->from->routine->start, KPRF_HOOKS_CYG);
    } else {
        origin = origins_find(lane, plain, site, locate_function(lane, plain), &trail);
        /* Nothing else would close them, as this function's exits may be gone. */
        if (!tails_is_return(plain->call_site))
            tails_close_left(lane, plain->sp);
    }
    struct kprf_arc *arc = arc_of(lane, origin.source, site->routine);
    if (!arc)
        return;
    origin.proof = is_stable ? origin.proof : PROOF_NONE;
    leave_shorter_way(lane, call, site, &origin, &trail, arc);
    /* A call that always comes this way would take far longer than the rest. */
    if (!arcs_count_quickly(arc))
        count_and_rewind(lane, call, site->routine, arc, origin.proof != PROOF_NONE);
    if (sites_refusal)
        atomic_or(&store_process->flags, KPRF_PROCESS_UNPATCHED);
}

/* A stub that has its arc, or a call that has its edge, has nothing to find out. */
static bool count_as_known(struct lane *lane, const struct call *call)
{
    const struct shortcut *shortcut = shortcut_of(lane, call);
    struct edge *edge = shortcut ? NULL : counting_edge(lane, *call);
    struct kprf_arc *arc = shortcut ? own_counts[shortcut->stub.plan.slot]
                           : edge   ? edge->arc
                                    : NULL;
    const struct site *site = shortcut ? shortcut->entry : edge ? edge->site : NULL;

    if (!arc || !lane->is_recording || (shortcut && lane->outer) || site->state != ROUTINE_COUNTED)
        return false;
    if (arcs_count_quickly(arc))
        return true;
    features_charge(lane);
    count_and_rewind(lane, call, site->routine, arc, true);
    if (edge && edge->target.word && arcs_counted(arc) > (uint64_t)patcher_patience() &&
        !sites_refusal) {
        lock_write();
        orders_fill(lane, edge);
        lock_release();
    }
    return true;
}

bool counting_enter(struct lane *lane, const struct call *call, bool is_stable)
{
    if (mode.demotes && count_as_known(lane, call))
        return true;
    const struct call plain = counting_plain_call(call);
    const struct shortcut *shortcut = shortcut_of(lane, call);
    struct site *site = routines_site(lane, &plain, SITE_ENTRY);

    /* A jump that came by a stub has left no other trace. */
    if (!site || (load_acquire(&site->state) == ROUTINE_TIMED &&
                  !(shortcut && shortcut->from->kind == SITE_TAIL)))
        return false;
    features_charge(lane);
    /* What is new takes the lock several times, and this saves their system calls. */
    shield_raise();
    meet(site);
    if (lane->is_recording && !site->routine->is_excluded)
        count(lane, call, &plain, site, is_stable);
    else
        count_for_nothing(lane, call, site);
    shield_lower();
    return true;
}

/* A site that was hot before has only had its hook back for spot checks. Needs the write lock. */
static void silence(struct lane *lane, struct site *site)
{
    bool was_hot = site->is_hot;

    patcher_add_exit(site);
    if (was_hot)
        patcher_finish_batch();
    else
        orders_fill(lane, NULL);
}

static bool has_lost_patience(const struct site *site)
{
    return site->patience <= 0 && !sites_refusal;
}

bool counting_exit(struct lane *lane, const struct call *call)
{
    struct site *site = routines_site(lane, call, SITE_EXIT);

    if (!site || load_acquire(&site->state) == ROUTINE_TIMED)
        return false;
    if (!lanes_allow_fast_path(lane) && untimed_edge(lane, exit_signature(*call)) &&
        counting_has_patience(site, SLOW_WEIGHT))
        return true;
    features_charge(lane);
    meet(site);
    remember(lane, exit_signature(*call), site, NULL, 0);
    if (has_lost_patience(site)) {
        lock_write();
        silence(lane, site);
        lock_release();
    }
    return true;
}

static void speed_up_tail(struct lane *lane, struct site *site, uintptr_t target)
{
    const struct branch jump = machine_jump_at(site->hook_pc + TAILS_JUMP_OFFSET);

    lock_write();
    target = jump.size ? sites_fixed_target(&jump) : target;
    const struct routine *callee = routines_starting_at(machine_past_thunks(target));
    if (target && !(callee && callee->is_instrumented && !callee->is_excluded))
        patcher_bypass(site, target);
    silence(lane, site);
    /* A jump through a register may go on to other targets. */
    site->patience =
        sites_refusal ? 0 : patcher_patience() * (jump.size ? SLOW_WEIGHT : REGISTER_WEIGHT);
    lock_release();
}

bool counting_tail(struct lane *lane, const struct call *call, uintptr_t target, uint64_t *size)
{
    const struct call plain = counting_plain_call(call);
    struct site *site = routines_site(lane, &plain, SITE_TAIL);

    if (!site || load_acquire(&site->state) == ROUTINE_TIMED)
        return false;
    features_charge(lane);
    /* Its first call has to show whether the callee calls back. */
    int32_t least_patience = !site->is_met && !sites_refusal;
    meet(site);
    *size = 0;
    if (site->routine->is_excluded) {
        remember(lane, exit_signature(*call), site, NULL, 0);
        return true;
    }
    if (!tails_is_return(call->call_site) && lane->goes_through &&
        counting_goes_through(lane, call->sp))
        *size = tails_size_to_copy(lane, &plain, locate_function(lane, &plain));
    remember(lane, tail_signature(*call), site, NULL, *size);
    site->patience = MAX(site->patience - SLOW_WEIGHT, least_patience);
    if (has_lost_patience(site))
        speed_up_tail(lane, site, target);
    if (!*size)
        counting_note_jump(lane, call, site->hook_pc);
    return true;
}
