#include "threads/threads.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/attached.h"
#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"
#include "record/frames.h"
#include "record/spread.h"
#include "record/stacks.h"
#include "threads/acquire.h"
#include "threads/catch_up.h"
#include "threads/counts.h"
#include "threads/names.h"

/* glibc would call calloc for a later key, perhaps from within the program's own malloc. */
#define KEYS_WITHOUT_MALLOC 32

static pthread_key_t exit_key;
static bool has_exit_key;
static size_t states_size;

static struct {
    struct thread *running, *ended, *folded;
    uint64_t own_trees;
} threads;

struct thread *threads_first(void)
{
    return threads.running;
}

struct thread *threads_own(void)
{
    return this_lane->thread;
}

bool threads_is_recording(void)
{
    if (!gate_is_open() || load_relaxed(&store_process->stopped_tick))
        return false;
    return !threads_own() || thread_is_awake(threads_own());
}

static void mark_ended(struct thread *thread)
{
    struct kprf_thread *record = thread->record;

    if (record->suspended_tick)
        record->sleep_ticks += clock_now() - record->suspended_tick;
    record->suspended_tick = 0;
    record->state = KPRF_THREAD_ENDED;
    FEATURES_TELL(thread_end, (thread));
}

static void await_end(struct thread *thread)
{
    if (thread->has_ended)
        return;
    thread->has_ended = true;
    thread->next_ended = threads.ended;
    threads.ended = thread;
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

static void recycle(struct thread *thread)
{
    free_siblings(thread->lane);
    lanes_close_frames(thread->lane, thread->record->last_tick);
    mark_ended(thread);
    *(thread->previous ? &thread->previous->next : &threads.running) = thread->next;
    if (thread->next)
        thread->next->previous = thread->previous;
    if (thread->record->flags & KPRF_THREAD_FOLDED) {
        stacks_release(thread->lane);
        thread->next = threads.folded;
        threads.folded = thread;
    } else {
        lanes_free(thread->lane);
        counts_free(&thread->counts);
        heap_free(thread, sizeof *thread + states_size);
    }
}

/* Signal 0 only asks whether the thread is there. */
bool threads_is_gone(const struct thread *thread)
{
    return syscall(SYS_tgkill, store_process->pid, thread->record->tid, 0) != 0 && errno == ESRCH;
}

static void recycle_the_gone(void)
{
    for (struct thread **link = &threads.ended, *thread; (thread = *link);) {
        if (threads_is_gone(thread)) {
            *link = thread->next_ended;
            recycle(thread);
        } else {
            link = &thread->next_ended;
        }
    }
}

static void leave_profile(struct lane *lane)
{
    features_charge(lane);
    lanes_close_frames(lane, frames_now(lane));
    FEATURES_TELL(thread_leave, (lane->thread));
    lock_write();
    names_read(lane->thread);
    mark_ended(lane->thread);
    lock_release();
}

/* Keeps a thread from ending while threads_dismiss() writes to its variables. */
static void hold_exits(bool holds)
{
    LASTING static bool is_held;

    while (holds && __atomic_exchange_n(&is_held, true, __ATOMIC_ACQUIRE))
        continue;
    if (!holds)
        store_release(&is_held, false);
}

static void note_late_exit(void)
{
    hold_exits(true);
    if (threads_own())
        threads_own()->has_ended = true;
    hold_exits(false);
}

static void on_thread_exit(void *unused)
{
    struct lane *lane = acquire_existing_lane(&CALL_HERE());

    (void)unused;
    if (!lane && attached.is_late)
        note_late_exit();
    if (!lane)
        return;
    leave_profile(lane);
    lock_write();
    counts_close();
    lane->thread->counts.open = NULL;
    stacks_release(lane);
    await_end(lane->thread);
    lock_release();
    lanes_release(lane);
}

void threads_prepare(void)
{
    for (struct feature *const *feature = features; *feature; feature++) {
        (*feature)->thread_state_offset = states_size;
        states_size += ROUND_UP((*feature)->thread_state_size, _Alignof(max_align_t));
    }
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
    if (has_exit_key && exit_key >= KEYS_WITHOUT_MALLOC)
        has_exit_key = pthread_key_delete(exit_key) != 0;
}

static struct thread *create_thread(bool is_folded)
{
    const struct kprf_thread blank = {.flags = is_folded ? KPRF_THREAD_FOLDED : 0,
                                      .state = KPRF_THREAD_ENDED,
                                      .start_tick = clock_now()};
    struct thread *thread = heap_alloc(sizeof *thread + states_size);

    if (thread && (thread->record = store_add(KPRF_SECTION_THREADS, &blank, sizeof blank)) &&
        (thread->lane = lanes_create(thread, thread->record)))
        return thread;
    heap_free(thread, sizeof *thread + states_size);
    return NULL;
}

static struct thread *find_thread(void)
{
    struct thread *thread = threads.folded;

    if (threads.own_trees >= config.limits[KPRF_LIMIT_THREADS]) {
        store_note_limit(KPRF_LIMIT_THREADS);
    } else if (!store_is_full(STORE_PATHS)) {
        threads.own_trees++;
        return create_thread(false);
    }
    if (!thread)
        return create_thread(true);
    threads.folded = thread->next;
    *thread =
        (struct thread){.record = thread->record, .lane = thread->lane, .counts = thread->counts};
    thread->counts.open = NULL;
    memset(thread->feature_states, 0, states_size);
    thread->lane->ticket = thread->lane->gate = 0;
    thread->lane->switches_seen--;
    return thread;
}

static void enlist(struct thread *thread)
{
    thread->record->tid = (int32_t)syscall(SYS_gettid);
    thread->record->thread_count++;
    thread->record->state = KPRF_THREAD_RUNNING;
    thread->next = threads.running;
    if (thread->next)
        thread->next->previous = thread;
    threads.running = thread;
    if (has_exit_key)
        pthread_setspecific(exit_key, thread);
    else
        await_end(thread);
    this_lane = thread->lane;
    names_read(thread);
    FEATURES_TELL(thread_begin, (thread));
}

struct lane *threads_register(void)
{
    /* Asking again would take the lock on every call. */
    static THREAD_LOCAL pid_t refused_in;

    if (refused_in == store_process->pid)
        return NULL;
    lock_write();
    struct thread *thread = threads_own();
    if (!thread) {
        recycle_the_gone();
        if ((thread = find_thread()))
            enlist(thread);
        else
            refused_in = store_process->pid;
    }
    if (!thread && !store_is_full(STORE_FIGURES))
        store_note_limit(KPRF_LIMIT_MEMORY);
    lock_release();
    return thread ? thread->lane : NULL;
}

void threads_refresh(void)
{
    recycle_the_gone();
    for (struct thread *thread = threads.running; thread; thread = thread->next)
        if (thread == threads_own() || thread->record->state != KPRF_THREAD_ENDED)
            names_read(thread);
}

/* These calls were not jumped out of, so they are no unwinds. */
static void end_open_calls(struct lane *lane)
{
    features_charge(lane);
    for (uint64_t now = frames_now(lane); lane_depth(lane) > 0;)
        frames_pop(lane, now);
    spread_flush(lane->record, true);
    lane->stack->overflow.open = 0;
}

void threads_close_own_frames(void)
{
    struct lane *lane = acquire_existing_lane(&CALL_HERE());

    if (lane) {
        end_open_calls(lane);
        lanes_release(lane);
    }
}

void threads_leave(struct lane *lane)
{
    end_open_calls(lane);
    leave_profile(lane);
    lane->thread->has_left = true;
}

bool threads_dismiss(void (*reset)(struct thread *thread))
{
    bool is_any_ending = false;

    hold_exits(true);
    for (const struct thread *thread = threads.running; thread; thread = thread->next)
        is_any_ending |= has_exit_key && thread->has_ended && !threads_is_gone(thread);
    for (struct thread *thread = threads.running; thread; thread = thread->next)
        if (!is_any_ending && !(has_exit_key && thread->has_ended) && !threads_is_gone(thread))
            reset(thread);
    hold_exits(false);
    if (!is_any_ending && has_exit_key)
        pthread_key_delete(exit_key);
    return !is_any_ending;
}

void threads_forget(void)
{
    memset(&threads, 0, sizeof threads);
    this_lane = &no_lane;
}

void threads_inherit(const struct thread *old, const char *name)
{
    struct lane *lane = threads_register();

    if (!lane)
        return;
    lock_write();
    stacks_inherit(lane, old->lane);
    lane->thread->suspensions = old->suspensions;
    lane->thread->has_left = old->has_left;
    lane->thread->has_given_name = old->has_given_name;
    names_set(lane->record, name);
    lock_release();
    catch_up(lane);
}
