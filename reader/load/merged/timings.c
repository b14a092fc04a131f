/* Reads how many calls were timed, and how long they took. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "load/merged/replay.h"

static bool read_bins(struct replay *replay, enum merged_kind kind, uint32_t count,
                      struct spread *spread)
{
    if (count && merged_section(&replay->file, kind)->record_size < sizeof(struct merged_bin))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const struct merged_bin *bin = merged_record(&replay->file, kind, replay->next_bin++);
        if (!bin)
            return false;
        spread_add_bin(spread, bin->ns, bin->calls);
    }
    return true;
}

bool replay_function_spread(struct replay *replay, const struct merged_function *from,
                            struct spread *spread)
{
    *spread = (struct spread){SPREAD_FIELDS};
    return read_bins(replay, MERGED_BINS, from->bin_count, spread);
}

static bool add_timing(struct replay *replay, const void *record)
{
    const struct merged_timing *from = record;
    struct profile *profile = replay->profile;
    struct timing timing = {SAME(tree), SAME(function), SAME(calls), .spread = {SPREAD_FIELDS}};
    bool sound = is_id_or_none(from->tree, profile->tree_count) &&
                 from->function < profile->function_count &&
                 read_bins(replay, MERGED_TIMING_BINS, from->bin_count, &timing.spread);

    if (sound)
        profile_add_timing(profile, &timing);
    free(timing.spread.bins);
    return sound;
}

/* A file without timings does not count its timed calls. If every process timed all, they are the
 * calls; otherwise the bins count them. */
static void infer_timed_calls(struct profile *profile)
{
    bool all_timed = profile->time_basis != TIME_CPU;

    for (uint32_t i = 0; i < profile->process_count; i++)
        all_timed &= profile->processes[i].mode != KPRF_MODE_AUTO;
    for (uint32_t id = 0; !all_timed && id < profile->function_count; id++) {
        const struct spread *spread = &profile->functions[id].spread;
        for (uint32_t bin = 0; bin < spread->bin_count; bin++)
            profile_add_timing(profile,
                               &(struct timing){NO_ID, id, .calls = spread->bins[bin].calls});
    }
    for (uint32_t id = 0; all_timed && id < profile->context_count; id++)
        profile_add_timing(
            profile, &(struct timing){profile->contexts[id].tree, profile->contexts[id].function,
                                      .calls = context_self(profile, METRIC_CALLS, id)});
    for (uint32_t i = 0; all_timed && i < profile->loose_value_count; i++) {
        const struct loose_value *value = &profile->loose_values[i];
        if (value->metric == METRIC_CALLS)
            profile_add_timing(profile, &(struct timing){value->tree, value->function,
                                                         .calls = changed(0, value->self)});
    }
}

bool replay_timings(struct replay *replay)
{
    replay->next_bin = 0;
    if (replay->is_extended)
        return replay_section(replay, MERGED_TIMINGS, "timings", sizeof(struct merged_timing),
                              add_timing);
    infer_timed_calls(replay->profile);
    return true;
}
