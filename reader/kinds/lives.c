/* Where the threads' lives went: running, blocked or pre-empted. */
#include <stdlib.h>

#include "load/proc.h"
#include "load/recording/window.h"

#define KNOWS_NOTHING (KPRF_LIFE_NO_RUNNING | KPRF_LIFE_NO_PREEMPTED)

static void add_times(struct kprf_life_times *sum, struct kprf_life_times to,
                      struct kprf_life_times from)
{
    sum->elapsed_ns = plus(sum->elapsed_ns, minus(to.elapsed_ns, from.elapsed_ns));
    sum->running_ns = plus(sum->running_ns, minus(to.running_ns, from.running_ns));
    sum->preempted_ns = plus(sum->preempted_ns, minus(to.preempted_ns, from.preempted_ns));
}

/* The pid by which /proc knows the writer; 0 if it is gone, or on another host. */
static int32_t living_pid(const struct recording *recording)
{
    const struct image *image = recording->records.image;
    int32_t pid = image->pid ? image->pid : recording->process->pid;
    struct proc_status status;

    return image->live && proc_read(pid, &status) && status.birth == recording->process->birth ? pid
                                                                                               : 0;
}

static uint64_t end_ns(const struct recording *recording)
{
    const struct kprf_process *process = recording->process;

    return plus(process->start_monotonic_ns,
                ns_of(recording, minus(recording->end_tick, process->start_tick)));
}

/* The runtime does this as the process ends, unless it is killed. */
static void bring_up_to_date(struct recording *recording, struct kprf_life *life, int32_t pid)
{
    const struct kprf_thread *thread =
        record_at(&recording->records, KPRF_SECTION_THREADS, life->thread);
    struct kprf_life_times now;

    if (!life->mark.elapsed_ns || recording->process->state != KPRF_STATE_RUNNING)
        return;
    if (pid && thread && proc_read_life(pid, thread->tid, &now))
        add_times(&life->sum, now, life->mark);
    else if (life->flags & KPRF_LIFE_FOLLOWED)
        life->sum.elapsed_ns =
            plus(life->sum.elapsed_ns, minus(end_ns(recording), life->mark.elapsed_ns));
    else
        life->flags |= KNOWS_NOTHING;
    life->mark = (struct kprf_life_times){0};
}

static void set_times(struct thread *thread, const struct kprf_life *life)
{
    const struct kprf_life_times *sum = &life->sum;

    if (life->flags & KPRF_LIFE_NO_RUNNING)
        return;
    thread->running_ns = sum->running_ns;
    if (life->flags & KPRF_LIFE_NO_PREEMPTED)
        return;
    thread->preempted_ns = least(sum->preempted_ns, minus(sum->elapsed_ns, sum->running_ns));
    thread->blocked_ns = minus(sum->elapsed_ns, plus(sum->running_ns, sum->preempted_ns));
}

static void read_lives(struct recording *recording)
{
    struct profile *profile = recording->profile;
    struct kprf_life *sums = allocate(profile->thread_count, sizeof *sums);
    int32_t pid = living_pid(recording);

    for (struct cursor at = records_of(&recording->records, KPRF_SECTION_LIVES), owner;
         cursor_next(&at);) {
        struct kprf_life life = RECORD_AT(&at, struct kprf_life);
        if (!records_find(&recording->records, KPRF_SECTION_THREADS, life.thread, &owner))
            continue;
        struct kprf_life *sum = &sums[recording->trees[owner.index]];
        bring_up_to_date(recording, &life, pid);
        sum->thread = life.thread;
        sum->flags |= life.flags;
        sum->start = life.start;
        add_times(&sum->sum, life.sum, (struct kprf_life_times){0});
    }
    for (uint32_t id = 0; id < profile->thread_count; id++)
        if (sums[id].thread)
            set_times(&profile->threads[id], &sums[id]);
    recording->lives = sums;
    recording->life_count = profile->thread_count;
}

static void settle_lives(struct recording *copy)
{
    int32_t pid = living_pid(copy);

    for (struct cursor at = records_of(&copy->records, KPRF_SECTION_LIVES); cursor_next(&at);)
        bring_up_to_date(copy, changeable(&at), pid);
}

static void subtract_life(void *later, const void *earlier)
{
    struct kprf_life *now = later;
    const struct kprf_life *then = earlier;

    now->flags |= then->flags;
    TAKE_OFF(now, then, sum.elapsed_ns);
    TAKE_OFF(now, then, sum.running_ns);
    TAKE_OFF(now, then, sum.preempted_ns);
}

const struct kind life_kind = {
    .sections = SECTIONS({KPRF_SECTION_LIVES, 56, subtract_life}),
    .read = read_lives,
    .settle = settle_lives,
};
