#include "load/merged/waits.h"

#include "load/merged/replay.h"

static bool add_summary(struct replay *replay, const void *record)
{
    replay->profile->waits.recorded = true;
    replay->profile->waits.flags |= ((const struct kprf_wait_summary *)record)->flags;
    return true;
}

static bool add_wait(struct replay *replay, const void *record)
{
    const struct merged_wait *from = record;
    struct profile *profile = replay->profile;
    struct wait wait = {WAIT_FIELDS};

    if (wait.tree >= profile->tree_count || wait.call >= profile->function_count ||
        !is_id_or_none(wait.context, profile->context_count) ||
        (wait.context != NO_ID && profile->contexts[wait.context].tree != wait.tree) ||
        !is_id_or_none(wait.waiter, profile->function_count) ||
        !is_id_or_none(wait.holder, profile->function_count) ||
        !merged_take_text(&replay->file, from->object, &wait.object))
        return false;
    profile_add_wait(profile, &wait);
    return true;
}

bool replay_waits(struct replay *replay)
{
    return replay_section(replay, MERGED_WAIT_SUMMARY, "wait summary",
                          sizeof(struct kprf_wait_summary), add_summary) &&
           replay_section(replay, MERGED_WAITS, "waits", sizeof(struct merged_wait), add_wait);
}
