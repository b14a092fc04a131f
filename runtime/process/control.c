#include "process/control.h"

#include "base/config.h"
#include "base/lock.h"
#include "base/work_stack.h"
#include "code/symbols.h"
#include "process/process.h"
#include "record/clear.h"
#include "record/frames.h"
#include "threads/acquire.h"
#include "threads/catch_up.h"
#include "threads/counts.h"
#include "threads/names.h"
#include "threads/threads.h"

void control_begin(void)
{
    /* A forked child counts its inherited frames from zero, as after a reset. */
    changes.resets++;
    changes.active_at_window = 0;
    store_process->stopped_tick = config.paused ? clock_now() : 0;
}

/* Books the calling thread's events so far, or makes it catch up at once. */
static void visit_own_lane(void)
{
    struct lane *lane = acquire_existing_lane(&CALL_HERE());

    if (!lane)
        return;
    features_charge(lane);
    lanes_release(lane);
}

static void announce(void)
{
    store_release(&changes.switches, changes.switches + 1);
    gate_move();
    counts_close_all();
}

static uint64_t moment_for(uint64_t when)
{
    uint64_t now = clock_now();

    return MIN(now, MAX(when, store_process->last_tick));
}

void control_switch(bool stopped, uint64_t when)
{
    lock_write();
    uint64_t now = moment_for(when);
    bool is_change = stopped != (store_process->stopped_tick != 0);
    if (is_change) {
        store_process->paused_ticks = gate_paused_by(now);
        store_process->stopped_tick = stopped ? now : 0;
        store_process->last_tick = now;
        announce();
    }
    lock_release();
    if (is_change)
        FEATURES_TELL(pause, (stopped));
}

static void set_stopped(bool stopped)
{
    if (!process_start())
        return;
    visit_own_lane();
    config.paused = stopped;
    control_switch(stopped, UINT64_MAX);
    visit_own_lane();
}

void control_start(void)
{
    ON_WORK_STACK(set_stopped, false);
}

void control_stop(void)
{
    ON_WORK_STACK(set_stopped, true);
}

void control_clear(uint64_t when)
{
    FEATURES_TELL(reset, ());
    lock_write();
    uint64_t now = moment_for(when);
    store_process->paused_ticks = gate_paused_by(now);
    store_process->stopped_tick = store_process->stopped_tick ? now : 0;
    store_process->reset_tick = store_process->last_tick = now;
    changes.active_at_reset = now - store_process->paused_ticks;
    changes.resets++;
    clear_profile(now);
    symbols_rewind();
    announce();
    lock_release();
}

static void reset(void)
{
    if (!process_start())
        return;
    control_clear(UINT64_MAX);
    visit_own_lane();
}

void control_reset(void)
{
    ON_WORK_STACK(reset);
}

static void set_asleep(struct lane *lane, bool is_asleep)
{
    struct kprf_thread *thread = lane->record;
    uint64_t now = clock_now();

    features_charge(lane);
    if (!is_asleep && thread->suspended_tick)
        thread->sleep_ticks += now - thread->suspended_tick;
    thread->suspended_tick = is_asleep ? now : 0;
    thread->last_tick = now;
    thread->state = is_asleep ? KPRF_THREAD_SUSPENDED : KPRF_THREAD_RUNNING;
    lane->active_seen = UINT64_MAX;
    catch_up_recording(lane);
}

static void change_suspensions(bool more)
{
    struct lane *lane = process_acquire_lane(&CALL_HERE());

    if (!lane)
        return;
    struct thread *thread = lane->thread;
    if (!lane->outer && !thread->has_left && (more || thread->suspensions)) {
        thread->suspensions += more ? 1 : UINT32_MAX;
        if (thread->suspensions == (more ? 1 : 0))
            set_asleep(lane, more);
    }
    lanes_release(lane);
}

void control_suspend(void)
{
    ON_WORK_STACK(change_suspensions, true);
}

void control_resume(void)
{
    ON_WORK_STACK(change_suspensions, false);
}

static void name_thread(const char *name)
{
    struct lane *lane = name ? process_acquire_lane(&CALL_HERE()) : NULL;

    if (lane) {
        names_give(lane->thread, name);
        lanes_release(lane);
    }
}

void control_name_thread(const char *name)
{
    ON_WORK_STACK(name_thread, name);
}

static void end_thread(void)
{
    struct lane *lane = process_acquire_lane(&CALL_HERE());

    if (!lane)
        return;
    if (!lane->outer) {
        threads_leave(lane);
        catch_up_recording(lane);
    }
    lanes_release(lane);
}

void control_end_thread(void)
{
    ON_WORK_STACK(end_thread);
}
