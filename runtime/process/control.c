#include "process/control.h"

#include "base/config.h"
#include "base/lock.h"
#include "calls/frames.h"
#include "calls/lanes.h"
#include "calls/slow.h"
#include "code/exclude.h"
#include "extras/allocs.h"
#include "extras/charger.h"
#include "extras/samples.h"
#include "process/clear.h"
#include "process/process.h"
#include "process/unload.h"

/* Active time is the clock less all stops. */
static struct {
    uintptr_t gate;
    uint64_t switches, resets, active_at_reset;
} control = {.gate = GATE_FIRST};

void control_begin(void)
{
    /* A forked child counts its inherited frames from zero, as after a reset. */
    control.resets++;
    store_process->stopped_tick = config.paused ? clock_now() : 0;
}

void control_move_gate(void)
{
    if (gate.value != GATE_SHUT)
        store_release(&gate.value, control.gate += 2);
}

static uint64_t paused_by(uint64_t now)
{
    uint64_t stopped = store_process->stopped_tick;

    return store_process->paused_ticks + (stopped ? MAX(now, stopped) - stopped : 0);
}

void control_join(struct lane *lane)
{
    uint64_t now = clock_now();

    lane->gate = 0;
    lane->is_recording = false;
    lane->switches_seen = control.switches - 1;
    lane->resets_seen = control.resets;
    lane->paused_seen = paused_by(now);
    lane->active_seen = now - lane->paused_seen;
}

void control_apply(struct lane *lane)
{
    lock_write();
    uint64_t now = clock_now(), paused = paused_by(now), active = now - paused;
    /* The active time for which its frames were open and their clocks were not running. */
    uint64_t missed = lane->is_recording ? 0 : active - MIN(active, lane->active_seen);
    bool is_awake = !lane->suspensions && !lane->has_left;

    frames_settle(lane, now - (paused - lane->paused_seen));
    if (lane->resets_seen != control.resets) {
        lane->resets_seen = control.resets;
        clear_lane(lane);
        missed = active - control.active_at_reset;
    }
    lane->is_recording = is_awake && (missed || !store_process->stopped_tick);
    lock_release();
    /* New contexts may need the loader's lock, which comes before ours. */
    shield_raise();
    if (lane->is_recording)
        frames_bind(lane, now - missed);
    if (lane->is_recording && store_process->stopped_tick) {
        frames_settle(lane, now);
        lane->is_recording = false;
    }
    lane->times_all = lane->is_recording && config.mode == KPRF_MODE_EXACT && !exclude_is_used();
    lane->paused_seen = paused;
    lane->active_seen = active;
    if (!lane->outer)
        lane->thread->paused_ticks = store_process->paused_ticks;
    slow_book_overhead(lane, lane_depth(lane), now);
    shield_lower();
}

void control_catch_up(struct lane *lane)
{
    shield_raise();
    uintptr_t latest = load_acquire(&gate.value);
    uint64_t switches = load_acquire(&control.switches);
    bool follows_outer = lane->outer && (lane->suspensions != lane->outer->suspensions ||
                                         lane->has_left != lane->outer->has_left);

    unload_catch_up(lane);
    if (follows_outer) {
        lane->suspensions = lane->outer->suspensions;
        lane->has_left = lane->outer->has_left;
    }
    if (follows_outer || lane->switches_seen != switches) {
        lane->switches_seen = switches;
        control_apply(lane);
    }
    lane->gate = latest > GATE_SHUT ? latest : 0;
    shield_lower();
}

bool control_is_recording(void)
{
    if (load_relaxed(&gate.value) <= GATE_SHUT || load_relaxed(&store_process->stopped_tick))
        return false;
    const struct lane *lane = lanes_outermost();
    return !lane || (!lane->suspensions && !lane->has_left);
}

/* Books the calling thread's events so far, or makes it catch up at once. */
static void visit_own_lane(void)
{
    struct lane *lane = lanes_acquire_existing(&CALL_HERE());

    if (!lane)
        return;
    charger_charge(lane);
    lanes_release(lane);
}

static void announce(void)
{
    store_release(&control.switches, control.switches + 1);
    control_move_gate();
}

static void set_stopped(bool stopped)
{
    if (!process_start())
        return;
    visit_own_lane();
    lock_write();
    uint64_t now = clock_now();
    config.paused = stopped;
    if (stopped != (store_process->stopped_tick != 0)) {
        store_process->paused_ticks = paused_by(now);
        store_process->stopped_tick = stopped ? now : 0;
        store_process->last_tick = now;
        announce();
    }
    lock_release();
    visit_own_lane();
}

void control_start(void)
{
    set_stopped(false);
}

void control_stop(void)
{
    set_stopped(true);
}

void control_reset(void)
{
    if (!process_start())
        return;
    allocs_reset();
    samples_reset();
    lock_write();
    uint64_t now = clock_now();
    store_process->paused_ticks = paused_by(now);
    store_process->stopped_tick = store_process->stopped_tick ? now : 0;
    store_process->reset_tick = store_process->last_tick = now;
    control.active_at_reset = now - store_process->paused_ticks;
    control.resets++;
    clear_profile(now);
    announce();
    lock_release();
    visit_own_lane();
}

static void set_asleep(struct lane *lane, bool is_asleep)
{
    struct kprf_thread *thread = lane->thread;
    uint64_t now = clock_now();

    charger_charge(lane);
    if (!is_asleep && thread->suspended_tick)
        thread->sleep_ticks += now - thread->suspended_tick;
    thread->suspended_tick = is_asleep ? now : 0;
    thread->last_tick = now;
    thread->state = is_asleep ? KPRF_THREAD_SUSPENDED : KPRF_THREAD_RUNNING;
    lane->active_seen = UINT64_MAX;
    control_apply(lane);
}

static void change_suspensions(bool more)
{
    struct lane *lane = lanes_acquire(&CALL_HERE());

    if (!lane)
        return;
    if (!lane->outer && !lane->has_left && (more || lane->suspensions)) {
        lane->suspensions += more ? 1 : UINT32_MAX;
        if (lane->suspensions == (more ? 1 : 0))
            set_asleep(lane, more);
    }
    lanes_release(lane);
}

void control_suspend(void)
{
    change_suspensions(true);
}

void control_resume(void)
{
    change_suspensions(false);
}
