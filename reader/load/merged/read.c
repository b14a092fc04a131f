/* Loads what `merge` wrote, by replaying each record into the model once it is known to be sound.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "load/merged/replay.h"

static bool text(struct replay *replay, merged_text id, const char **result)
{
    return merged_take_text(&replay->file, id, result);
}

/* For what reports repeat in every row. */
static bool brief_text(struct replay *replay, merged_text id, const char **result)
{
    return text(replay, id, result) && *result && strnlen(*result, PATH_MAX + 1) <= PATH_MAX;
}

static bool has_tree_and_function(const struct profile *profile, uint32_t tree, uint32_t function)
{
    return tree < profile->tree_count && function < profile->function_count;
}

static bool add_summary(struct replay *replay, const void *record)
{
    const struct merged_summary *from = record;
    struct profile *profile = replay->profile;

    if (replay->index || from->time_basis > TIME_TICKS)
        return false;
    profile->time_basis = from->time_basis;
    profile->has_ranges = from->flags & MERGED_HAS_RANGES;
    replay->is_extended = from->flags & MERGED_EXTENDED;
    profile->partial = from->flags & MERGED_PARTIAL;
    profile->losses = (struct losses){from->lost_calls, from->lost_contexts, from->lost_samples,
                                      from->lost_allocations};
    for (unsigned metric = 0; metric < MERGED_PLAIN_METRICS; metric++)
        if (from->recorded >> metric & 1)
            profile_record(profile, metric);
    return true;
}

static bool add_warning(struct replay *replay, const void *record)
{
    const struct merged_warning *from = record;
    const char *warning;

    if (!text(replay, from->text, &warning) || !warning)
        return false;
    profile_warn(replay->profile, "%s", warning);
    return true;
}

static bool add_module(struct replay *replay, const void *record)
{
    const struct merged_module *from = record;
    struct module module = {MODULE_FIELDS};

    return brief_text(replay, from->path, &module.path) &&
           brief_text(replay, from->build_id, &module.build_id) &&
           profile_add_module(replay->profile, &module) == replay->index;
}

static bool add_segment(struct replay *replay, const void *record)
{
    const struct merged_segment *from = record;

    if (from->module >= replay->profile->module_count)
        return false;
    profile_add_segment(replay->profile, &(struct segment){SEGMENT_FIELDS});
    return true;
}

static bool add_process(struct replay *replay, const void *record)
{
    struct merged_process copy, *from = &copy;

    merged_copy(&replay->file, MERGED_PROCESSES, record, from, sizeof *from);
    if (!replay->is_extended)
        from->traits = 0;
    struct process process = {PROCESS_FIELDS};

    return from->state <= PROCESS_SNAPSHOT && from->state != PROCESS_RUNNING &&
           text(replay, from->input, &process.input) &&
           text(replay, from->command, &process.command) &&
           text(replay, from->host, &process.host) &&
           profile_add_process(replay->profile, &process) == replay->index;
}

static bool add_statistic(struct replay *replay, const void *record)
{
    const struct merged_statistic *from = record;
    struct statistic statistic = {STATISTIC_FIELDS};

    if (from->process >= replay->profile->process_count ||
        !text(replay, from->name, &statistic.name))
        return false;
    profile_add_statistic(replay->profile, &statistic);
    return true;
}

static bool add_event(struct replay *replay, const void *record)
{
    const struct merged_event *from = record;
    struct event event = {EVENT_FIELDS};

    return brief_text(replay, from->name, &event.name) &&
           text(replay, from->reason, &event.reason) &&
           profile_add_event(replay->profile, &event) == replay->index;
}

static bool add_alloc_kind(struct replay *replay, const void *record)
{
    const struct merged_alloc_kind *from = record;
    struct alloc_kind kind = {ALLOC_KIND_FIELDS};

    return text(replay, from->name, &kind.name) &&
           profile_add_alloc_kind(replay->profile, &kind) == replay->index;
}

static bool read_range(const struct replay *replay, const struct merged_range *from,
                       struct range *range)
{
    *range = (struct range){RANGE_FIELDS};
    return from->min <= from->max && from->max <= NUMBER_MAX &&
           greatest(from->min_process, from->max_process) < replay->profile->process_count;
}

static bool add_function(struct replay *replay, const void *record)
{
    struct profile *profile = replay->profile;
    struct merged_function copy, *from = &copy;
    struct timing timing = {.tree = NO_ID, .function = replay->index};

    merged_copy(&replay->file, MERGED_FUNCTIONS, record, from, sizeof *from);
    struct function function = {FUNCTION_FIELDS};
    bool sound = is_id_or_none(from->module, profile->module_count) &&
                 from->process_count <= profile->process_count &&
                 text(replay, from->symbol, &function.symbol) &&
                 text(replay, from->file, &function.file) &&
                 (!replay->is_extended || text(replay, from->twins, &function.twins)) &&
                 replay_function_spread(replay, from, &timing.spread);

    for (size_t kind = 0; sound && kind < MERGED_RANGES; kind++)
        sound = read_range(replay, &from->ranges[kind], &function.ranges[kind]);
    sound = sound && profile_add_function(profile, &function) == replay->index;
    if (sound && !replay->is_extended)
        profile_add_timing(profile, &timing);
    free(timing.spread.bins);
    return sound;
}

static bool read_stack(struct replay *replay, struct thread *thread)
{
    for (uint32_t depth = 0; depth < thread->stack_depth;) {
        const struct merged_frame *frame =
            merged_record(&replay->file, MERGED_FRAMES, replay->next_frame++);
        if (!frame || !is_id_or_none(frame->function, replay->profile->function_count))
            return false;
        APPEND(thread->stack, depth, frame->function);
    }
    return true;
}

static bool add_thread(struct replay *replay, const void *record)
{
    struct profile *profile = replay->profile;
    struct merged_thread copy, *from = &copy;

    merged_copy(&replay->file, MERGED_THREADS, record, from, sizeof *from);
    if (!replay->is_extended)
        from->running_ns = from->blocked_ns = from->preempted_ns = NOT_MEASURED;
    struct thread thread = {THREAD_FIELDS};
    bool sound = from->process < profile->process_count && from->tree <= profile->tree_count &&
                 text(replay, from->name, &thread.name) && read_stack(replay, &thread);

    if (sound)
        profile_add_thread(profile, &thread);
    free(thread.stack);
    return sound;
}

/* A parent must have been added already, which rules out cycles. */
static bool add_context(struct replay *replay, const void *record)
{
    const struct merged_context *from = record;
    struct profile *profile = replay->profile;
    uint32_t id = replay->index;

    if (!has_tree_and_function(profile, from->tree, from->function) ||
        !is_id_or_none(from->parent, id) ||
        (from->parent != NO_ID && profile->contexts[from->parent].tree != from->tree) ||
        profile_context(profile, from->tree, from->parent, from->function) != id)
        return false;
    profile->contexts[id].flags =
        from->flags & (CONTEXT_ESTIMATED | CONTEXT_CUT | CONTEXT_CALLS_ESTIMATED);
    for (unsigned metric = 0; metric < MERGED_PLAIN_METRICS; metric++)
        if (from->self[metric])
            profile_charge(profile, metric, id, from->self[metric]);
    return true;
}

static bool is_counted_event(const struct profile *profile, uint32_t event)
{
    return event < profile->event_count && profile->metrics[METRIC_FIRST_EVENT + event].recorded;
}

static bool add_event_value(struct replay *replay, const void *record)
{
    const struct merged_event_value *from = record;
    struct profile *profile = replay->profile;

    if (from->context >= profile->context_count || !is_counted_event(profile, from->event))
        return false;
    profile_charge(profile, METRIC_FIRST_EVENT + from->event, from->context, from->self);
    return true;
}

static bool add_loose_value(struct replay *replay, const void *record)
{
    const struct merged_loose_value *from = record;
    struct loose_value value = {LOOSE_VALUE_FIELDS, SAME(metric)};

    if (from->metric >= MERGED_FIRST_EVENT) {
        if (!is_counted_event(replay->profile, from->metric - MERGED_FIRST_EVENT))
            return false;
        value.metric = from->metric - MERGED_FIRST_EVENT + METRIC_FIRST_EVENT;
    } else if (from->metric >= MERGED_PLAIN_METRICS) {
        return true; /* a later version's */
    }
    if (!has_tree_and_function(replay->profile, from->tree, from->function))
        return false;
    profile_add_loose_value(replay->profile, &value);
    return true;
}

static bool add_hot_line(struct replay *replay, const void *record)
{
    const struct merged_hot_line *from = record;
    struct hot_line line = {HOT_LINE_FIELDS};

    if (!has_tree_and_function(replay->profile, from->tree, from->function) ||
        !text(replay, from->file, &line.file))
        return false;
    profile_add_hot_line(replay->profile, &line);
    return true;
}

static bool add_alloc_site(struct replay *replay, const void *record)
{
    const struct merged_alloc_site *from = record;
    struct profile *profile = replay->profile;

    if (!has_tree_and_function(profile, from->tree, from->function) || from->large > 1 ||
        from->kind >= profile->alloc_kind_count ||
        !is_id_or_none(from->context, profile->context_count) ||
        (from->context != NO_ID && profile->contexts[from->context].tree != from->tree))
        return false;
    profile_add_alloc_site(profile, &(struct alloc_site){ALLOC_SITE_FIELDS});
    return true;
}

/* Each kind names only those before it. */
static const struct step {
    enum merged_kind kind;
    replay_step *add;
} steps[] = {
    {MERGED_SUMMARY, add_summary},
    {MERGED_WARNINGS, add_warning},
    {MERGED_MODULES, add_module},
    {MERGED_SEGMENTS, add_segment},
    {MERGED_PROCESSES, add_process},
    {MERGED_STATISTICS, add_statistic},
    {MERGED_EVENTS, add_event},
    {MERGED_ALLOC_KINDS, add_alloc_kind},
    {MERGED_FUNCTIONS, add_function},
    {MERGED_THREADS, add_thread},
    {MERGED_CONTEXTS, add_context},
    {MERGED_EVENT_VALUES, add_event_value},
    {MERGED_LOOSE_VALUES, add_loose_value},
    {MERGED_HOT_LINES, add_hot_line},
    {MERGED_ALLOC_SITES, add_alloc_site},
};

bool replay_section(struct replay *replay, uint32_t kind, const char *name, size_t least_size,
                    replay_step *add)
{
    const struct merged_section *section = merged_section(&replay->file, kind);

    if (section->count && section->record_size < least_size)
        return FAIL(replay->problem, "damaged: the records of its %s are too short", name);
    for (replay->index = 0; replay->index < section->count; replay->index++)
        if (!add(replay, merged_record(&replay->file, kind, replay->index)))
            return FAIL(replay->problem, "damaged: record %u of its %s is not valid", replay->index,
                        name);
    return true;
}

static bool replay_all(struct replay *replay)
{
    if (!merged_section(&replay->file, MERGED_SUMMARY)->count ||
        !merged_section(&replay->file, MERGED_PROCESSES)->count)
        return FAIL(replay->problem, "damaged: it has no summary or no process");
    for (const struct step *step = steps; step < steps + LENGTH(steps); step++)
        if (!replay_section(replay, step->kind, merged_section(&replay->file, step->kind)->name, 0,
                            step->add))
            return false;
    return replay_timings(replay) && replay_waits(replay) && replay_timeline(replay);
}

bool load_merged(struct profile *profile, const struct image *image, const struct options *options,
                 struct problem *problem)
{
    struct replay replay = {.profile = profile, .problem = problem};
    bool loaded = merged_open(&replay.file, image, problem) && replay_all(&replay);

    (void)options;
    for (size_t i = 0; loaded && i < MERGED_KINDS; i++)
        if (replay.file.sections[i].name && !replay.file.sections[i].intact) {
            profile->partial = true;
            profile_warn(profile, "%s is damaged: its %s fail their checksum, and may be wrong.",
                         image->path, replay.file.sections[i].name);
        }
    merged_close(&replay.file);
    return loaded;
}
