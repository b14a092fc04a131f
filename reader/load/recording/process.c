/* The process record: who ran, on which clock, until when, and which limits it met. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/quote.h"
#include "load/recording/recording.h"

#define SLOWEST_CLOCK 1000
#define FASTEST_CLOCK UINT64_C(1000000000000)
/* Over a shorter time, the gap between our own two clock readings would matter. */
#define LEAST_NS_TO_REFINE 10000000

#if defined(__x86_64__)
#define OWN_COUNTER KPRF_CLOCK_TSC
#else
#define OWN_COUNTER KPRF_CLOCK_CNTVCT
#endif

static char *command_line(struct recording *recording)
{
    size_t size = 0;
    const char *words = records_bytes(&recording->records, recording->process->command, &size);

    return quote_command(words, least(size, recording->process->command_size));
}

uint64_t last_known_tick(const struct recording *recording)
{
    uint64_t last = greatest(recording->process->start_tick, recording->process->last_tick);

    for (struct cursor at = records_of(&recording->records, KPRF_SECTION_THREADS);
         cursor_next(&at);)
        last = greatest(last, ((const struct kprf_thread *)at.record)->last_tick);
    for (struct cursor at = records_of(&recording->records, KPRF_SECTION_CONTEXTS);
         cursor_next(&at);) {
        const struct kprf_context *context = at.record;
        if (!(context->flags & KPRF_CONTEXT_IDLE))
            last = greatest(last, context->opened_at);
    }
    return last;
}

uint64_t tick_of_copy(const struct kprf_process *process, const struct image *image)
{
    return process->clock == KPRF_CLOCK_MONOTONIC ? image->monotonic_ns : image->tick;
}

static uint64_t rate_by_our_clocks(const struct kprf_process *process, const struct image *image)
{
    return scale(minus(tick_of_copy(process, image), process->start_tick), NS_PER_SECOND,
                 minus(image->monotonic_ns, process->start_monotonic_ns));
}

/* The writer may be on another machine, with a shared file system between us. Then our clocks
 * are not its clocks, which shows as a rate far from its own. */
static bool shares_our_clocks(const struct kprf_process *process, const struct image *image)
{
    double agreement = share_of(rate_by_our_clocks(process, image), process->ticks_per_second);

    return (process->clock == OWN_COUNTER || process->clock == KPRF_CLOCK_MONOTONIC) &&
           agreement >= 0.95 && agreement <= 1.05;
}

uint64_t refined_rate(const struct kprf_process *process, const struct image *image)
{
    bool is_better = process->clock == KPRF_CLOCK_TSC && shares_our_clocks(process, image) &&
                     minus(image->monotonic_ns, process->start_monotonic_ns) >= LEAST_NS_TO_REFINE;

    return is_better ? rate_by_our_clocks(process, image) : process->ticks_per_second;
}

static void move_end_to_now(struct recording *recording)
{
    const struct image *image = recording->records.image;

    if (!shares_our_clocks(recording->process, image))
        return;
    recording->end_tick = greatest(recording->end_tick, tick_of_copy(recording->process, image));
    recording->ticks_per_second = refined_rate(recording->process, image);
}

static enum process_state state_of(const struct recording *recording)
{
    if (recording->process->state == KPRF_STATE_RUNNING)
        return recording->records.image->live ? PROCESS_RUNNING : PROCESS_KILLED;
    return recording->process->state == KPRF_STATE_FINISHED ? PROCESS_FINISHED : PROCESS_SNAPSHOT;
}

static bool mostly_uses_fentry(const struct recording *recording)
{
    uint64_t calls[KPRF_HOOK_STYLES] = {0};

    for (struct cursor at = records_of(&recording->records, KPRF_SECTION_CONTEXTS);
         cursor_next(&at);) {
        const struct kprf_context *context = at.record;
        calls[hook_cost_of(recording, context) - recording->process->hook_cost] += context->calls;
    }
    return calls[KPRF_HOOKS_FENTRY] > calls[KPRF_HOOKS_CYG];
}

static struct kprf_hook_cost hook_cost_ps(const struct recording *recording, bool fentry)
{
    const struct kprf_hook_cost *cost =
        &recording->process->hook_cost[fentry ? KPRF_HOOKS_FENTRY : KPRF_HOOKS_CYG];
    return (struct kprf_hook_cost){ns_of(recording, cost->inner), ns_of(recording, cost->outer),
                                   ns_of(recording, cost->untimed)};
}

/* Waits and imported functions need no instrumented code. */
static bool is_only_sampled(const struct recording *recording)
{
    for (struct cursor at = records_of(&recording->records, KPRF_SECTION_FUNCTIONS);
         cursor_next(&at);)
        if (!(RECORD_AT(&at, struct kprf_function).flags &
              (KPRF_FUNCTION_WAIT | KPRF_FUNCTION_IMPORTED | KPRF_FUNCTION_UNHOOKED)))
            return false;
    return recording->process->sample_period_ns;
}

/* `light` mixes timed frames and samples anyway, so it has one basis whatever the program is.
 * That lets a shell be summed with the instrumented programs that it ran. */
static enum time_basis basis_of(const struct recording *recording)
{
    const struct kprf_process *process = recording->process;
    bool has_only_samples =
        process->sample_period_ns && !recording->records.sets[KPRF_SECTION_FUNCTIONS].count;

    if (process->mode == KPRF_MODE_LIGHT)
        return TIME_WALL;
    return process->mode == KPRF_MODE_COUNT || has_only_samples ? TIME_CPU : TIME_WALL;
}

static void add_process(struct recording *recording)
{
    const struct kprf_process *record = recording->process;
    char *command = command_line(recording);
    bool fentry = mostly_uses_fentry(recording);
    struct process process = {
        .input = recording->records.image->path,
        .command = command,
        .host = records_string(&recording->records, record->host),
        .pid = record->pid,
        .parent_pid = record->parent_pid,
        .rank = record->rank,
        .state = state_of(recording),
        .mode = record->mode,
        .clock = record->clock,
        .flags = record->flags,
        .traits = (record->stopped_tick ? PROCESS_STOPPED : 0U) |
                  (fentry ? PROCESS_BY_KPRF_CC : 0U) |
                  (is_only_sampled(recording) ? PROCESS_ONLY_SAMPLED : 0U),
        .run_id = record->run_id,
        .birth = record->birth,
        .start_unix_ns = record->start_unix_ns,
        .elapsed_ns = ns_of(recording, minus(recording->end_tick, record->start_tick)),
        .ticks_per_second = recording->ticks_per_second,
        .hook_cost_ps = hook_cost_ps(recording, fentry),
        .sample_period_ns = record->sample_period_ns,
        .samples_saved = record->samples_saved,
        .samples_dropped = record->samples_dropped,
        .sample_collisions = record->sample_collisions,
        .usage = record->usage,
    };

    profile_add_process(recording->profile, &process);
    free(command);
}

static bool is_possible(const struct kprf_process *process)
{
    return process->state >= KPRF_STATE_RUNNING && process->state <= KPRF_STATE_SNAPSHOT &&
           process->mode >= KPRF_MODE_EXACT && process->mode <= KPRF_MODE_LIGHT &&
           process->ticks_per_second >= SLOWEST_CLOCK && process->ticks_per_second <= FASTEST_CLOCK;
}

bool read_process(struct recording *recording)
{
    struct cursor at = records_of(&recording->records, KPRF_SECTION_PROCESS);
    struct profile *profile = recording->profile;

    if (!cursor_next(&at))
        return FAIL(recording->problem, "corrupt: it has no process record");
    recording->process_copy = RECORD_AT(&at, struct kprf_process);
    const struct kprf_process *process = recording->process = &recording->process_copy;
    if (process->state == KPRF_STATE_RUNNING && recording->records.image->ran_out_of_space)
        recording->process_copy.flags |= KPRF_PROCESS_CUT_SHORT;
    if (!is_possible(process))
        return FAIL(recording->problem, "corrupt: its state, mode or clock rate is impossible");
    recording->ticks_per_second = process->ticks_per_second;
    recording->end_tick = last_known_tick(recording);
    if (state_of(recording) == PROCESS_RUNNING)
        move_end_to_now(recording);
    add_process(recording);
    if (process->stopped_tick)
        recording->end_tick = process->stopped_tick;

    profile->time_basis = basis_of(recording);
    profile->losses.calls = least(process->lost_calls, NUMBER_MAX);
    profile->losses.samples = least(process->samples_dropped, NUMBER_MAX);
    profile->losses.allocations = least(process->lost_allocations, NUMBER_MAX);
    return true;
}

static void warn_of_sampler(struct profile *profile, uint32_t flags)
{
    if (flags & KPRF_PROCESS_SIGNAL_TAKEN)
        profile_warn(profile,
                     "The program took the sampler's signal, SIGURG, away, so CPU times lack all "
                     "that ran from then on.");
    if (flags & KPRF_PROCESS_SIGNAL_BLOCKED)
        profile_warn(
            profile,
            "A thread kept the sampler's signal, SIGURG, blocked, so its CPU time is missing.");
    if (flags & KPRF_PROCESS_TIMER_FAILED)
        profile_warn(profile, "A thread could get no timer, so its CPU time is missing. Raise "
                              "the limit on pending signals (ulimit -i).");
}

void warn_of_limits(struct recording *recording)
{
    static const struct {
        const char *variable, *effect;
    } limits[] = {
        [KPRF_LIMIT_SIZE] = {"KPRF_MAX_SIZE", "new call paths had no room"},
        [KPRF_LIMIT_FUNCTIONS] = {"KPRF_MAX_FUNCTIONS", "later functions count as their callers"},
        [KPRF_LIMIT_THREADS] = {"KPRF_MAX_THREADS", "later threads are shown as one"},
        [KPRF_LIMIT_STACKS] = {"KPRF_MAX_STACKS", "calls on further stacks are missing"},
        [KPRF_LIMIT_FRAMES] = {"KPRF_MAX_FRAMES", "deeper calls count as the deepest frame"},
        [KPRF_LIMIT_MODSEGS] = {"KPRF_MAX_MODSEGS", "later modules' functions have no names"},
        [KPRF_LIMIT_SAMPLES] = {"KPRF_MAX_SAMPLES", "some samples have no address"},
    };
    const struct kprf_process *process = recording->process;

    for (size_t i = 0; i < LENGTH(limits); i++)
        if (process->limits_hit >> i & 1)
            profile_warn(recording->profile, "The run reached %s=%" PRIu64 ", so %s. Raise %s.",
                         limits[i].variable, process->limits[i], limits[i].effect,
                         limits[i].variable);
    if (process->limits_hit >> KPRF_LIMIT_DISK & 1)
        profile_warn(recording->profile, "The profile could not grow: the disk was full, or a "
                                         "file may be no larger (ulimit -f).");
    if (process->limits_hit >> KPRF_LIMIT_MEMORY & 1)
        profile_warn(recording->profile,
                     "The profiler ran out of memory or of address space (ulimit -v).");
    if (process->flags & KPRF_PROCESS_UNPATCHED)
        profile_warn(recording->profile,
                     "The program's code could not be written, or KPRF_PATCH forbade it, so hot "
                     "functions kept their hooks. The counts are exact, but the run was slower.");
    if (process->flags & KPRF_PROCESS_CUT_SHORT)
        profile_warn(recording->profile,
                     "Recording stopped before the program did: the profile's disk was full, or "
                     "the program gave up its right to read the clock.");
    if (process->flags & KPRF_PROCESS_CHILD_LOST)
        profile_warn(recording->profile,
                     "A child process could not create its profile, so its calls may be missing. "
                     "The disk was full, or it had no right to.");
    warn_of_sampler(recording->profile, process->flags);
}
