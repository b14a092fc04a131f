#include "views/diff/preemption.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "model/build.h"
#include "print/text.h"

#define SHARE_WORTH_TELLING 0.01

/* The kernel's account, of the threads that have one. */
struct lives {
    uint64_t running_ns, preempted_ns;
};

static struct lives sum_lives(const struct profile *profile)
{
    struct lives sum = {0};

    for (uint32_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        if (thread->preempted_ns == NOT_MEASURED)
            continue;
        sum.running_ns = plus(sum.running_ns, thread->running_ns);
        sum.preempted_ns = plus(sum.preempted_ns, thread->preempted_ns);
    }
    return sum;
}

static const struct function *function_of(const struct profile *profile, uint32_t context)
{
    return &profile->functions[profile->contexts[context].function];
}

static void scale_times(struct profile *profile, uint32_t context, uint64_t times, uint64_t over)
{
    for (enum metric metric = METRIC_TIME; metric <= METRIC_RAW_TIME; metric++) {
        uint64_t *self = &profile->metrics[metric].context_self[context];
        *self = scale(*self, times, over);
    }
}

/* Some of it has leaves of its own. The rest may have hit any work, so each path gives up the same
 * share, as long as the work stays above the time that the threads ran. */
struct profile *without_preemption(struct profile *profile)
{
    struct lives lives = sum_lives(profile);
    uint64_t work = 0, rest = lives.preempted_ns;
    struct problem problem;

    if (profile->time_basis != TIME_WALL || !rest)
        return profile;
    profile_record(profile, METRIC_TIME);
    profile_record(profile, METRIC_RAW_TIME);
    for (uint32_t id = 0; id < profile->context_count; id++) {
        uint64_t ns = context_self(profile, METRIC_RAW_TIME, id);
        if (function_is_preemption(function_of(profile, id))) {
            rest = minus(rest, ns);
            scale_times(profile, id, 0, 1);
        } else if (!(function_of(profile, id)->flags & FUNCTION_WAIT)) {
            work = plus(work, ns);
        }
    }
    rest = least(rest, minus(work, lives.running_ns));
    for (uint32_t id = 0; rest && id < profile->context_count; id++)
        if (!(function_of(profile, id)->flags & FUNCTION_WAIT))
            scale_times(profile, id, work - rest, work);

    struct profile *pruned = profile_new();
    profile_add(pruned, profile, &(struct sum_options){0}, &problem);
    profile_free(profile);
    return pruned;
}

char *describe_preemption(const struct comparison *comparison)
{
    uint64_t each_run[SIDES];
    bool matters = false;

    for (int i = 0; i < SIDES; i++) {
        const struct side *side = &comparison->sides[i];
        if (side->metric != side->sum->time || side->sum->time_basis != TIME_WALL)
            return NULL;
        each_run[i] = sum_lives(side->sum).preempted_ns / side->run_count;
        matters |= share_of(each_run[i], comparison->whole.self.values[i]) >= SHARE_WORTH_TELLING;
    }
    return matters
               ? format_text("Waiting for a CPU is left out: %s in an old run, %s in a new one.",
                             human(each_run[OLD], UNIT_NANOSECONDS).text,
                             human(each_run[NEW], UNIT_NANOSECONDS).text)
               : NULL;
}
