#include "features/remote/remote.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/config.h"
#include "base/lock.h"
#include "base/work_stack.h"
#include "kprf_format/remote.h"
#include "process/control.h"
#include "process/facts.h"
#include "record/feature.h"

/* A hook that was already past its test for requests has read the clock within this time. */
#define GRACE_PER_SECOND 1000

static struct {
    struct kprf_remote *record;              /* NULL if the file had no room */
    uint64_t window_ends[KPRF_MOST_WINDOWS]; /* as last seen */
    uint64_t due_tick;                       /* when the last open window ends; 0 if none is open */
    bool is_answering;
} remote;

static void start(void)
{
    const struct pool shape = {.kind = (enum kprf_section_kind)KPRF_SECTION_REMOTE,
                               .record_size = sizeof *remote.record,
                               .rank = STORE_NAMES};
    struct kprf_section *section = store_section(&shape, 1);

    memset(&remote, 0, sizeof remote);
    if (section) {
        remote.record = store_record(section, 0);
        store_release(&section->count, 1);
    }
}

static uint32_t *doorbell(void)
{
    return &((struct kprf_header *)mapping.base)->is_asked;
}

/* Had the process made a call since the request, it would have answered then. So a wait that is
 * just ending can be split there, and fall on the right sides of a start or a stop. */
static uint64_t moment_of_request(uint64_t now)
{
    uint64_t asked = load_acquire(&remote.record->asked_tick);

    return asked ? MIN(now, asked + store_process->ticks_per_second / GRACE_PER_SECOND) : now;
}

static void follow_windows(uint64_t now, uint64_t moment)
{
    bool was_open = remote.due_tick, has_opened = false;
    uint64_t due = 0;

    for (size_t i = 0; i < KPRF_MOST_WINDOWS; i++) {
        uint64_t end = load_acquire(&remote.record->window_ends[i]);
        if (end > now) {
            has_opened |= end != remote.window_ends[i];
            due = MAX(due, end);
        }
        remote.window_ends[i] = end;
    }
    store_release(&remote.due_tick, due);
    if (has_opened) {
        lock_write();
        changes.active_at_window = moment - MIN(moment, gate_paused_by(moment));
        lock_release();
        control_switch(false, moment);
    } else if (was_open && !due) {
        control_switch(config.paused, moment);
    }
}

static void act(bool was_waiting)
{
    struct kprf_remote *record = remote.record;
    bool is_asked = __atomic_exchange_n(doorbell(), 0, __ATOMIC_SEQ_CST);
    uint64_t asked = load_acquire(&record->asked), now = clock_now();
    uint64_t moment = is_asked && was_waiting ? moment_of_request(now) : now;

    if (__atomic_exchange_n(&record->wants_reset, 0, __ATOMIC_ACQUIRE))
        control_clear(moment);
    uint32_t wanted =
        __atomic_exchange_n(&record->wanted_switch, KPRF_SWITCH_NONE, __ATOMIC_ACQUIRE);
    if (wanted != KPRF_SWITCH_NONE) {
        config.paused = wanted == KPRF_SWITCH_STOP;
        control_switch(config.paused, moment);
    }
    follow_windows(now, moment);
    store_release(&record->answered, asked);
}

/* One thread answers, and the others go on. A vfork child has our memory, but is not the process.
 */
static void act_alone(bool was_waiting)
{
    if (!remote.record || shield_is_up())
        return;
    shield_raise();
    if (store_process->pid == getpid() &&
        !__atomic_exchange_n(&remote.is_answering, true, __ATOMIC_ACQUIRE)) {
        act(was_waiting);
        store_release(&remote.is_answering, false);
    }
    shield_lower();
}

void remote_after_wait(void)
{
    if (gate_is_open() && unlikely(load_relaxed(doorbell())))
        ON_WORK_STACK(act_alone, true);
}

static void answer(void)
{
    act_alone(false);
}

/* A window ends on time even if whoever opened it is gone. */
static void tick(void)
{
    uint64_t due = load_relaxed(&remote.due_tick);

    facts_follow_title();
    if (gate_is_open() && due && clock_now() >= due)
        answer();
    else
        features_answer();
}

struct feature remote_feature = {.start = start, .tick = tick, .answer = answer};
