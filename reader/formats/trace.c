/* --format trace: Trace Event JSON, for Perfetto, Chrome's DevTools and speedscope. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "formats/export.h"
#include "formats/formats.h"
#include "print/details.h"
#include "print/text.h"

/* Above any pid that Linux gives out. */
#define FIRST_MADE_UP_PID 10000000

struct trace {
    const struct profile *profile;
    struct json *json;
    uint32_t *pids; /* by process; 0 until it has been named */
    struct lookup taken_pids;
    struct lookup slow_calls; /* by track and call */
    uint64_t *ends;           /* by call, of the track in hand */
};

static uint32_t process_of(const struct trace *trace, const struct track *track)
{
    return trace->profile->threads[track->thread].process;
}

static void begin_event(const struct trace *trace, const struct track *track, const char *phase,
                        const char *name, const char *category)
{
    json_object(trace->json, NULL);
    json_string(trace->json, "ph", phase);
    json_string(trace->json, "name", name);
    json_string(trace->json, "cat", category);
    json_number(trace->json, "pid", trace->pids[process_of(trace, track)]);
    json_signed(trace->json, "tid", track->tid);
}

static void write_name(const struct trace *trace, const struct track *track, const char *kind,
                       const char *name)
{
    begin_event(trace, track, "M", kind, "__metadata");
    json_number(trace->json, "ts", 0);
    json_object(trace->json, "args");
    json_string(trace->json, "name", name ? name : "");
    json_object_end(trace->json);
    json_object_end(trace->json);
}

/* Processes of different hosts or runs may have one pid, which would put them in one row. */
static void write_names(struct trace *trace, const struct track *track)
{
    uint32_t id = process_of(trace, track);
    const struct process *process = &trace->profile->processes[id];

    if (!trace->pids[id]) {
        bool is_own = process->pid > 0 &&
                      lookup_add(&trace->taken_pids, &process->pid, sizeof process->pid, id) == id;
        trace->pids[id] = is_own ? (uint32_t)process->pid : FIRST_MADE_UP_PID + id;
        write_name(trace, track, "process_name", process->command);
    }
    write_name(trace, track, "thread_name", trace->profile->threads[track->thread].name);
}

/* Viewers add `ts` and `dur` in floating point, and drop an event that then seems to stick out of
 * the one around it or into the next. So ends that coincide are moved a nanosecond apart: an open
 * call's outwards, any other's inwards. */
static uint64_t *separate_ends(const struct track *track)
{
    uint64_t *ends = allocate(track->call_count, sizeof *ends);
    uint64_t *by_depth = allocate(track->call_count, sizeof *by_depth), open_calls = 0;

    for (uint32_t i = track->call_count; i--;) {
        const struct call *call = &track->calls[i];
        ends[i] = call->start_ns + call->total_ns;
        if (call->flags & CALL_OPEN)
            ends[i] += ++open_calls;
        else if (call->total_ns && ends[i] == by_depth[call->depth])
            ends[i]--;
        by_depth[call->depth] = call->start_ns;
    }
    for (uint32_t i = 0; i < track->call_count; i++) {
        const struct call *call = &track->calls[i];
        if (call->depth && ends[i] >= by_depth[call->depth - 1])
            ends[i] = greatest(minus(by_depth[call->depth - 1], 1), call->start_ns);
        by_depth[call->depth] = ends[i];
    }
    free(by_depth);
    return ends;
}

static void begin_track(struct trace *trace, const struct track *track)
{
    write_names(trace, track);
    free(trace->ends);
    trace->ends = separate_ends(track);
}

static const char *category_of(const struct function *function)
{
    if (function->flags & FUNCTION_WAIT)
        return "wait";
    if (function->flags & FUNCTION_REGION)
        return "region";
    return function->flags & FUNCTION_IMPORTED ? "import" : "call";
}

static void write_call(const struct trace *trace, uint32_t track_id, uint32_t index)
{
    const struct timeline *timeline = &trace->profile->timeline;
    const struct call *call = &timeline->tracks[track_id].calls[index];
    const struct function *function = &trace->profile->functions[call->function];
    const uint32_t key[] = {track_id, index};
    uint32_t slow = lookup_find(&trace->slow_calls, key, sizeof key);
    struct json *json = trace->json;

    begin_event(trace, &timeline->tracks[track_id], "X", function->name, category_of(function));
    json_thousandths(json, "ts", call->start_ns);
    json_thousandths(json, "dur", trace->ends[index] - call->start_ns);
    json_object(json, "args");
    if (call->flags & CALL_OPEN)
        json_boolean(json, "open", true);
    if (call->flags & CALL_SET_ASIDE)
        json_boolean(json, "set_aside", true);
    if (call->flags & CALL_CONTINUED)
        json_boolean(json, "continued", true);
    details_write(json, (struct call_place){timeline, track_id, index}, false);
    if (slow != LOOKUP_MISSING) {
        json_number(json, "slow_call", slow + 1);
        json_boolean(json, "truncated", timeline->slow_calls[slow].flags & SLOW_TRUNCATED);
    }
    json_object_end(json);
    json_object_end(json);
}

static void write_all(struct trace *trace)
{
    const struct timeline *timeline = &trace->profile->timeline;

    for (uint32_t id = 0; id < timeline->track_count; id++) {
        begin_track(trace, &timeline->tracks[id]);
        for (uint32_t index = 0; index < timeline->tracks[id].call_count; index++)
            write_call(trace, id, index);
    }
}

static void write_slow_call(struct trace *trace, const struct slow_call *slow)
{
    const struct track *track = &trace->profile->timeline.tracks[slow->track];

    begin_track(trace, track);
    for (uint32_t piece = slow->call; piece != NO_ID; piece = track->calls[piece].next) {
        uint32_t index = piece;
        do
            write_call(trace, slow->track, index);
        while (++index < track->call_count &&
               track->calls[index].depth > track->calls[piece].depth);
    }
}

static void note_reach(const struct profile *profile, struct notes *notes)
{
    for (uint32_t id = 0; id < profile->timeline.track_count; id++) {
        const struct track *track = &profile->timeline.tracks[id];
        if (track->is_whole)
            continue;
        notes_add(
            notes,
            format_text("Thread %" PRId32 " (%s) has every call of its last %s; before that, "
                        "only slow calls and those around others.",
                        track->tid, profile->threads[track->thread].name,
                        human(minus(track->until_ns, track->since_ns), UNIT_NANOSECONDS).text));
    }
}

static bool can_export(const struct profile *profile, const struct options *options)
{
    if (options->name || options->module)
        complain("%s picks rows of a table, but a trace holds whole threads; see --thread",
                 options->name ? "--name" : "--module");
    else if (options->number > profile->timeline.slow_call_count)
        complain("there is no slow call %" PRIu32 "; this profile has %" PRIu32, options->number,
                 profile->timeline.slow_call_count);
    else
        return true;
    return false;
}

enum status format_trace(const struct profile *profile, const struct options *options, FILE *out)
{
    const struct timeline *timeline = &profile->timeline;
    struct notes notes = {0};

    if (!timeline->recorded) {
        complain("this profile has no timeline; record with KPRF_TIMELINE set to the bytes to keep "
                 "for each thread, such as KPRF_TIMELINE=1M");
        return STATUS_FAILED;
    }
    if (!can_export(profile, options))
        return STATUS_USAGE;
    struct trace trace = {.profile = profile,
                          .json = json_begin(out),
                          .pids = allocate(profile->process_count, sizeof *trace.pids)};
    for (uint32_t i = 0; i < timeline->slow_call_count; i++) {
        const uint32_t key[] = {timeline->slow_calls[i].track, timeline->slow_calls[i].call};
        lookup_add(&trace.slow_calls, key, sizeof key, i);
    }
    json_array(trace.json, "traceEvents");
    if (options->number)
        write_slow_call(&trace, &timeline->slow_calls[options->number - 1]);
    else
        write_all(&trace);
    json_array_end(trace.json);
    json_string(trace.json, "displayTimeUnit", "ns");

    notes_add_warnings(&notes, "", profile);
    if (!options->number)
        note_reach(profile, &notes);
    json_object(trace.json, "otherData");
    json_array(trace.json, "notes");
    for (uint32_t i = 0; i < notes.count; i++)
        json_string(trace.json, NULL, notes.items[i]);
    json_array_end(trace.json);
    json_object_end(trace.json);
    json_end(trace.json);
    notes_print(&notes);

    notes_free(&notes);
    lookup_clear(&trace.taken_pids);
    lookup_clear(&trace.slow_calls);
    free(trace.pids);
    free(trace.ends);
    return STATUS_DONE;
}
