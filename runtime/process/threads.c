#include "process/threads.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/config.h"
#include "base/lock.h"
#include "base/text.h"
#include "calls/frames.h"
#include "calls/lanes.h"
#include "calls/stacks.h"
#include "calls/tally.h"
#include "extras/charger.h"
#include "extras/sampler.h"
#include "process/control.h"

/* glibc would call calloc for a later key, perhaps from within the program's own malloc. */
#define KEYS_WITHOUT_MALLOC 32

static pthread_key_t exit_key;
static bool has_exit_key;

static struct {
    struct lane *running, *ended, *folded;
    uint64_t own_trees;
} threads;

struct lane *threads_first(void)
{
    return threads.running;
}

static void set_name(struct kprf_thread *thread, const char *name)
{
    char padded[sizeof thread->name] = "";

    text_format(padded, sizeof padded, "%s", name);
    memcpy(thread->name, padded, sizeof padded);
}

static void read_own_name(struct lane *lane)
{
    char name[17] = "";

    if (!lane->has_given_name && prctl(PR_GET_NAME, name) == 0)
        set_name(lane->thread, name);
}

static void read_name(struct lane *lane)
{
    char path[48], name[20];

    text_format(path, sizeof path, "/proc/self/task/%lu/comm", (uint64_t)lane->thread->tid);
    size_t length = lane->has_given_name ? 0 : text_read_file(path, name, sizeof name);
    if (length > 0) {
        name[length - 1] = '\0';
        set_name(lane->thread, name);
    }
}

static void mark_ended(struct lane *lane)
{
    struct kprf_thread *thread = lane->thread;

    if (thread->suspended_tick)
        thread->sleep_ticks += clock_now() - thread->suspended_tick;
    thread->suspended_tick = 0;
    thread->state = KPRF_THREAD_ENDED;
    sampler_thread_ends(lane);
    charger_close(lane);
}

static void await_end(struct lane *lane)
{
    if (lane->has_ended)
        return;
    lane->has_ended = true;
    lane->next_ended = threads.ended;
    threads.ended = lane;
}

static void free_siblings(struct lane *own)
{
    for (struct lane *lane = own->sibling, *next; lane && lane != own; lane = next) {
        next = lane->sibling;
        lanes_close_frames(lane, lane->loan.since);
        lanes_free(lane);
    }
    own->sibling = NULL;
}

static void recycle(struct lane *lane)
{
    free_siblings(lane);
    lanes_close_frames(lane, lane->thread->last_tick);
    mark_ended(lane);
    *(lane->previous ? &lane->previous->next : &threads.running) = lane->next;
    if (lane->next)
        lane->next->previous = lane->previous;
    if (lane->thread->flags & KPRF_THREAD_FOLDED) {
        stacks_release(lane);
        lane->next = threads.folded;
        threads.folded = lane;
    } else {
        lanes_free(lane);
    }
}

static void recycle_the_gone(void)
{
    for (struct lane **link = &threads.ended, *lane; (lane = *link);) {
        if (syscall(SYS_tgkill, store_process->pid, lane->thread->tid, 0) != 0 && errno == ESRCH) {
            *link = lane->next_ended;
            recycle(lane);
        } else {
            link = &lane->next_ended;
        }
    }
}

static void leave_profile(struct lane *lane)
{
    charger_charge(lane);
    lanes_close_frames(lane, frames_now(lane));
    lock_write();
    read_own_name(lane);
    mark_ended(lane);
    lock_release();
}

static void on_thread_exit(void *unused)
{
    struct lane *lane = lanes_acquire_existing(&CALL_HERE());

    (void)unused;
    if (!lane)
        return;
    leave_profile(lane);
    lock_write();
    stacks_release(lane);
    await_end(lane);
    lock_release();
    lanes_release(lane);
}

void threads_prepare(void)
{
    has_exit_key =
        pthread_key_create(&exit_key, on_thread_exit) == 0 && exit_key < KEYS_WITHOUT_MALLOC;
}

static struct lane *create_lane(bool is_folded)
{
    const struct kprf_thread blank = {.flags = is_folded ? KPRF_THREAD_FOLDED : 0,
                                      .state = KPRF_THREAD_ENDED,
                                      .start_tick = clock_now()};
    struct kprf_thread *thread = store_add(KPRF_SECTION_THREADS, &blank, sizeof blank);

    return thread ? lanes_create(thread) : NULL;
}

static struct lane *find_lane(void)
{
    struct lane *lane = threads.folded;

    if (threads.own_trees >= config.limits[KPRF_LIMIT_THREADS]) {
        store_note_limit(KPRF_LIMIT_THREADS);
    } else if (!store_is_full(STORE_PATHS)) {
        threads.own_trees++;
        return create_lane(false);
    }
    if (!lane)
        return create_lane(true);
    threads.folded = lane->next;
    lane->ticket = lane->gate = 0;
    lane->suspensions = 0;
    lane->switches_seen--;
    lane->has_left = lane->has_ended = lane->has_given_name = false;
    return lane;
}

static void enlist(struct lane *lane)
{
    lane->thread->tid = (int32_t)syscall(SYS_gettid);
    lane->thread->thread_count++;
    lane->thread->state = KPRF_THREAD_RUNNING;
    read_own_name(lane);
    lane->previous = NULL;
    lane->next = threads.running;
    if (lane->next)
        lane->next->previous = lane;
    threads.running = lane;
    if (has_exit_key)
        pthread_setspecific(exit_key, lane);
    else
        await_end(lane);
    this_lane = lane;
    sampler_thread_begins(lane);
    charger_open(lane);
}

void threads_hand_over(const struct lane *from, struct lane *to)
{
    to->previous = from->previous;
    to->next = from->next;
    *(to->previous ? &to->previous->next : &threads.running) = to;
    if (to->next)
        to->next->previous = to;
    to->switches_seen -= to->suspensions != from->suspensions || to->has_left != from->has_left;
    to->suspensions = from->suspensions;
    to->has_left = from->has_left;
    to->has_given_name = from->has_given_name;
    to->timer = from->timer;
    to->charger = from->charger;
}

struct lane *threads_register(void)
{
    /* Asking again would take the lock on every call. */
    static THREAD_LOCAL pid_t refused_in;

    if (refused_in == store_process->pid)
        return NULL;
    lock_write();
    struct lane *lane = lanes_outermost();
    if (!lane) {
        recycle_the_gone();
        if ((lane = find_lane()))
            enlist(lane);
        else
            refused_in = store_process->pid;
    }
    if (!lane && !store_is_full(STORE_FIGURES))
        store_note_limit(KPRF_LIMIT_MEMORY);
    lock_release();
    return lane;
}

void threads_refresh(void)
{
    recycle_the_gone();
    for (struct lane *lane = threads.running; lane; lane = lane->next) {
        if (lane == lanes_outermost())
            read_own_name(lane);
        else if (lane->thread->state != KPRF_THREAD_ENDED)
            read_name(lane);
    }
}

/* These calls were not jumped out of, so they are no unwinds. */
static void end_open_calls(struct lane *lane)
{
    charger_charge(lane);
    for (uint64_t now = frames_now(lane); lane_depth(lane) > 0;)
        frames_pop(lane, now);
    tally_flush(lane->thread, true);
    lane->stack->overflow.open = 0;
}

void threads_close_own_frames(void)
{
    struct lane *lane = lanes_acquire_existing(&CALL_HERE());

    if (lane) {
        end_open_calls(lane);
        lanes_release(lane);
    }
}

void threads_forget(bool is_intact)
{
    for (struct lane *lane = threads.running; is_intact && lane; lane = lane->next)
        charger_drop_after_fork(lane);
    memset(&threads, 0, sizeof threads);
}

void threads_inherit(const struct lane *old, const char *name)
{
    struct lane *lane = threads_register();

    if (!lane)
        return;
    lock_write();
    stacks_inherit(lane, old);
    lane->suspensions = old->suspensions;
    lane->has_left = old->has_left;
    lane->has_given_name = old->has_given_name;
    set_name(lane->thread, name);
    lock_release();
    control_catch_up(lane);
}

void threads_name(const char *name)
{
    struct lane *lane = name ? lanes_acquire(&CALL_HERE()) : NULL;

    if (!lane)
        return;
    shield_raise();
    lanes_outermost()->has_given_name = true;
    set_name(lane->thread, name);
    shield_lower();
    lanes_release(lane);
}

void threads_end(void)
{
    struct lane *lane = lanes_acquire(&CALL_HERE());

    if (!lane)
        return;
    if (!lane->outer) {
        end_open_calls(lane);
        leave_profile(lane);
        lane->has_left = true;
        control_apply(lane);
    }
    lanes_release(lane);
}
