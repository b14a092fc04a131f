#include "threads/catch_up.h"

#include "base/lock.h"
#include "code/exclude.h"
#include "record/clear.h"
#include "record/edges.h"
#include "record/frames.h"
#include "record/origins.h"
#include "record/ring.h"
#include "record/stacks.h"
#include "threads/counts.h"

#define PAUSED_SALT UINT64_C(0x5bd1e9955bd1e980)

void catch_up_recording(struct lane *lane)
{
    lock_write();
    uint64_t now = clock_now(), paused = gate_paused_by(now), active = now - paused;
    /* The active time for which its frames were open and their clocks were not running. */
    uint64_t missed = lane->is_recording ? 0 : active - MIN(active, lane->active_seen);

    frames_settle(lane, now - (paused - lane->paused_seen));
    if (lane->resets_seen != changes.resets) {
        lane->resets_seen = changes.resets;
        clear_lane(lane);
        missed = active - changes.active_at_reset;
    }
    missed = MIN(missed, active - MIN(active, changes.active_at_window));
    lane->is_awake = thread_is_awake(lane->thread);
    lane->is_recording = lane->is_awake && (missed || !store_process->stopped_tick);
    lock_release();
    /* New contexts may need the loader's lock, which comes before ours. */
    shield_raise();
    if (lane->is_recording)
        frames_bind(lane, now - missed);
    if (lane->is_recording && store_process->stopped_tick) {
        frames_settle(lane, now);
        lane->is_recording = false;
    }
    lane->times_all = lane->is_recording && mode.reads_clock && !mode.demotes && !exclude_is_used();
    lane->salt = lane->is_recording ? 0 : PAUSED_SALT;
    lane->burst = (struct burst){0};
    counts_close();
    ring_attach(lane);
    lane->watch = lane->ring.is_on ? WATCH_RING : WATCH_NOTHING;
    if (mode.demotes)
        lane->watch = WATCH_ANYTHING;
    lane->paused_seen = paused;
    lane->active_seen = active;
    if (!lane->outer)
        lane->record->paused_ticks = store_process->paused_ticks;
    frames_book_overhead(lane, now);
    shield_lower();
}

void catch_up_unloads(struct lane *lane)
{
    if (lane->unloads_seen == load_acquire(&changes.unloads))
        return;
    shield_raise();
    lane->unloads_seen = load_acquire(&changes.unloads);
    edges_clear(lane);
    counts_empty(&lane->thread->counts);
    /* Pages that are only read take no memory. */
    for (size_t i = 0; lane->trails && i < 1 << TRAIL_BITS; i++)
        if (lane->trails[i].edge.signature)
            lane->trails[i].edge.signature = 0;
    map_free(&lane->function_at);
    map_free(&lane->routine_at);
    map_free(&lane->site_at);
    shield_lower();
}

/* No hook will end an open call of a function that has turned count-only. It was certainly open
 * when that happened, so it is timed up to there and then becomes part of a gap. */
static void catch_up_demotions(struct lane *lane, uint64_t demotions)
{
    uint64_t when = frames_first_demotion(lane);

    if (when != UINT64_MAX && lane->is_recording && !lane->stack->overflow.open) {
        when = MAX(when, lane->record->last_tick);
        frames_settle(lane, when);
        frames_bind(lane, when);
    } else if (when != UINT64_MAX && !lane->is_recording) {
        frames_drop_demoted(lane);
    }
    /* Its edges so far know of no gaps. */
    if (!lane->demotions_seen)
        edges_clear(lane);
    lane->demotions_seen = demotions;
}

void catch_up(struct lane *lane)
{
    shield_raise();
    uintptr_t latest = load_acquire(&gate.value);
    uint64_t switches = load_acquire(&changes.switches);
    uint64_t demotions = load_acquire(&changes.demotions);

    catch_up_unloads(lane);
    if (lane->stack->taken_tick)
        stacks_park(lane, frames_now(lane));
    if (lane->switches_seen != switches || lane->is_awake != thread_is_awake(lane->thread)) {
        lane->switches_seen = switches;
        catch_up_recording(lane);
    }
    if (lane->demotions_seen != demotions)
        catch_up_demotions(lane, demotions);
    lane->gate = latest > GATE_SHUT ? latest : 0;
    shield_lower();
}
