/* Reads the timeline of a merged file. */
#include "load/merged/timeline.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "load/merged/replay.h"

static bool add_timeline(struct replay *replay, const void *record)
{
    const struct merged_timeline *from = record;
    struct timeline *timeline = &replay->profile->timeline;

    timeline->recorded = true;
    timeline->slow_ns = from->slow_ns;
    timeline->left_out = from->left_out;
    return true;
}

static bool add_call(const struct replay *replay, struct track *track, uint32_t count,
                     const struct merged_call *from)
{
    uint32_t index = track->call_count;
    uint32_t deepest = index ? track->calls[index - 1].depth + 1 : 0;

    if (!from || from->function >= replay->profile->function_count || from->depth > deepest ||
        from->start_ns > NUMBER_MAX || from->total_ns > NUMBER_MAX || from->next <= index ||
        !is_id_or_none(from->next, count))
        return false;
    APPEND(track->calls, track->call_count, (struct call){CALL_FIELDS});
    return true;
}

static bool pieces_follow_each_other(const struct track *track)
{
    for (uint32_t i = 0; i < track->call_count; i++) {
        const struct call *call = &track->calls[i];
        if (call->next != NO_ID &&
            track->calls[call->next].start_ns < call->start_ns + call->total_ns)
            return false;
    }
    return true;
}

static bool add_track(struct replay *replay, const void *record)
{
    const struct merged_track *from = record;
    struct timeline *timeline = &replay->profile->timeline;
    const struct merged_section *calls = merged_section(&replay->file, MERGED_TRACK_CALLS);

    if (from->thread >= replay->profile->thread_count ||
        (calls->count && calls->record_size < sizeof(struct merged_call)))
        return false;
    uint32_t id = timeline_add_track(timeline, &(struct track){TRACK_FIELDS});
    for (uint32_t i = 0; i < from->call_count; i++)
        if (!add_call(replay, &timeline->tracks[id], from->call_count,
                      merged_record(&replay->file, MERGED_TRACK_CALLS, replay->next_frame++)))
            return false;
    return pieces_follow_each_other(&timeline->tracks[id]);
}

static bool add_slow_call(struct replay *replay, const void *record)
{
    const struct merged_slow_call *from = record;
    const struct profile *profile = replay->profile;
    struct timeline *timeline = &replay->profile->timeline;

    if (from->track >= timeline->track_count ||
        !is_id_or_none(from->context, profile->context_count))
        return false;
    const struct track *track = &timeline->tracks[from->track];
    if (from->call >= track->call_count ||
        (from->context != NO_ID &&
         profile->contexts[from->context].tree != profile->threads[track->thread].tree))
        return false;
    APPEND(timeline->slow_calls, timeline->slow_call_count, (struct slow_call){SLOW_CALL_FIELDS});
    return true;
}

bool replay_timeline(struct replay *replay)
{
    replay->next_frame = 0;
    return replay_section(replay, MERGED_TIMELINE, "timeline", sizeof(struct merged_timeline),
                          add_timeline) &&
           replay_section(replay, MERGED_TRACKS, "tracks", sizeof(struct merged_track),
                          add_track) &&
           replay_section(replay, MERGED_SLOW_CALLS, "slow calls", sizeof(struct merged_slow_call),
                          add_slow_call);
}
