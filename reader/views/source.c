/* `source NAME`: a function's source, with the time and the calls of each line. */
#include <stdlib.h>
#include <string.h>

#include "print/annotated.h"
#include "print/cells.h"
#include "views/views.h"

enum field { SHARE, BAR, TOTAL, SELF, CPU, CALLS, LINE, SOURCE, FILE_PATH, NAME, WHAT };

static const struct column columns[] = {
    {"share", "total%", COLUMN_SHARE, UNIT_COUNT, COLUMN_SECONDARY, SHARE},
    {"bar", "", COLUMN_BAR, UNIT_COUNT, COLUMN_OPTIONAL, BAR},
    {"total_ns", "total", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, TOTAL},
    {"self_ns", "self", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, SELF},
    {"cpu_ns", "cpu", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_EXTRA, CPU},
    {"calls", "calls", COLUMN_NUMBER, UNIT_COUNT, 0, CALLS},
    {"line", "line", COLUMN_ID, UNIT_COUNT, 0, LINE},
    {"source", "source", COLUMN_TEXT, UNIT_COUNT, 0, SOURCE},
    {"file", "file", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA, FILE_PATH},
    {"name", "function", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA, NAME},
    {"what", "what", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA, WHAT},
};

struct row {
    uint32_t function;
    bool is_title; /* in text, a function's own figures stand above its lines */
    struct annotated_line line;
};

struct source {
    struct profile profile; /* a shallow copy, with warnings of its own */
    const struct options *options;
    struct function_lines *figures;
    struct sources sources;
    struct lookup notes;
    struct row *rows;
    uint32_t row_count;
};

static enum metric time_of(const struct profile *profile, uint32_t function)
{
    return function_has(profile, profile->time, function) ? profile->time : METRIC_CPU;
}

static struct cell text_cell(const struct source *source, const struct row *row)
{
    const struct function *function = &source->profile.functions[row->function];
    const struct line_figure *figure = &row->line.figure;

    if (source->options->format != FORMAT_TEXT)
        return cell_text(row->line.text);
    if (row->is_title) {
        struct cell cell = cell_owning(format_text(
            "%s%s%s%s", function_title(&source->profile, source->options, row->function),
            function->flags & FUNCTION_INLINED ? " (inlined)" : "", function->file ? " in " : "",
            function->file ? function->file : ""));
        cell.style = STYLE_BOLD;
        return cell;
    }
    if (!figure->file)
        return (struct cell){true, .text = figure->what ? figure->what : "(at no known line)",
                             .style = STYLE_DIM};
    char *text = source_without_tabs(row->line.text ? row->line.text : "");
    if (figure->file != function->file) {
        char *marked = format_text("%s: %s", basename(figure->file), text);
        free(text);
        text = marked;
    }
    return cell_owning(text);
}

/* Text leaves out what is 0, so that the lines that matter stand out. */
static struct cell unless_empty(const struct source *source, struct cell cell, bool is_empty)
{
    return is_empty && source->options->format == FORMAT_TEXT ? cell_blank() : cell;
}

static struct cell source_cell(const void *data, uint32_t id, const struct column *column)
{
    const struct source *source = data;
    const struct profile *profile = &source->profile;
    const struct row *row = &source->rows[id];
    const struct line_figure *figure = &row->line.figure;
    bool has_self = profile->metrics[METRIC_CPU].recorded || !figure->file;
    uint64_t whole = function_total(profile, time_of(profile, row->function), row->function);

    switch (column->tag) {
    case SHARE:
    case BAR:
        return unless_empty(source, cell_share(least(figure->total_ns, whole), whole),
                            !figure->total_ns || row->is_title);
    case TOTAL:
        return unless_empty(source, cell_number(figure->total_ns), !figure->total_ns);
    case SELF:
        return unless_empty(source, cell_number(has_self ? figure->self_ns : NOT_MEASURED),
                            !figure->self_ns);
    case CPU:
        return unless_empty(
            source,
            cell_number(profile->metrics[METRIC_CPU].recorded ? figure->cpu_ns : NOT_MEASURED),
            !figure->cpu_ns);
    case CALLS:
        return unless_empty(source, cell_number(figure->calls),
                            !figure->calls || (figure->calls == NOT_MEASURED &&
                                               figure->total_ns == figure->self_ns));
    case LINE:
        return unless_empty(source, cell_line(figure->line), !figure->line);
    case SOURCE:
        return text_cell(source, row);
    case WHAT:
        return cell_text(figure->what);
    case FILE_PATH:
        return cell_text(figure->file);
    default:
        return cell_function(profile, source->options, row->function);
    }
}

static void add_note(struct source *source, const char *note)
{
    struct profile *profile = &source->profile;

    if (lookup_find(&source->notes, note, strlen(note) + 1) != LOOKUP_MISSING)
        return;
    profile->warnings = reallocate(profile->warnings, profile->warning_count + 1, sizeof note);
    profile->warnings[profile->warning_count++] = lookup_intern(&source->notes, note);
}

static void add_function(struct source *source, uint32_t id)
{
    const struct profile *profile = &source->profile;
    enum metric time = time_of(profile, id);
    struct annotated annotated = annotate(profile, id, &source->figures[id], &source->sources);
    struct line_figure sum = {.total_ns = function_total(profile, time, id)};

    for (uint32_t i = 0; i < annotated.count; i++) {
        sum.cpu_ns = plus(sum.cpu_ns, annotated.lines[i].figure.cpu_ns);
        sum.self_ns = plus(sum.self_ns, annotated.lines[i].figure.self_ns);
    }
    if (source->options->format == FORMAT_TEXT && !source->options->sort)
        APPEND(source->rows, source->row_count, (struct row){id, true, {sum, NULL}});
    for (uint32_t i = 0; i < annotated.count; i++)
        if (share_is_chosen(source->options, annotated.lines[i].figure.total_ns, sum.total_ns))
            APPEND(source->rows, source->row_count, (struct row){id, false, annotated.lines[i]});
    if (annotated.note)
        add_note(source, annotated.note);
    annotated_free(&annotated);
}

static int by_total(const void *left, const void *right, void *data)
{
    const struct profile *profile = data;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    uint64_t total_a = function_total(profile, time_of(profile, a), a);
    uint64_t total_b = function_total(profile, time_of(profile, b), b);

    return total_a != total_b ? COMPARE(total_b, total_a) : COMPARE(a, b);
}

static enum status print_functions(const struct profile *profile, const struct options *options,
                                   const uint32_t *ids, uint32_t count, FILE *out)
{
    struct source source = {*profile, options, line_figures_collect(profile),
                            .sources.map = options->source_map};
    struct column *own = columns_copy(columns, LENGTH(columns), profile);

    source.profile.warnings =
        copy_array(profile->warnings, profile->warning_count, sizeof *profile->warnings);
    for (uint32_t i = 0; i < count; i++)
        add_function(&source, ids[i]);
    if (!profile->metrics[METRIC_CPU].recorded)
        add_note(
            &source,
            "This profile has no CPU samples, so a line's own time is unknown. Record them with "
            "KPRF_SAMPLE_HZ=1000.");
    const struct table table = {
        .name = "lines",
        .columns = own,
        .column_count = LENGTH(columns),
        .row_count = source.row_count,
        .cell = source_cell,
        .data = &source,
        .sort = "line",
        .ordered = !options->sort,
        .footer = "Samples divide the time among the lines. The calls are exact, and are those to "
                  "functions that kprf counts; - is a call to another.",
        .profile = &source.profile};
    enum status status = table_print(&table, options, out);
    line_figures_free(profile, source.figures);
    sources_free(&source.sources);
    lookup_clear(&source.notes);
    free(source.profile.warnings);
    free(source.rows);
    free(own);
    return status;
}

enum status view_source(const struct profile *profile, const struct options *options, FILE *out)
{
    uint32_t *ids = allocate(profile->function_count, sizeof *ids), count = 0;
    enum status status = STATUS_USAGE;

    for (uint32_t id = 0; id < profile->function_count; id++)
        if (function_matches(&profile->functions[id], options->subject) &&
            function_is_chosen(profile, options, id))
            ids[count++] = id;
    qsort_r(ids, count, sizeof *ids, by_total, (void *)profile);
    if (count)
        status = print_functions(profile, options, ids, count, out);
    else
        complain_of_name(profile, options->subject);
    free(ids);
    return status;
}
