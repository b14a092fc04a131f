/* The latest calls of each thread, and the slowest ones. */
#include "kprf_format/timeline.h"

#include "load/recording/window.h"

static void fit_to_window(struct window *window)
{
    for (struct cursor at = records_of(&window->later, KPRF_SECTION_TIMELINE); cursor_next(&at);)
        ((struct kprf_timeline *)changeable(&at))->since_tick = window->start;
}

static uint32_t count_timelines(const struct profile *profile)
{
    return profile->timeline.recorded;
}

static bool get_timeline(const struct profile *profile, uint32_t id, void *record)
{
    *(struct timeline *)record = profile->timeline;
    return id == 0;
}

static uint32_t add_timeline(struct profile *profile, const void *record)
{
    const struct timeline *part = record;
    struct timeline *sum = &profile->timeline;

    sum->recorded = true;
    sum->left_out = plus(sum->left_out, part->left_out);
    if (part->slow_ns && (!sum->slow_ns || part->slow_ns < sum->slow_ns))
        sum->slow_ns = part->slow_ns;
    return 0;
}

const struct kind timeline_kind = {
    .name = "timeline",
    .sections = SECTIONS({KPRF_SECTION_TIMELINE, 32, NULL}, {KPRF_SECTION_RINGS, 32, NULL},
                         {KPRF_SECTION_RING_EVENTS, 24, NULL}, {KPRF_SECTION_KEPT, 512, NULL}),
    .read = read_timeline,
    .subtract = fit_to_window,
    .merged_section = 288,
    .fields = FIELDS(NUMBER(timeline, slow_ns, FIRST), NUMBER(timeline, left_out, SUM)),
    .count_records = count_timelines,
    .get = get_timeline,
    .add = add_timeline,
    .finish = timeline_finish,
};

static bool is_in_place(const struct track *track, uint32_t index)
{
    const struct call *call = &track->calls[index];

    if (call->depth > (index ? call[-1].depth + 1 : 0) || call->start_ns > NUMBER_MAX ||
        call->total_ns > NUMBER_MAX)
        return false;
    return call->next == NO_ID ||
           (call->next > index && call->next < track->call_count &&
            track->calls[call->next].start_ns >= call->start_ns + call->total_ns);
}

static bool replay_track(struct profile *profile, const void *record, bool is_extended)
{
    const struct track *track = record;

    (void)is_extended;
    for (uint32_t i = 0; i < track->call_count; i++)
        if (!is_in_place(track, i))
            return false;
    return profile_put(profile, KIND_track, track) != NO_ID;
}

static const struct kind call_kind = {
    .name = "calls of tracks",
    .size = sizeof(struct call),
    .merged_section = 290,
    .fields = FIELDS(NUMBER(call, start_ns, FIRST), NUMBER(call, total_ns, FIRST),
                     ID(call, function, function, FIRST), NUMBER(call, depth, FIRST),
                     NUMBER(call, flags, FIRST), NUMBER(call, next, FIRST)),
};

const struct kind track_kind = {
    .name = "tracks",
    KEPT_IN(timeline.tracks, timeline.track_count),
    .merged_section = 289,
    .fields = FIELDS(ID(track, thread, thread, FIRST), NUMBER(track, tid, FIRST),
                     NUMBER(track, since_ns, FIRST), NUMBER(track, until_ns, FIRST),
                     NUMBER(track, recent_calls, FIRST), NUMBER(track, boot_unix_ns, FIRST),
                     NUMBER(track, is_whole, FIRST), OWNED(track, calls, call_count, &call_kind)),
    .replay = replay_track,
};

static bool replay_slow_call(struct profile *profile, const void *record, bool is_extended)
{
    const struct slow_call *slow = record;
    const struct track *track = &profile->timeline.tracks[slow->track];

    (void)is_extended;
    return slow->call < track->call_count &&
           (slow->context == NO_ID ||
            profile->contexts[slow->context].tree == profile->threads[track->thread].tree) &&
           profile_put(profile, KIND_slow_call, slow) != NO_ID;
}

#define PLAIN(member) NUMBER(slow_call, member, FIRST)

const struct kind slow_call_kind = {
    .name = "slow calls",
    KEPT_IN(timeline.slow_calls, timeline.slow_call_count),
    .merged_section = 291,
    .fields = FIELDS(ID(slow_call, track, track, FIRST), PLAIN(call),
                     ID(slow_call, context, context, OPTIONAL), PLAIN(flags), PLAIN(total_ns),
                     PLAIN(running_ns), PLAIN(off_cpu_ns), PLAIN(blocked_ns), PLAIN(preempted_ns)),
    .replay = replay_slow_call,
};
