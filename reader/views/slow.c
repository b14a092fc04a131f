/* `slow`: the slowest calls, and what ran inside them. */
#include "views/slow.h"

#include <inttypes.h>
#include <stdlib.h>

#include "print/cells.h"
#include "print/details.h"
#include "print/hangs.h"
#include "print/stack.h"
#include "print/summary.h"
#include "views/slow_tree.h"
#include "views/views.h"

#define ROWS_ABOVE_THE_TREE 10
#define FRAMES_ABOVE_A_WAIT 2
#define REQUEST_WIDTH 40
#define MOST_REACHES_IN_TEXT 8

enum field {
    NUMBER,
    TOTAL,
    RUNNING,
    OFF_CPU,
    BLOCKED,
    PREEMPTED,
    WAITING,
    WHEN,
    START,
    PID,
    TID,
    OPEN,
    TRUNCATED,
    PINNED,
    NAME,
    CAUSE,
    WAITS_FOR,
    HOLDER_TID,
    /* JSON has these in other forms. */
    PATH,
    LABEL,
    VALUES
};

static const struct column columns[] = {
    {"number", "#", COLUMN_ID, UNIT_COUNT, 0, NUMBER},
    {"total_ns", "total", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, TOTAL},
    {"running_ns", "running", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_OPTIONAL, RUNNING},
    {"off_cpu_ns", "off-cpu", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_OPTIONAL, OFF_CPU},
    {"blocked_ns", "blocked", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_EXTRA, BLOCKED},
    {"preempted_ns", "pre-empted", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_EXTRA, PREEMPTED},
    {"waiting_ns", "waits", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_EXTRA, WAITING},
    {"since_start_ns", "at", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_OPTIONAL, WHEN},
    {"start_ns", "start", COLUMN_ID, UNIT_COUNT, COLUMN_EXTRA, START},
    {"pid", "pid", COLUMN_ID, UNIT_COUNT, COLUMN_EXTRA, PID},
    {"tid", "tid", COLUMN_ID, UNIT_COUNT, COLUMN_OPTIONAL, TID},
    {"open", "open", COLUMN_BOOLEAN, UNIT_COUNT, COLUMN_EXTRA, OPEN},
    {"truncated", "truncated", COLUMN_BOOLEAN, UNIT_COUNT, COLUMN_EXTRA, TRUNCATED},
    {"pinned", "pinned", COLUMN_BOOLEAN, UNIT_COUNT, COLUMN_EXTRA, PINNED},
    {"name", "function", COLUMN_TEXT, UNIT_COUNT, 0, NAME},
    {"label", "label", COLUMN_TEXT, UNIT_COUNT, COLUMN_OPTIONAL, LABEL},
    {"values", "arguments", COLUMN_TEXT, UNIT_COUNT, COLUMN_OPTIONAL, VALUES},
    {"cause", "mostly", COLUMN_TEXT, UNIT_COUNT, 0, CAUSE},
    {"call_path", "path", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA | COLUMN_PATH, PATH},
    {"waits_for", "waits for", COLUMN_TEXT, UNIT_COUNT, COLUMN_OPTIONAL, WAITS_FOR},
    {"holder_tid", "held by", COLUMN_ID, UNIT_COUNT, COLUMN_OPTIONAL, HOLDER_TID},
};

struct list {
    const struct profile *profile;
    const struct options *options;
    uint32_t *indexes; /* by row */
    struct slow_figures *figures;
    struct block *blocks;
};

static int32_t pid_of(const struct profile *profile, const struct track *track)
{
    return profile->processes[profile->threads[track->thread].process].pid;
}

/* A wait has a row of its own only if it is stuck. The frames above it then say where. */
static struct cell place_cell(const struct list *list, const struct slow_call *slow)
{
    const struct thread *thread =
        &list->profile->threads[list->profile->timeline.tracks[slow->track].thread];
    uint32_t depth = (uint32_t)minus(thread->stack_depth, 1),
             outer = (uint32_t)minus(depth, FRAMES_ABOVE_A_WAIT);

    if (!depth)
        return cell_unknown();
    char *frames = stack_text(list->profile, list->options, thread->stack + outer, depth - outer);
    struct cell cell = cell_owning(format_text("in %s", frames));
    free(frames);
    return cell;
}

static struct cell cause_cell(const struct list *list, const struct slow_call *slow,
                              struct slow_figures figures)
{
    const struct track *track = &list->profile->timeline.tracks[slow->track];
    uint32_t functions[2] = {0}, count = 0;

    if (slow->flags & SLOW_STUCK) {
        const struct wait *wait = list->blocks[track->thread].wait;
        if (list->profile->functions[track->calls[slow->call].function].flags & FUNCTION_WAIT)
            return place_cell(list, slow);
        figures.cause =
            wait && wait->waiter != track->calls[slow->call].function ? wait->waiter : NO_ID;
        figures.wait = wait ? wait->call : NO_ID;
    }
    if (figures.cause != NO_ID)
        functions[count++] = figures.cause;
    if (figures.wait != NO_ID)
        functions[count++] = figures.wait;
    if (slow->preempted_ns != NOT_MEASURED && slow->preempted_ns > slow->total_ns / 2)
        return cell_text("(pre-empted)");
    return cell_owning(count ? stack_text(list->profile, list->options, functions, count) : NULL);
}

static struct cell name_cell(const struct list *list, const struct slow_call *slow,
                             uint32_t function)
{
    struct cell cell = cell_function(list->profile, list->options, function);

    if (slow->flags & SLOW_OPEN) {
        cell.suffix = " [open]";
        cell.legend = "[open] It had not returned, so its total is the time so far.";
    } else if (slow->flags & SLOW_PINNED) {
        cell.suffix = " [pinned]";
        cell.legend = "[pinned] KPRF_TIME or KPRF_ARGS names it, so it comes before the others.";
    }
    return cell;
}

/* The text leaves room for the other columns, and `slow N` has the rest. */
static struct cell request_cell(const struct list *list, const char *text)
{
    if (!text || list->options->format != FORMAT_TEXT || list->options->columns)
        return cell_owning(text ? copy_text(text) : NULL);
    char *safe = text_safe(text);
    struct cell cell = cell_owning(text_fit(safe, REQUEST_WIDTH));
    free(safe);
    return cell;
}

static struct cell values_cell(const struct list *list, const struct slow_call *slow)
{
    char *values = details_values(slow_call_place(&list->profile->timeline, slow));
    struct cell cell = request_cell(list, values);

    free(values);
    return cell;
}

static struct cell list_cell(const void *data, uint32_t row, const struct column *column)
{
    const struct list *list = data;
    const struct profile *profile = list->profile;
    const struct slow_call *slow = &profile->timeline.slow_calls[list->indexes[row]];
    const struct track *track = &profile->timeline.tracks[slow->track];
    const struct wait *wait = slow->flags & SLOW_OPEN ? list->blocks[track->thread].wait : NULL;
    const uint64_t numbers[] = {
        [HOLDER_TID] = wait && wait->holder_tid ? (uint32_t)wait->holder_tid : NOT_MEASURED,
        [NUMBER] = list->indexes[row] + 1,
        [TOTAL] = slow->total_ns,
        [RUNNING] = slow->running_ns,
        [OFF_CPU] = slow->off_cpu_ns,
        [BLOCKED] = slow->blocked_ns,
        [PREEMPTED] = slow->preempted_ns,
        [WAITING] = list->figures[row].waiting_ns,
        [WHEN] = list->figures[row].since_start_ns,
        [START] = track->calls[slow->call].start_ns,
        [PID] = (uint32_t)pid_of(profile, track),
        [TID] = (uint32_t)track->tid,
        [OPEN] = (slow->flags & SLOW_OPEN) != 0,
        [TRUNCATED] = (slow->flags & SLOW_TRUNCATED) != 0,
        [PINNED] = (slow->flags & SLOW_PINNED) != 0,
    };

    switch (column->tag) {
    case NAME:
        return name_cell(list, slow, track->calls[slow->call].function);
    case CAUSE:
        return cause_cell(list, slow, list->figures[row]);
    case LABEL:
        return request_cell(list, details_label(slow_call_place(&profile->timeline, slow)));
    case VALUES:
        return values_cell(list, slow);
    case WAITS_FOR:
        return cell_text(wait ? wait->object : NULL);
    case PATH:
        return cell_owning(
            slow->context == NO_ID ? NULL : path_text(profile, list->options, slow->context));
    default:
        return cell_number(numbers[column->tag]);
    }
}

static struct table list_table(struct list *list)
{
    const struct timeline *timeline = &list->profile->timeline;
    struct table table = {.name = "slow_calls",
                          .columns = columns,
                          .column_count = LENGTH(columns),
                          .cell = list_cell,
                          .data = list,
                          .text_limit = ROWS_ABOVE_THE_TREE};

    list->blocks = find_blocks(list->profile);
    list->indexes = allocate(timeline->slow_call_count, sizeof *list->indexes);
    list->figures = allocate(timeline->slow_call_count, sizeof *list->figures);
    for (uint32_t i = 0; i < timeline->slow_call_count; i++) {
        const struct slow_call *slow = &timeline->slow_calls[i];
        uint32_t function = timeline->tracks[slow->track].calls[slow->call].function;
        if (list->options->number ? i + 1 != list->options->number
                                  : !function_is_chosen(list->profile, list->options, function))
            continue;
        list->indexes[table.row_count] = i;
        list->figures[table.row_count++] = slow_figures(list->profile, slow);
    }
    return table;
}

static void list_free(struct list *list)
{
    free(list->indexes);
    free(list->figures);
    free(list->blocks);
}

static void write_path(const struct profile *profile, const struct slow_call *slow,
                       struct json *json)
{
    uint32_t length = slow->context == NO_ID ? 1 : profile->contexts[slow->context].depth + 1;
    uint32_t *functions = allocate(length, sizeof *functions);

    functions[0] = profile->timeline.tracks[slow->track].calls[slow->call].function;
    for (uint32_t id = slow->context; id != NO_ID; id = profile->contexts[id].parent)
        functions[profile->contexts[id].depth] = profile->contexts[id].function;
    json_array(json, "path");
    for (uint32_t i = 0; i < length; i++)
        json_string(json, NULL, profile->functions[functions[i]].name);
    json_array_end(json);
    free(functions);
}

static void write_inside(const struct profile *profile, const struct slow_call *slow,
                         struct json *json)
{
    json_array(json, "calls");
    for (struct inside at = inside_of(&profile->timeline, slow); inside_next(&at);) {
        const struct function *function = &profile->functions[at.call->function];
        json_object(json, NULL);
        json_string(json, "name", function->name);
        json_number(json, "depth", at.depth);
        json_number(json, "start_ns", at.call->start_ns);
        json_number(json, "total_ns", at.call->total_ns);
        json_boolean(json, "wait", function->flags & FUNCTION_WAIT);
        json_boolean(json, "open", at.call->flags & CALL_OPEN);
        details_write(json, (struct call_place){&profile->timeline, slow->track, at.index}, false);
        json_object_end(json);
    }
    json_array_end(json);
}

static void write_reach(const struct profile *profile, struct json *json)
{
    json_array(json, "timelines");
    for (uint32_t i = 0; i < profile->timeline.track_count; i++) {
        const struct track *track = &profile->timeline.tracks[i];
        json_object(json, NULL);
        json_signed(json, "pid", pid_of(profile, track));
        json_signed(json, "tid", track->tid);
        json_string(json, "name", profile->threads[track->thread].name);
        json_number(json, "calls", track->recent_calls);
        json_number(json, "since_ns", track->since_ns);
        json_number(json, "until_ns", track->until_ns);
        json_boolean(json, "whole", track->is_whole);
        json_object_end(json);
    }
    json_array_end(json);
}

static void write_list(const struct table *table, const struct list *list, struct json *json)
{
    const struct profile *profile = list->profile;
    uint32_t count, *rows = table_rows(table, list->options, &count);

    write_reach(profile, json);
    json_array(json, table->name);
    for (uint32_t i = 0; i < count; i++) {
        const struct slow_call *slow = &profile->timeline.slow_calls[list->indexes[rows[i]]];
        json_object(json, NULL);
        for (const struct column *column = columns; column < columns + LENGTH(columns); column++)
            if (column->tag < PATH)
                json_cell(json, column, list_cell(list, rows[i], column));
        details_write(json, slow_call_place(&profile->timeline, slow), true);
        write_path(profile, slow, json);
        write_inside(profile, slow, json);
        json_object_end(json);
    }
    json_array_end(json);
    free(rows);
}

void slow_write_json(const struct profile *profile, struct json *json)
{
    struct options options = options_default();
    struct list list = {.profile = profile, .options = &options};

    if (!profile->timeline.recorded)
        return;
    options.format = FORMAT_JSON;
    struct table table = list_table(&list);
    write_list(&table, &list, json);
    list_free(&list);
}

void slow_print_reach(const struct profile *profile, const struct options *options, FILE *out)
{
    const struct timeline *timeline = &profile->timeline;
    uint32_t shown = timeline->track_count;

    if (options->limit == OPTION_UNSET)
        shown = (uint32_t)least(shown, MOST_REACHES_IN_TEXT);
    if (shown)
        fputs("\nThe timeline reaches back:\n", out);
    for (uint32_t i = 0; i < shown; i++) {
        const struct track *track = &timeline->tracks[i];
        fprintf(out, "  %9s in thread %" PRId32 " (",
                human(minus(track->until_ns, track->since_ns), UNIT_NANOSECONDS).text, track->tid);
        text_print(out, profile->threads[track->thread].name);
        fprintf(out, "): %s %s call%s\n", track->is_whole ? "all its" : "its last",
                human(track->recent_calls, UNIT_COUNT).text, plural(track->recent_calls));
    }
    if (shown < timeline->track_count)
        fprintf(out, "  and in %" PRIu32 " more; --limit 0 shows all\n",
                timeline->track_count - shown);
}

static uint32_t count_killed(const struct profile *profile)
{
    uint32_t count = 0;

    for (uint32_t id = 0; id < profile->process_count; id++)
        count += profile->processes[id].state == PROCESS_KILLED;
    return count;
}

static void explain_list(const struct list *list, uint32_t rows, FILE *out)
{
    const struct timeline *timeline = &list->profile->timeline;
    struct short_text threshold = human(timeline->slow_ns, UNIT_NANOSECONDS);

    if (!timeline->slow_call_count)
        text_sentence(out, list->options,
                      "No timed call took %s or more, apart from main and bare waits. Lower "
                      "KPRF_SLOW, or name the function that matters in KPRF_TIME.",
                      threshold.text);
    else if (!rows)
        text_paragraph(out, list->options, "No slow call matches --name and --module.");
    else if (timeline->slow_calls[0].flags & SLOW_ROUTINE)
        text_sentence(out, list->options, "Only loops and idle waits took %s or more.",
                      threshold.text);
    else if (timeline->left_out)
        text_paragraph(out, list->options,
                       "Loops and idle waits are left out, unless KPRF_TIME names them.");
    if (!list->profile->waits.recorded && count_killed(list->profile))
        text_paragraph(out, list->options,
                       "A call that hung until the kill may be missing, as only waits show a hang. "
                       "Record with `kprf run`, or with KPRF_WAITS=1.");
    if (rows)
        text_paragraph(out, list->options,
                       "Running and off-cpu are lower bounds. `slow N` shows what ran in call N.");
}

static enum status print_text(const struct table *table, const struct list *list, FILE *out)
{
    const struct options *options = list->options;
    struct options for_tree = *options;
    uint32_t count, *rows = table_rows(table, options, &count);
    enum status status = STATUS_DONE;

    /* Single calls are shown as measured, which the heading must say. */
    struct profile raw = *list->profile;
    raw.time = METRIC_RAW_TIME;
    summary_heading(&raw, options, out);
    if (count)
        table_print(table, options, out);
    explain_list(list, count, out);
    for_tree.sort = for_tree.columns = NULL;
    for_tree.reverse = false;
    for_tree.limit = OPTION_UNSET;
    if (count) {
        fputc('\n', out);
        status = slow_tree_print(list->profile, &for_tree, list->indexes[rows[0]], out);
    }
    slow_print_reach(list->profile, options, out);
    free(rows);
    return status;
}

static enum status print_list(const struct profile *profile, const struct options *options,
                              FILE *out)
{
    struct list list = {.profile = profile, .options = options};
    struct table table = list_table(&list);
    enum status status = STATUS_DONE;

    if (!table_check(&table, options)) {
        status = STATUS_USAGE;
    } else if (options->format == FORMAT_JSON) {
        struct json *json = json_begin(out);
        summary_json(profile, json);
        write_list(&table, &list, json);
        json_end(json);
    } else {
        status = options->format == FORMAT_TEXT ? print_text(&table, &list, out)
                                                : table_print(&table, options, out);
    }
    list_free(&list);
    return status;
}

enum status view_slow(const struct profile *profile, const struct options *options, FILE *out)
{
    uint32_t count = profile->timeline.slow_call_count;

    if (!profile->timeline.slow_ns) {
        complain("this profile has no slow calls; record with `kprf run --slow 5ms`, or with "
                 "KPRF_SLOW=5ms%s",
                 profile_is_complete(profile)
                     ? ""
                     : ". `kprf report threads` says where each thread stood");
        return STATUS_FAILED;
    }
    if (options->number > count) {
        complain("there is no slow call %" PRIu32 "; this profile has %" PRIu32, options->number,
                 count);
        return STATUS_USAGE;
    }
    enum status status = options->number && options->format != FORMAT_JSON
                             ? slow_tree_print(profile, options, options->number - 1, out)
                             : print_list(profile, options, out);
    if (status == STATUS_DONE && options->format != FORMAT_JSON)
        summary_notes(profile, options, out);
    return status;
}
