/* The page's timeline: each thread's calls, and the slow ones. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "html/page.h"
#include "print/details.h"
#include "print/text.h"

/* More calls than this would make the page large and slow to open. */
#define MOST_CALLS 500000
#define MOST_CALLS_IF_HUGE 100000
#define MOST_DETAILS 20000

/* What a page keeps of a track that has too many calls: the latest, and the longest of the rest. */
struct thinning {
    uint32_t first_recent;
    uint64_t too_short_ns; /* an earlier call must be longer */
};

enum column { GAP, DURATION, FUNCTION, DEPTH, COLUMNS };

/* The start of the first process, or of the first call if that is not known. */
static uint64_t origin_of(const struct profile *profile)
{
    const struct timeline *timeline = &profile->timeline;
    uint64_t origin = UINT64_MAX;

    for (uint32_t id = 0; id < timeline->track_count; id++) {
        const struct track *track = &timeline->tracks[id];
        uint64_t start = profile->processes[profile->threads[track->thread].process].start_unix_ns;
        if (track->boot_unix_ns && start > track->boot_unix_ns)
            origin = least(origin, start - track->boot_unix_ns);
        if (track->call_count)
            origin = least(origin, track->calls[0].start_ns);
    }
    return origin;
}

/* The most calls that each track may keep. Short tracks leave their room to the long ones. */
static uint32_t allowance_of(const struct timeline *timeline, uint32_t most)
{
    uint32_t allowance = most;

    for (;; allowance -= allowance / 8 + 1) {
        uint64_t count = 0;
        for (uint32_t id = 0; id < timeline->track_count; id++)
            count += least(timeline->tracks[id].call_count, allowance);
        if (count <= most)
            return allowance;
    }
}

static struct thinning thinning_of(const struct track *track, uint32_t allowance)
{
    if (track->call_count <= greatest(allowance, 2))
        return (struct thinning){0, 0};
    uint32_t half = (uint32_t)greatest(allowance / 2, 1), older = track->call_count - half;
    double *durations = allocate(older, sizeof *durations);

    for (uint32_t at = 0; at < older; at++)
        durations[at] = (double)least(track->calls[at].total_ns, NUMBER_MAX);
    struct thinning thinning = {older, (uint64_t)page_threshold(durations, older, half)};
    free(durations);
    return thinning;
}

/* Returns, by call, whether the thinning keeps it, it is part of a slow call, or around either. */
static bool *choose_calls(const struct timeline *timeline, uint32_t id, struct thinning thinning)
{
    const struct track *track = &timeline->tracks[id];
    bool *kept = allocate(track->call_count, sizeof *kept);

    for (uint32_t i = 0; i < timeline->slow_call_count; i++) {
        const struct slow_call *slow = &timeline->slow_calls[i];
        if (slow->track != id)
            continue;
        kept[slow->call] = true;
        for (struct inside at = inside_of(timeline, slow); inside_next(&at);)
            kept[at.call - track->calls] = true;
    }
    for (uint32_t at = track->call_count, depth = 0; at--;) {
        kept[at] |= at >= thinning.first_recent ||
                    track->calls[at].total_ns > thinning.too_short_ns ||
                    track->calls[at].depth < depth;
        if (kept[at])
            depth = track->calls[at].depth;
    }
    return kept;
}

static void write_calls(const struct page *page, const struct track *track, const bool *kept,
                        uint64_t origin)
{
    static const char *const keys[COLUMNS] = {"gap", "duration", "function", "depth"};
    struct json *json = page->json;

    json_object(json, "calls");
    for (enum column column = 0; column < COLUMNS; column++) {
        uint64_t last_start = origin;
        json_array(json, keys[column]);
        for (uint32_t at = 0; at < track->call_count; at++) {
            const struct call *call = &track->calls[at];
            if (!kept[at])
                continue;
            const int64_t values[COLUMNS] = {
                (int64_t)least(minus(call->start_ns, last_start), NUMBER_MAX),
                (int64_t)least(call->total_ns, NUMBER_MAX), page_place(page, call->function),
                call->depth};
            json_signed(json, NULL, values[column]);
            last_start = greatest(last_start, call->start_ns);
        }
        json_array_end(json);
    }
    json_array(json, "flagged");
    for (uint32_t at = 0, place = 0; at < track->call_count; place += kept[at++]) {
        if (!kept[at] || !track->calls[at].flags)
            continue;
        json_array(json, NULL);
        json_number(json, NULL, place);
        json_number(json, NULL, track->calls[at].flags);
        json_array_end(json);
    }
    json_array_end(json);
    json_object_end(json);
}

/* Labels and arguments: those of slow calls, and of the latest others. Returns false if it left
 * some out. */
static bool write_details(const struct page *page, uint32_t id, const bool *kept)
{
    const struct timeline *timeline = &page->split->timeline;
    const struct track *track = &timeline->tracks[id];
    uint32_t place = 0, room = MOST_DETAILS / timeline->track_count;
    bool has_all = true;

    for (uint32_t at = 0; at < track->call_count; at++)
        place += kept[at];
    json_array(page->json, "details");
    for (uint32_t at = track->call_count; timeline->detail_count && at--;) {
        struct call_place call = {timeline, id, at};
        char *values = kept[at] ? details_values(call) : NULL;
        bool is_slow = timeline->slow_ns && track->calls[at].total_ns >= timeline->slow_ns;
        bool has_some = kept[at] && (values || details_label(call));
        place -= kept[at];
        has_all &= !has_some || room || is_slow;
        if (has_some && (room || is_slow)) {
            room -= room > 0;
            json_array(page->json, NULL);
            json_number(page->json, NULL, place);
            page_text(page, NULL, details_label(call));
            page_text(page, NULL, values);
            json_array_end(page->json);
        }
        free(values);
    }
    json_array_end(page->json);
    return has_all;
}

enum omission { OMITS_CALLS = 1 << 0, OMITS_DETAILS = 1 << 1 };

/* Returns what it left out. */
static unsigned write_track(const struct page *page, uint32_t id, uint32_t allowance,
                            uint64_t origin)
{
    const struct timeline *timeline = &page->split->timeline;
    const struct track *track = &timeline->tracks[id];
    const struct process *process =
        &page->split->processes[page->split->threads[track->thread].process];
    struct thinning thinning = thinning_of(track, allowance);
    bool *kept = choose_calls(timeline, id, thinning);
    char *label = page_thread_label(page, track->thread, track->tid);

    json_object(page->json, NULL);
    json_number(page->json, "thread", track->thread);
    page_text(page, "label", label);
    json_number(page->json, "since", minus(track->since_ns, origin));
    json_signed(page->json, "processStart",
                (int64_t)(process->start_unix_ns - track->boot_unix_ns - origin));
    json_number(page->json, "until", minus(track->until_ns, origin));
    json_boolean(page->json, "overwritten", !track->is_whole);
    if (thinning.first_recent) {
        json_object(page->json, "thinned");
        json_number(page->json, "until",
                    minus(track->calls[thinning.first_recent].start_ns, origin));
        json_number(page->json, "longest", thinning.too_short_ns);
        json_object_end(page->json);
    }
    write_calls(page, track, kept, origin);
    bool has_details = write_details(page, id, kept);
    json_object_end(page->json);
    free(label);
    free(kept);
    return (thinning.first_recent ? OMITS_CALLS : 0U) | (has_details ? 0U : OMITS_DETAILS);
}

static void write_slow_call(const struct page *page, const struct slow_call *slow, uint64_t origin)
{
    const struct track *track = &page->split->timeline.tracks[slow->track];
    const struct call *first = &track->calls[slow->call], *last = first;
    struct json *json = page->json;

    while (last->next != NO_ID)
        last = &track->calls[last->next];
    json_object(json, NULL);
    json_number(json, "track", slow->track);
    json_signed(json, "func", page_place(page, first->function));
    json_number(json, "depth", first->depth);
    json_number(json, "start", minus(first->start_ns, origin));
    json_number(json, "end", minus(plus(last->start_ns, last->total_ns), origin));
    json_number(json, "duration", slow->total_ns);
    json_boolean(json, "truncated", slow->flags & SLOW_TRUNCATED);
    json_object_end(json);
}

void page_write_timeline(struct page *page)
{
    const struct timeline *timeline = &page->split->timeline;
    uint64_t origin = origin_of(page->split);
    uint32_t allowance = allowance_of(timeline, page->is_huge ? MOST_CALLS_IF_HUGE : MOST_CALLS);
    unsigned omissions = 0;

    json_boolean(page->json, "hasTimeline", timeline->recorded);
    json_array(page->json, "tracks");
    for (uint32_t id = 0; id < timeline->track_count; id++)
        omissions |= write_track(page, id, allowance, origin);
    json_array_end(page->json);
    json_array(page->json, "slowCalls");
    for (uint32_t i = 0; i < timeline->slow_call_count; i++)
        write_slow_call(page, &timeline->slow_calls[i], origin);
    json_array_end(page->json);
    if (omissions & OMITS_DETAILS)
        notes_add(&page->notes, copy_text("Only slow calls and the latest others have their labels "
                                          "and arguments here. --format trace writes all."));
    if (omissions & OMITS_CALLS)
        notes_add(&page->notes,
                  format_text("Of a busy thread's calls, the timeline holds the slow ones, the "
                              "latest %s, and as many of the longest. --format trace writes all.",
                              human(allowance / 2, UNIT_COUNT).text));
}
