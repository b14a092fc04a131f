#include "load/recording/lives.h"

#include <stdlib.h>

#include "load/proc.h"

#define KNOWS_NOTHING (KPRF_LIFE_NO_RUNNING | KPRF_LIFE_NO_PREEMPTED)

static void add_times(struct kprf_life_times *sum, struct kprf_life_times to,
                      struct kprf_life_times from)
{
    sum->elapsed_ns = plus(sum->elapsed_ns, minus(to.elapsed_ns, from.elapsed_ns));
    sum->running_ns = plus(sum->running_ns, minus(to.running_ns, from.running_ns));
    sum->preempted_ns = plus(sum->preempted_ns, minus(to.preempted_ns, from.preempted_ns));
}

static bool is_alive_here(const struct recording *recording)
{
    struct proc_status status;

    return recording->records.image->live && proc_read(recording->process->pid, &status) &&
           status.birth == recording->process->birth;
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

void read_lives(struct recording *recording)
{
    struct profile *profile = recording->profile;
    struct kprf_life *sums = allocate(profile->thread_count, sizeof *sums);
    bool is_alive = is_alive_here(recording);

    records_expect(&recording->records, KPRF_SECTION_LIVES, sizeof(struct kprf_life));
    for (struct cursor at = records_of(&recording->records, KPRF_SECTION_LIVES), owner;
         cursor_next(&at);) {
        const struct kprf_life *life = at.record;
        struct kprf_life_times now;
        if (!records_find(&recording->records, KPRF_SECTION_THREADS, life->thread, &owner))
            continue;
        struct kprf_life *sum = &sums[recording->trees[owner.index]];
        sum->thread = life->thread;
        sum->flags |= life->flags;
        add_times(&sum->sum, life->sum, (struct kprf_life_times){0});
        /* The runtime brings the sums up to date as the process ends, unless it is killed. */
        if (!life->mark.elapsed_ns || recording->process->state != KPRF_STATE_RUNNING)
            continue;
        if (is_alive && proc_read_life(recording->process->pid,
                                       ((const struct kprf_thread *)owner.record)->tid, &now))
            add_times(&sum->sum, now, life->mark);
        else
            sum->flags |= KNOWS_NOTHING;
    }
    for (uint32_t id = 0; id < profile->thread_count; id++)
        if (sums[id].thread)
            set_times(&profile->threads[id], &sums[id]);
    free(sums);
}
