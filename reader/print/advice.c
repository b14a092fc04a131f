#include "print/advice.h"

#include <math.h>

#include "base/memory.h"
#include "base/numbers.h"

#define HEAVY_SHARE 0.25
/* The measured overhead leaves out what the hooks do to caches and branch prediction, so from
 * this share on they are in truth most of the run. */
#define DOMINANT_SHARE 0.4
#define LEAST_NS 5000000
/* With fewer calls, the cost is that of starting, which no other mode would lower. */
#define LEAST_CALLS 200

#define TOO_BRIEF                                                                                \
    "No instrumented function ran, and the program used too little CPU time for a sample. Give " \
    "it "                                                                                        \
    "more work, or build it with `kprf cc` to count every call."

struct advice {
    const struct profile *profile;
    const struct process *process; /* the one to run again */
    char **lines;
    size_t count;
};

double overhead_share(const struct profile *profile)
{
    uint64_t overhead = profile_overhead_ns(profile);

    return share_of(overhead, plus(overhead, profile->metrics[METRIC_TIME].sum));
}

/* The CPU time, if every process knows its own; otherwise all that is not known to be waiting. */
static uint64_t busy_ns(const struct profile *profile)
{
    uint64_t sum = 0;

    for (uint32_t i = 0; i < profile->process_count; i++) {
        const struct process *process = &profile->processes[i];
        if (!(process->flags & KPRF_PROCESS_HAS_USAGE))
            return plus(profile_overhead_ns(profile),
                        minus(profile->metrics[METRIC_TIME].sum, profile->waiting_ns));
        sum = plus(sum, plus(process->usage.user_ns, process->usage.system_ns));
    }
    return sum;
}

double overhead_share_of_work(const struct profile *profile)
{
    return fmin(
        fmax(overhead_share(profile), share_of(profile_overhead_ns(profile), busy_ns(profile))), 1);
}

enum overhead_weight overhead_weight(const struct profile *profile)
{
    bool has_only_waits = profile->waiting_ns && !profile_work_ns(profile);
    double share = overhead_share_of_work(profile);

    if (profile_overhead_ns(profile) < LEAST_NS || has_only_waits ||
        profile->metrics[METRIC_CALLS].sum < LEAST_CALLS || profile->time_basis == TIME_TICKS)
        return OVERHEAD_SLIGHT;
    if (share >= DOMINANT_SHARE)
        return OVERHEAD_DOMINANT;
    /* In `light`, samples give the shares of hot functions, and there is no cheaper mode to advise.
     */
    if (count_processes_in(profile, KPRF_MODE_LIGHT) == profile->process_count &&
        !profile->event_count)
        return OVERHEAD_SLIGHT;
    return share >= HEAVY_SHARE ? OVERHEAD_HEAVY : OVERHEAD_SLIGHT;
}

static void say(struct advice *advice, const char *start, const char *rest)
{
    APPEND(advice->lines, advice->count, format_text("%s%s", start, rest));
}

static void give_command(struct advice *advice, const char *setting)
{
    APPEND(advice->lines, advice->count, format_text("  %s %s", setting, advice->process->command));
}

static void advise_on_nothing(struct advice *advice)
{
    if (advice->process->traits & PROCESS_STOPPED)
        say(advice, "Nothing was recorded, as recording is stopped. ",
            "Call kprf_start(), or use `kprf start PID`.");
    else if (advice->process->sample_period_ns)
        say(advice, "Nothing was recorded. ",
            advice->profile->waits.recorded ? TOO_BRIEF
                                            : TOO_BRIEF
                " To see where it waited, record with `kprf run --waits`.");
    else
        say(advice, "Nothing was recorded. ",
            "No instrumented function ran. If the program was not built "
            "with kprf-cc or -finstrument-functions, `kprf run` can sample it.");
}

/* The first release of kprf-cc gave clang the hooks of -finstrument-functions, so other hooks
 * than its own prove nothing. */
static void advise_in_light(struct advice *advice, const char *verdict)
{
    if (advice->process->traits & PROCESS_ONLY_SAMPLED) {
        say(advice, verdict,
            "The run has very many short waits or library calls. To lower their cost, leave hot "
            "functions out of KPRF_CALLS, or use `kprf run --no-waits`.");
    } else if (advice->process->flags & KPRF_PROCESS_UNPATCHED) {
        say(advice, verdict,
            "`light` needs to write the program's code. Where it may not, take the times from "
            "samples:");
        give_command(advice, "KPRF_MODE=count");
    } else if (advice->process->traits & PROCESS_BY_KPRF_CC) {
        say(advice, verdict,
            "The run has very many short calls. If KPRF_TIME or KPRF_CALLS names hot functions, "
            "leave those out; in a short run, `light` may not have settled yet.");
    } else {
        say(advice, verdict,
            "If the program was built with -finstrument-functions, which also hooks inlined "
            "functions, this costs far less:");
        say(advice, "  make CC='kprf-cc cc' CXX='kprf-cc c++'", "");
    }
}

static void advise_on_overhead(struct advice *advice, enum overhead_weight weight)
{
    const char *verdict = weight == OVERHEAD_DOMINANT
                              ? "With so much overhead, self times are unreliable. "
                              : "So much overhead bends the shares. ";
    uint32_t mode = advice->process->mode;

    if (mode != KPRF_MODE_LIGHT) {
        say(advice, verdict, "For true times and the same counts:");
        give_command(advice, "KPRF_MODE=light");
        verdict = "";
    }
    if (advice->profile->event_count) {
        say(advice, verdict,
            "Counters are read on every timed call, which takes more time than can be subtracted. "
            "To run without them:");
        give_command(advice, "KPRF_COUNTERS=");
    } else if (mode == KPRF_MODE_LIGHT) {
        advise_in_light(advice, verdict);
    }
}

/* A shell or launcher often comes first, and says nothing of how the program was built. */
static const struct process *first_instrumented(const struct profile *profile)
{
    for (uint32_t i = 0; i < profile->thread_count; i++)
        if (profile->threads[i].calls &&
            !(profile->processes[profile->threads[i].process].traits & PROCESS_ONLY_SAMPLED))
            return &profile->processes[profile->threads[i].process];
    return profile->processes;
}

char **summary_advice(const struct profile *profile)
{
    struct advice advice = {.profile = profile, .process = first_instrumented(profile)};
    enum overhead_weight weight = overhead_weight(profile);

    if (advice.process && !profile->function_count)
        advise_on_nothing(&advice);
    else if (advice.process && weight != OVERHEAD_SLIGHT)
        advise_on_overhead(&advice, weight);
    APPEND(advice.lines, advice.count, NULL);
    return advice.lines;
}
