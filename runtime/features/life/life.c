/* Divides each thread's life into running, pre-empted and blocked time. The kernel keeps the first
 * two, so they are read only when a thread begins or ends, and when recording does. */
#include "base/clock.h"
#include "base/config.h"
#include "base/lock.h"
#include "base/text.h"
#include "kprf_format/waits.h"
#include "threads/threads.h"

extern HIDDEN struct feature life_feature;

/* The records that folded threads use in turn, by their thread record. */
static struct map shared_records;

static struct kprf_life **life_of(struct thread *thread)
{
    return thread_state(thread, &life_feature);
}

/* As pthread_getcpuclockid() gives it. */
static clockid_t cpu_clock_of(int32_t tid)
{
    enum { OF_A_THREAD = 4, BY_THE_SCHEDULER = 2 };

    return (clockid_t)(~(uint32_t)tid << 3 | OF_A_THREAD | BY_THE_SCHEDULER);
}

/* A kernel that does not keep the figures has no such file, or fills it with zeros. */
static bool read_preempted(const struct thread *thread, uint64_t *ns)
{
    char path[48] = "/proc/thread-self/schedstat", line[80];
    uint64_t fields[3];
    struct span field;

    if (thread != threads_own())
        text_format(path, sizeof path, "/proc/self/task/%lu/schedstat",
                    (uint64_t)thread->record->tid);
    struct span rest = {line, text_read_file(path, line, sizeof line)};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!span_next(&rest, " \n", &field) || !span_number(&field, 10, &fields[i]))
            return false;
    *ns = fields[1];
    return fields[2] != 0;
}

static struct kprf_life_times read_times(struct thread *thread)
{
    struct kprf_life *life = *life_of(thread);
    struct kprf_life_times now = {0};

    if (!read_preempted(thread, &now.preempted_ns))
        life->flags |= KPRF_LIFE_NO_PREEMPTED;
    if (!(now.running_ns = clock_ns(cpu_clock_of(thread->record->tid))))
        life->flags |= KPRF_LIFE_NO_RUNNING;
    now.elapsed_ns = clock_ns(CLOCK_MONOTONIC);
    return now;
}

/* Adds the time since the mark, if there is one, and leaves a new mark if it `goes_on`. */
static void settle(struct thread *thread, bool goes_on)
{
    struct kprf_life *life = *life_of(thread);

    if (!life || (!life->mark.elapsed_ns && !goes_on))
        return;
    const struct kprf_life_times mark = life->mark, now = read_times(thread);
    life->mark = goes_on ? now : (struct kprf_life_times){0};
    if (!mark.elapsed_ns)
        return;
    life->sum.elapsed_ns += now.elapsed_ns - MIN(now.elapsed_ns, mark.elapsed_ns);
    life->sum.running_ns += now.running_ns - MIN(now.running_ns, mark.running_ns);
    life->sum.preempted_ns += now.preempted_ns - MIN(now.preempted_ns, mark.preempted_ns);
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
    const struct kprf_life blank = {.thread = store_ref(thread->record)};
    bool is_folded = thread->record->flags & KPRF_THREAD_FOLDED;
    struct kprf_life *life = (struct kprf_life *)map_get(&shared_records, blank.thread);

    /* The readings cost about as much as starting a thread, and this program starts very many. */
    if (is_folded && !config.waits)
        return;
    if (!life && (life = store_add(KPRF_SECTION_LIVES, &blank, sizeof blank)) && is_folded)
        map_put(&shared_records, blank.thread, (uintptr_t)life);
    *life_of(thread) = life;
    settle(thread, !store_process->stopped_tick);
}

static void end_life(struct thread *thread)
{
    settle(thread, false);
    *life_of(thread) = NULL;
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
        *life = (struct kprf_life){.thread = life->thread};
    settle_all();
    lock_release();
}

struct feature life_feature = {.start = start,
                               .thread_begin = begin_life,
                               .thread_end = end_life,
                               .pause = pause_lives,
                               .reset = reset,
                               .refresh = settle_all,
                               .thread_state_size = sizeof(struct kprf_life *)};
