#include "model/timeline.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/build.h"

struct inside inside_of(const struct timeline *timeline, const struct slow_call *slow)
{
    return (struct inside){
        .track = &timeline->tracks[slow->track], .piece = slow->call, .index = slow->call};
}

bool inside_next(struct inside *at)
{
    const struct call *calls = at->track->calls;

    while (at->piece != NO_ID) {
        if (++at->index < at->track->call_count &&
            calls[at->index].depth > calls[at->piece].depth) {
            at->call = &calls[at->index];
            at->depth = at->call->depth - calls[at->piece].depth;
            return true;
        }
        at->index = at->piece = calls[at->piece].next;
    }
    return false;
}

int details_compare(const struct detail *a, const struct detail *b)
{
    if (a->track != b->track)
        return COMPARE(a->track, b->track);
    return a->call != b->call ? COMPARE(a->call, b->call) : COMPARE(a->kind, b->kind);
}

struct detail_range details_of(struct call_place call, enum detail_role kind)
{
    const struct detail *details = call.timeline->details;
    const struct detail wanted = {call.track, call.call, .kind = kind};
    uint32_t low = 0, count = call.timeline->detail_count, end;

    for (uint32_t high = count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (details_compare(&details[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (end = low; end < count && details_compare(&details[end], &wanted) == 0;)
        end++;
    return (struct detail_range){end > low ? &details[low] : NULL, end - low};
}

uint32_t timeline_add_track(struct timeline *timeline, const struct track *track)
{
    APPEND(timeline->tracks, timeline->track_count, *track);
    return timeline->track_count - 1;
}

static int compare_slow_calls(const void *left, const void *right)
{
    const struct slow_call *a = left, *b = right;
    static const uint32_t leading[] = {SLOW_STUCK, SLOW_HUNG, SLOW_PINNED};

    for (size_t i = 0; i < LENGTH(leading); i++)
        if ((a->flags ^ b->flags) & leading[i])
            return a->flags & leading[i] ? -1 : 1;
    if (a->total_ns != b->total_ns)
        return COMPARE(b->total_ns, a->total_ns);
    return a->track != b->track ? COMPARE(a->track, b->track) : COMPARE(a->call, b->call);
}

void timeline_rank(struct timeline *timeline)
{
    uint32_t unwanted = 0, kept = 0;

    for (uint32_t i = 0; i < timeline->slow_call_count; i++) {
        uint32_t flags = timeline->slow_calls[i].flags;
        unwanted |=
            (flags & SLOW_OUTLIER ? SLOW_USUAL : 0U) | (flags & SLOW_ROUTINE ? 0U : SLOW_ROUTINE);
    }
    for (uint32_t i = 0; i < timeline->slow_call_count; i++)
        if (!(timeline->slow_calls[i].flags & unwanted))
            timeline->slow_calls[kept++] = timeline->slow_calls[i];
    timeline->left_out = plus(timeline->left_out, timeline->slow_call_count - kept);
    if (kept)
        qsort(timeline->slow_calls, kept, sizeof *timeline->slow_calls, compare_slow_calls);
    timeline->slow_call_count = (uint32_t)least(kept, MOST_SLOW_CALLS);
}

static void move_track(struct track *track, uint64_t boot_unix_ns)
{
    uint64_t shift = minus(track->boot_unix_ns, boot_unix_ns);

    track->since_ns = plus(track->since_ns, shift);
    track->until_ns = plus(track->until_ns, shift);
    for (uint32_t i = 0; i < track->call_count; i++)
        track->calls[i].start_ns = plus(track->calls[i].start_ns, shift);
    track->boot_unix_ns = boot_unix_ns;
}

static const char *host_of(const struct profile *profile, const struct track *track)
{
    const char *host = profile->processes[profile->threads[track->thread].process].host;

    return host ? host : "";
}

/* The host that started first keeps its clock, so that no moment falls below 0. A host that has
 * restarted counts as another. */
static void share_one_clock(struct profile *profile)
{
    const uint64_t least_restart_ns = UINT64_C(10) * NS_PER_SECOND;
    struct timeline *timeline = &profile->timeline;
    const struct track *first = timeline->tracks;

    for (uint32_t i = 1; i < timeline->track_count; i++)
        if (timeline->tracks[i].boot_unix_ns < first->boot_unix_ns)
            first = &timeline->tracks[i];
    for (uint32_t i = 0; i < timeline->track_count; i++) {
        struct track *track = &timeline->tracks[i];
        if (strcmp(host_of(profile, track), host_of(profile, first)) != 0 ||
            track->boot_unix_ns - first->boot_unix_ns > least_restart_ns)
            move_track(track, first->boot_unix_ns);
    }
}

void timeline_finish(struct profile *profile)
{
    timeline_rank(&profile->timeline);
    share_one_clock(profile);
}
