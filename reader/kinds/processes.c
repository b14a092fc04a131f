/* Processes, and what holds for a profile as a whole. */
#include "kprf_format/remote.h"
#include "load/merged.h"
#include "load/recording/window.h"

enum summary_flag { HAS_RANGES = 1 << 0, IS_PARTIAL = 1 << 1 };

struct summary {
    uint32_t time_basis, flags;
    uint32_t recorded; /* a bit for each plain metric */
    struct losses losses;
};

static uint32_t count_summaries(const struct profile *profile)
{
    (void)profile;
    return 1;
}

static bool get_summary(const struct profile *profile, uint32_t id, void *record)
{
    struct summary *summary = record;

    *summary = (struct summary){profile->time_basis, MERGED_EXTENDED, 0, profile->losses};
    summary->flags |=
        (profile->has_ranges ? HAS_RANGES : 0U) | (profile->partial ? IS_PARTIAL : 0U);
    for (enum metric metric = 0; metric < PLAIN_METRICS; metric++)
        summary->recorded |= (uint32_t)profile->metrics[metric].recorded << metric;
    return id == 0;
}

static uint32_t add_summary(struct profile *profile, const void *record)
{
    const struct summary *summary = record;
    struct losses *losses = &profile->losses;

    profile->time_basis = summary->time_basis;
    profile->partial |= (summary->flags & IS_PARTIAL) != 0;
    losses->calls = plus(losses->calls, summary->losses.calls);
    losses->contexts = plus(losses->contexts, summary->losses.contexts);
    losses->samples = plus(losses->samples, summary->losses.samples);
    losses->allocations = plus(losses->allocations, summary->losses.allocations);
    for (enum metric metric = 0; metric < PLAIN_METRICS; metric++)
        if (summary->recorded >> metric & 1)
            profile_record(profile, metric);
    return 0;
}

static bool replay_summary(struct profile *profile, const void *record, bool is_extended)
{
    const struct summary *summary = record;

    (void)is_extended;
    profile->has_ranges = summary->flags & HAS_RANGES;
    return summary->time_basis <= TIME_TICKS && add_summary(profile, summary) == 0;
}

const struct kind summary_kind = {
    .name = "summary",
    .merged_section = MERGED_SUMMARY,
    .fields = FIELDS(NUMBER(summary, time_basis, FIRST), NUMBER(summary, flags, ANY_BITS),
                     NUMBER(summary, recorded, ANY_BITS), NUMBER(summary, losses.calls, SUM),
                     NUMBER(summary, losses.contexts, SUM), NUMBER(summary, losses.samples, SUM),
                     NUMBER(summary, losses.allocations, SUM)),
    .count_records = count_summaries,
    .get = get_summary,
    .add = add_summary,
    .replay = replay_summary,
};

static void read_or_refuse(struct recording *recording)
{
    recording->is_refused = !read_process(recording);
}

static void subtract_process(void *later, const void *earlier)
{
    struct kprf_process *now = later;
    const struct kprf_process *then = earlier;

    TAKE_OFF(now, then, lost_calls);
    TAKE_OFF(now, then, lost_allocations);
    TAKE_OFF(now, then, samples_saved);
    TAKE_OFF(now, then, samples_dropped);
    TAKE_OFF(now, then, sample_collisions);
}

/* The process now seems to have begun with the window, and to have been dumped at its end. */
static void fit_to_window(struct window *window)
{
    struct kprf_process *process = window->process;
    uint64_t skipped_ns =
        scale(minus(window->start, process->start_tick), NS_PER_SECOND, process->ticks_per_second);

    process->state = KPRF_STATE_SNAPSHOT;
    process->flags = (process->flags & ~(uint32_t)KPRF_PROCESS_HAS_USAGE) | KPRF_PROCESS_WINDOW;
    process->start_unix_ns += skipped_ns;
    process->start_monotonic_ns += skipped_ns;
    process->start_tick = window->start;
    process->last_tick = window->end;
    process->reset_tick = process->stopped_tick = 0;
    process->paused_ticks = window->paused;
}

static bool replay_process(struct profile *profile, const void *record, bool is_extended)
{
    const struct process *process = record;

    (void)is_extended;
    return process->state <= PROCESS_SNAPSHOT && process->state != PROCESS_RUNNING &&
           profile_add_process(profile, process) != NO_ID;
}

#define PLAIN(member) NUMBER(process, member, FIRST)

const struct kind process_kind = {
    .name = "processes",
    .sections =
        SECTIONS({KPRF_SECTION_PROCESS, 376, subtract_process},
                 {KPRF_SECTION_STRINGS, KPRF_REF_UNIT, NULL}, {KPRF_SECTION_REMOTE, 96, NULL}),
    .read = read_or_refuse,
    .subtract = fit_to_window,
    KEPT_IN(processes, process_count),
    .merged_section = 260,
    .fields = FIELDS(TEXT(process, input, FIRST), TEXT(process, command, FIRST),
                     TEXT(process, host, FIRST), PLAIN(pid), PLAIN(parent_pid), PLAIN(rank),
                     PLAIN(state), PLAIN(mode), PLAIN(clock), PLAIN(flags), PLAIN(run_id),
                     PLAIN(birth), PLAIN(start_unix_ns), PLAIN(elapsed_ns), PLAIN(ticks_per_second),
                     PLAIN(sample_period_ns), PLAIN(samples_saved), PLAIN(samples_unique),
                     PLAIN(samples_dropped), PLAIN(sample_collisions), PLAIN(hook_cost_ps),
                     PLAIN(usage), NUMBER(process, traits, LATER)),
    .replay = replay_process,
};
