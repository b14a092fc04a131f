/* The latest calls of each thread, and the slowest ones. */
#include "load/recording/timeline.h"

#include <inttypes.h>
#include <stdlib.h>

#include "load/recording/details.h"

static uint64_t moment_of(const struct recording *recording, uint64_t tick)
{
    const struct kprf_process *process = recording->process;

    return plus(process->start_monotonic_ns, ns_of(recording, minus(tick, process->start_tick)));
}

static bool needs_all_calls(const struct options *options)
{
    return options->format == FORMAT_TRACE || options->format == FORMAT_HTML ||
           options->format == FORMAT_MERGED;
}

static bool needs_timeline(const struct options *options)
{
    return options->view.timeline || options->format == FORMAT_JSON || needs_all_calls(options);
}

static bool is_recent(const struct history *history, const struct call_piece *piece)
{
    return history->has_ring && piece->end >= history->since;
}

static struct track describe_track(const struct timeline_reading *reading,
                                   const struct history *history, uint32_t thread)
{
    const struct recording *recording = reading->recording;
    const struct kprf_process *process = recording->process;
    uint64_t began = greatest(history->thread->start_tick,
                              greatest(process->reset_tick, reading->settings.since_tick));
    struct track track = {
        .thread = thread,
        .tid = history->thread->tid,
        .since_ns = moment_of(recording, history->since ? history->since
                                                        : least(began, history->pieces[0].start)),
        .until_ns = moment_of(recording, history->until),
        .boot_unix_ns = minus(process->start_unix_ns, process->start_monotonic_ns),
        .is_whole = !history->since,
    };

    for (uint32_t i = 0; i < history->piece_count; i++)
        track.recent_calls += is_recent(history, &history->pieces[i]);
    return track;
}

/* A slow call's first piece is marked already. It needs its other pieces and all in them, and
 * every call needs those around it. */
static void mark_wanted(struct history *history, bool wants_recent)
{
    struct call_piece *pieces = history->pieces;

    for (uint32_t i = 0; i < history->piece_count; i++) {
        if (pieces[i].around != NO_ID)
            pieces[i].flags |= pieces[pieces[i].around].flags & PIECE_WANTED;
        if (pieces[i].previous != NO_ID)
            pieces[i].flags |= pieces[pieces[i].previous].flags & PIECE_WANTED;
    }
    for (uint32_t i = history->piece_count; i--;) {
        if (wants_recent && is_recent(history, &pieces[i]))
            pieces[i].flags |= PIECE_WANTED;
        if (pieces[i].around != NO_ID)
            pieces[pieces[i].around].flags |= pieces[i].flags & PIECE_WANTED;
    }
}

/* Leaves each piece's place among the calls in its `id`. */
static void fill_track(const struct recording *recording, struct history *history,
                       struct track *track)
{
    for (uint32_t i = 0; i < history->piece_count; i++) {
        struct call_piece *piece = &history->pieces[i];
        piece->id = piece->flags & PIECE_WANTED ? track->call_count : NO_ID;
        if (piece->id == NO_ID)
            continue;
        uint64_t start = moment_of(recording, piece->start);
        APPEND(track->calls, track->call_count,
               (struct call){start, moment_of(recording, piece->end) - start, piece->function,
                             piece->depth,
                             piece->flags & (CALL_OPEN | CALL_SET_ASIDE | CALL_CONTINUED), NO_ID});
        if (piece->previous != NO_ID && history->pieces[piece->previous].id != NO_ID)
            track->calls[history->pieces[piece->previous].id].next = piece->id;
    }
}

/* `histories` is by track. */
static void fill_tracks(const struct recording *recording, struct history *histories)
{
    struct timeline *timeline = &recording->profile->timeline;

    for (uint32_t i = 0; i < timeline->slow_call_count; i++) {
        const struct slow_call *slow = &timeline->slow_calls[i];
        histories[slow->track].pieces[slow->call].flags |= PIECE_WANTED;
    }
    for (uint32_t track = 0; track < timeline->track_count; track++) {
        mark_wanted(&histories[track], needs_all_calls(recording->options));
        fill_track(recording, &histories[track], &timeline->tracks[track]);
        details_fill_track(recording->profile, &histories[track], track);
    }
    for (uint32_t i = 0; i < timeline->slow_call_count; i++) {
        struct slow_call *slow = &timeline->slow_calls[i];
        slow->call = histories[slow->track].pieces[slow->call].id;
        const struct call *call = &timeline->tracks[slow->track].calls[slow->call];
        /* Both ends are rounded, so that the calls in it fit. */
        if (!(call->flags & (CALL_SET_ASIDE | CALL_CONTINUED)))
            slow->total_ns = call->total_ns;
    }
}

static void free_history(struct history *history)
{
    free(history->pieces);
    free(history->usages);
    details_free(history);
}

static void read_tracks(struct timeline_reading *reading)
{
    struct recording *recording = reading->recording;
    struct timeline *timeline = &recording->profile->timeline;
    struct history *histories = reading->histories;

    for (uint32_t i = 0; i < recording->records.sets[KPRF_SECTION_THREADS].count; i++) {
        struct history history = histories[i];
        arrange_pieces(reading, &history);
        if (!history.piece_count) {
            free_history(&history);
            continue;
        }
        struct track track = describe_track(reading, &history, recording->trees[i]);
        uint32_t id = timeline_add_track(timeline, &track);
        histories[id] = history;
        if (timeline->slow_ns)
            choose_slow_calls(reading, &history, id);
    }
    timeline_rank(timeline);
    fill_tracks(recording, histories);
    for (uint32_t id = 0; id < timeline->track_count; id++)
        free_history(&histories[id]);
}

void read_timeline(struct recording *recording)
{
    struct records *records = &recording->records;
    struct timeline *timeline = &recording->profile->timeline;

    struct cursor at = records_of(records, KPRF_SECTION_TIMELINE);
    if (!needs_timeline(recording->options) || !cursor_next(&at))
        return;
    struct timeline_reading reading = {
        .recording = recording,
        .settings = RECORD_AT(&at, struct kprf_timeline),
        .was_running = records->image->live || recording->process->state == KPRF_STATE_SNAPSHOT,
        .histories = allocate(records->sets[KPRF_SECTION_THREADS].count, sizeof(struct history)),
        .blocks = find_blocks(recording->profile),
    };
    timeline->recorded = true;
    timeline->slow_ns = reading.settings.slow_ns;
    for (at = records_of(records, KPRF_SECTION_THREADS); cursor_next(&at);)
        reading.histories[at.index].thread = at.record;
    study_paths(&reading);
    read_ring_events(&reading);
    read_tracks(&reading);
    forget_paths(&reading);
    free(reading.histories);
    free(reading.blocks);
    if (reading.settings.rings_reused)
        profile_warn(recording->profile,
                     "The timeline lacks %" PRIu32 " threads that ended earlier than the others.",
                     reading.settings.rings_reused);
}
