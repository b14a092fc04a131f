/* The kernel keeps a thread's running time, and the time that it waited for a CPU. The second is in
 * a file, which is slow to open. But a thread that has not slept was pre-empted whenever it did not
 * run, so ticks can keep its life up to date without the file, also for a process that is killed.
 */
#include "features/life/life.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/config.h"
#include "base/lock.h"
#include "base/text.h"
#include "kprf_format/waits.h"
#include "threads/tasks.h"
#include "threads/threads.h"

#define STEPS_PER_SECOND 100
/* A thread that has run for less is taken to be new, and not to have waited for a CPU yet. */
#define NEW_THREAD_NS 500000
/* Less time than this in sleeps is not worth opening the file for. */
#define LEAST_DOUBT_NS 1000000

extern HIDDEN struct feature life_feature;

/* A thread's part. */
struct living {
    struct kprf_life *life;
    uint64_t next_step;
    uint64_t doubtful_ns;     /* off the CPU around sleeps, since the file was read */
    long sleeps, preemptions; /* by the mark; -1 if another thread has moved that */
};

/* The records that folded threads use in turn, by their thread record. */
static struct map shared_records;

static struct living *state_of(struct thread *thread)
{
    return thread_state(thread, &life_feature);
}

static uint64_t beyond(uint64_t value, uint64_t mark)
{
    return value - MIN(value, mark);
}

/* A kernel that does not keep the figures has no such file, or fills it with zeros. Returns 0 then.
 */
static uint64_t read_preempted(const struct thread *thread)
{
    char path[48], line[80];
    uint64_t fields[3] = {0};
    struct span field;

    text_format(path, sizeof path, "/proc/self/task/%lu/schedstat", (uint64_t)thread->record->tid);
    struct span rest = {line, text_read_file(path, line, sizeof line)};
    for (size_t i = 0; i < COUNT_OF(fields) && span_next(&rest, " \n", &field); i++)
        span_number(&field, 10, &fields[i]);
    return fields[2] ? MAX(fields[1], 1) : 0;
}

static void add_preempted(struct living *state, uint64_t in_file)
{
    struct kprf_life *life = state->life;

    if (!in_file)
        life->flags |= KPRF_LIFE_NO_PREEMPTED;
    life->sum.preempted_ns += beyond(in_file, life->mark.preempted_ns);
    life->mark.preempted_ns = in_file;
    state->doubtful_ns = 0;
}

/* Adds the time since the mark, if there is one, and moves the mark. Needs the lock. */
static void step(struct thread *thread)
{
    struct living *state = state_of(thread);
    struct kprf_life *life = state->life;
    struct rusage usage;

    /* The runtime sleeps only for its other threads, when those lack a CPU. */
    if (thread == threads_own() && getrusage(RUSAGE_THREAD, &usage) == 0)
        usage.ru_nvcsw -= shield_own_sleeps();
    else
        usage.ru_nvcsw = usage.ru_nivcsw = -1;
    uint64_t running = clock_ns(tasks_cpu_clock(thread->record->tid)),
             now = clock_ns(CLOCK_MONOTONIC);
    uint64_t elapsed = life->mark.elapsed_ns ? beyond(now, life->mark.elapsed_ns) : 0;
    uint64_t ran = life->mark.elapsed_ns ? beyond(running, life->mark.running_ns) : 0;
    if (!running && !(life->flags & KPRF_LIFE_FOLLOWED))
        life->flags |= KPRF_LIFE_NO_RUNNING;
    life->mark.elapsed_ns = now;
    life->mark.running_ns = MAX(running, life->mark.running_ns);
    life->sum.elapsed_ns += elapsed;
    life->sum.running_ns += ran;
    if (usage.ru_nvcsw < 0 || usage.ru_nvcsw != state->sleeps) {
        state->doubtful_ns += beyond(elapsed, ran);
    } else {
        life->sum.preempted_ns += beyond(elapsed, ran);
        /* With no switch at all, a hypervisor took the time, and the file will not have it. */
        life->mark.preempted_ns += usage.ru_nivcsw != state->preemptions ? beyond(elapsed, ran) : 0;
    }
    state->sleeps = usage.ru_nvcsw;
    state->preemptions = usage.ru_nivcsw;
}

static void set_mark(struct thread *thread)
{
    struct living *state = state_of(thread);
    bool is_new = thread == threads_own() && clock_ns(CLOCK_THREAD_CPUTIME_ID) < NEW_THREAD_NS;
    uint64_t in_file = is_new ? 1 : read_preempted(thread);

    state->life->mark = (struct kprf_life_times){.preempted_ns = in_file};
    add_preempted(state, in_file);
    step(thread);
}

/* Brings the sum up to date, and leaves a mark if it `goes_on`. */
static void settle(struct thread *thread, bool goes_on)
{
    struct living *state = state_of(thread);
    struct kprf_life *life = state->life;

    if (!life)
        return;
    if (life->mark.elapsed_ns) {
        step(thread);
        if (state->doubtful_ns >= LEAST_DOUBT_NS)
            add_preempted(state, read_preempted(thread));
    } else if (goes_on) {
        set_mark(thread);
    }
    if (!goes_on)
        life->mark = (struct kprf_life_times){0};
}

static void settle_all(void)
{
    for (struct thread *thread = threads_first(); thread; thread = thread->next)
        settle(thread, !store_process->stopped_tick);
}

static void start(void)
{
    shared_records = (struct map){0};
}

static void begin_life(struct thread *thread)
{
    const struct kprf_life blank = {.thread = store_ref(thread->record),
                                    .flags = config.sample_hz ? KPRF_LIFE_FOLLOWED : 0};
    bool is_folded = thread->record->flags & KPRF_THREAD_FOLDED;
    struct kprf_life *life = (struct kprf_life *)map_get(&shared_records, blank.thread);

    if (!life && (life = store_add(KPRF_SECTION_LIVES, &blank, sizeof blank)) && is_folded)
        map_put(&shared_records, blank.thread, (uintptr_t)life);
    state_of(thread)->life = life;
    settle(thread, !store_process->stopped_tick);
}

void life_note_start(uintptr_t function)
{
    struct thread *thread = gate_is_open() ? threads_own() : NULL;

    if (thread && state_of(thread)->life && !(thread->record->flags & KPRF_THREAD_FOLDED))
        state_of(thread)->life->start = function;
}

static struct living *own_state(void)
{
    struct living *state = gate_is_open() && threads_own() ? state_of(threads_own()) : NULL;

    return state && state->life && state->life->mark.elapsed_ns ? state : NULL;
}

static void step_own(void)
{
    lock_read();
    if (own_state())
        step(threads_own());
    lock_release();
}

static void on_tick(void)
{
    struct living *state = own_state();
    uint64_t now = clock_now();

    if (state && now >= state->next_step) {
        state->next_step = now + store_process->ticks_per_second / STEPS_PER_SECOND;
        step_own();
    }
}

/* So that other threads need not wait for the file. What we do from here on is not the thread's. */
static void before_end(struct thread *thread)
{
    struct living *state = state_of(thread);

    step_own();
    shield_raise();
    bool is_in_doubt = state->doubtful_ns >= LEAST_DOUBT_NS;
    uint64_t in_file = is_in_doubt ? read_preempted(thread) : 0;
    lock_read();
    if (own_state() && is_in_doubt)
        add_preempted(state, in_file);
    if (own_state())
        state->life->mark = (struct kprf_life_times){0};
    lock_release();
    shield_lower();
}

static void end_life(struct thread *thread)
{
    settle(thread, false);
    state_of(thread)->life = NULL;
}

static void pause_lives(bool is_paused)
{
    (void)is_paused;
    lock_write();
    settle_all();
    lock_release();
}

static void reset(void)
{
    struct store_walk walk = {.kind = KPRF_SECTION_LIVES};

    lock_write();
    for (struct kprf_life *life; (life = store_next(&walk));)
        *life = (struct kprf_life){life->thread, life->flags & KPRF_LIFE_FOLLOWED,
                                   .start = life->start};
    settle_all();
    lock_release();
}

struct feature life_feature = {.start = start,
                               .thread_begin = begin_life,
                               .thread_leave = before_end,
                               .thread_end = end_life,
                               .tick = on_tick,
                               .pause = pause_lives,
                               .reset = reset,
                               .refresh = settle_all,
                               .thread_state_size = sizeof(struct living)};
