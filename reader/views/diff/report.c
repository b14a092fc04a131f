/* A comparison as text, CSV or JSON. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "print/cells.h"
#include "print/summary.h"
#include "views/diff/comparison.h"

#define ROWS_SHOWN 20

static const char *const side_names[SIDES] = {"old", "new"};

struct listing {
    const struct comparison *comparison;
    uint32_t *rows;
    uint32_t count;
};

enum part { OLD_VALUE = OLD, NEW_VALUE = NEW, CHANGE, RELATIVE, NOISE, IS_NOISE, PARTS };
#define TAG(quantity, part) ((quantity)*PARTS + (part))
enum { NAME = TAG(QUANTITIES, 0), MODULE, SOURCE_FILE, STATUS, EXCEEDS };

static enum metric metric_of(const struct side *side, enum quantity quantity)
{
    return quantity == QUANTITY_CALLS         ? METRIC_CALLS
           : quantity == QUANTITY_ALLOC_COUNT ? METRIC_ALLOC_COUNT
           : quantity == QUANTITY_ALLOC_BYTES ? METRIC_ALLOC_BYTES
                                              : side->metric;
}

bool row_is_measured(const struct comparison *comparison, const struct row *row, unsigned side,
                     enum quantity quantity)
{
    const struct profile *sum = comparison->sides[side].sum;
    enum metric metric = metric_of(&comparison->sides[side], quantity);

    return row->functions[side] == NO_ID ? sum->metrics[metric].recorded
                                         : function_has(sum, metric, row->functions[side]);
}

static bool is_estimated(const struct side *side, uint32_t function, enum metric metric)
{
    return metric == side->sum->time
               ? function != NO_ID && side->sum->functions[function].flags & FUNCTION_ESTIMATED
               : metric_is_estimated(side->sum, metric);
}

static struct cell change_cell(const struct change *change, enum part part)
{
    switch (part) {
    case CHANGE:
        return cell_change(difference(change->values));
    case RELATIVE:
        return change->values[OLD]
                   ? cell_real((double)difference(change->values) / (double)change->values[OLD])
                   : cell_unknown();
    case NOISE:
        return cell_number(change->noise);
    case IS_NOISE:
        return cell_number(change->noise == NOT_MEASURED ? NOT_MEASURED : change_is_noise(change));
    default:
        return cell_number(change->values[part]);
    }
}

static struct cell figure_cell(const struct comparison *comparison, const struct row *row,
                               enum quantity quantity, enum part part)
{
    struct change change = quantity == QUANTITY_SELF    ? row->self
                           : quantity == QUANTITY_TOTAL ? row->total
                                                        : (struct change){.noise = NOT_MEASURED};
    bool estimated = false;

    if (quantity >= QUANTITY_CALLS)
        memcpy(change.values, row->counts[quantity], sizeof change.values);
    for (unsigned i = 0; i < SIDES; i++) {
        const struct side *side = &comparison->sides[i];
        if (part >= CHANGE || part == i) {
            if (!row_is_measured(comparison, row, i, quantity))
                return cell_unknown();
            estimated |= is_estimated(side, row->functions[i], metric_of(side, quantity));
        }
    }
    struct cell cell = cell_estimated(change_cell(&change, part), estimated && part <= CHANGE);
    if ((part == CHANGE || part == RELATIVE) && change_size(&change) && !change_is_noise(&change))
        cell.style = difference(change.values) > 0 ? STYLE_RED : STYLE_BLUE;
    return cell;
}

static const char *status_of(const struct row *row)
{
    return row->functions[OLD] == NO_ID       ? "added"
           : row->functions[NEW] == NO_ID     ? "removed"
           : change_is_noise(&row->self)      ? "noise"
           : change_size(&row->self) == 0     ? "same"
           : difference(row->self.values) > 0 ? "grew"
                                              : "shrank";
}

static struct cell row_cell(const void *data, uint32_t index, const struct column *column)
{
    const struct listing *listing = data;
    const struct comparison *comparison = listing->comparison;
    const struct row *row = &comparison->rows[listing->rows[index]];
    bool in_text = comparison->options->format == FORMAT_TEXT;
    int side;
    const struct function *function = row_function(comparison, row, &side);
    struct cell cell;

    switch (column->tag) {
    case NAME:
        return cell_text(in_text ? row->label : function->name);
    case MODULE:
        return cell_text(module_name(comparison->sides[side].sum, function->module));
    case SOURCE_FILE:
        return cell_text(function->file);
    case STATUS:
        cell = cell_text(in_text && row->exceeds ? "FAILED" : status_of(row));
        cell.style = row->exceeds                  ? STYLE_RED
                     : change_is_noise(&row->self) ? STYLE_DIM
                                                   : STYLE_PLAIN;
        return cell;
    case EXCEEDS:
        return cell_number(row->exceeds);
    default:
        return figure_cell(comparison, row, column->tag / PARTS, column->tag % PARTS);
    }
}

static int compare_importance(const void *left, const void *right, void *data)
{
    const struct comparison *comparison = data;
    const struct row *a = &comparison->rows[*(const uint32_t *)left];
    const struct row *b = &comparison->rows[*(const uint32_t *)right];
    int order = COMPARE(b->exceeds, a->exceeds);

    if (!order)
        order = COMPARE(row_stands_out(comparison, b), row_stands_out(comparison, a));
    if (!order)
        order = COMPARE(change_size(&b->self), change_size(&a->self));
    if (!order)
        order = COMPARE(b->self.values[NEW], a->self.values[NEW]);
    return order ? order : COMPARE(a, b);
}

static struct listing list_rows(const struct comparison *comparison)
{
    struct listing listing = {comparison, allocate(comparison->row_count, sizeof(uint32_t)), 0};

    for (uint32_t id = 0; id < comparison->row_count; id++) {
        const struct row *row = &comparison->rows[id];
        bool large = row->exceeds;
        for (int side = 0; side < SIDES; side++)
            large |= share_is_chosen(comparison->options, row->self.values[side],
                                     comparison->whole.self.values[side]);
        if (row->chosen && large)
            listing.rows[listing.count++] = id;
    }
    qsort_r(listing.rows, listing.count, sizeof *listing.rows, compare_importance,
            (void *)comparison);
    return listing;
}

uint32_t *comparison_listed_rows(const struct comparison *comparison, uint32_t *count)
{
    struct listing listing = list_rows(comparison);

    *count = listing.count;
    return listing.rows;
}

static void print_heading(const struct comparison *comparison, FILE *out)
{
    const struct options *options = comparison->options;

    for (int i = 0; i < SIDES; i++) {
        const struct side *side = &comparison->sides[i];
        char *line = format_text("%s: %s (%u run%s of %.200s)", i == OLD ? "Old" : "New",
                                 side->input, side->run_count, side->run_count == 1 ? "" : "s",
                                 side->sum->processes[0].command);
        char *safe = text_safe(line),
             *fitted = text_fit(safe, options->width ? options->width : SIZE_MAX);
        fprintf(out, "%s\n", fitted);
        free(fitted);
        free(safe);
        free(line);
    }
    char *overview = comparison_overview(comparison);
    fputs(style_code(options, STYLE_BOLD), out);
    text_paragraph(out, options, overview);
    fprintf(out, "%s\n", style_code(options, STYLE_PLAIN));
    free(overview);
}

static void write_change(struct json *json, const struct change *change)
{
    json_number(json, "old_value", change->values[OLD]);
    json_number(json, "new_value", change->values[NEW]);
    json_signed(json, "change", difference(change->values));
    json_number(json, "noise", change->noise);
}

static void write_side(struct json *json, const struct side *side, const char *key)
{
    json_object(json, key);
    json_string(json, "input", side->input);
    json_number(json, "runs", side->run_count);
    summary_json(side->sum, json);
    json_object_end(json);
}

static void write_json(const struct comparison *comparison, const struct table *table, FILE *out)
{
    static const char *const units[] = {[UNIT_COUNT] = "count",
                                        [UNIT_NANOSECONDS] = "ns",
                                        [UNIT_TICKS] = "ticks",
                                        [UNIT_BYTES] = "bytes"};
    const struct side *after = &comparison->sides[NEW];
    double limit = comparison->options->fail_above;
    struct json *json = json_begin(out);
    char **cautions = comparison_cautions(comparison);

    json_string(json, "metric", metric_name(after->sum, after->metric));
    json_string(json, "unit", units[metric_unit(after->sum, after->metric)]);
    for (int i = 0; i < SIDES; i++)
        write_side(json, &comparison->sides[i], side_names[i]);
    json_object(json, "whole");
    write_change(json, &comparison->whole.self);
    json_boolean(json, "exceeds", comparison->whole.exceeds);
    json_object_end(json);
    if (limit < 0)
        json_null(json, "fail_above");
    else
        json_real(json, "fail_above", limit);
    json_boolean(json, "exceeded", comparison->exceeded);
    json_array(json, "warnings");
    for (char **caution = cautions; *caution; caution++)
        json_string(json, NULL, *caution);
    json_array_end(json);
    table_write_json(table, comparison->options, json);
    json_end(json);
    summary_warnings_free(cautions);
}

static enum status print_table(const struct comparison *comparison, const struct table *table,
                               FILE *out)
{
    const struct options *options = comparison->options;

    if (!table_check(table, options))
        return STATUS_USAGE;
    if (options->format == FORMAT_JSON) {
        write_json(comparison, table, out);
        return STATUS_DONE;
    }
    if (options->format == FORMAT_TEXT)
        print_heading(comparison, out);
    return table_print(table, options, out);
}

enum status comparison_print(const struct comparison *comparison, FILE *out)
{
    const struct side *before = &comparison->sides[OLD], *after = &comparison->sides[NEW];
    enum unit unit = metric_unit(after->sum, after->metric);
    bool both_allocate = before->sum->alloc_kind_count && after->sum->alloc_kind_count;
    const struct change *whole = &comparison->whole.self;
    unsigned extra = COLUMN_EXTRA, optional = COLUMN_OPTIONAL;
    unsigned noise = whole->noise == NOT_MEASURED || whole->exact ? extra : optional;
    unsigned calls = after->metric == METRIC_CALLS ? extra : optional;
    unsigned blocks = both_allocate && after->metric != METRIC_ALLOC_COUNT ? optional : extra;
    unsigned bytes = both_allocate && after->metric != METRIC_ALLOC_BYTES ? optional : extra;
    const enum quantity self = QUANTITY_SELF, total = QUANTITY_TOTAL;
    const struct column columns[] = {
        {"old_self", "old-self", COLUMN_NUMBER, unit, 0, TAG(self, OLD)},
        {"new_self", "new-self", COLUMN_NUMBER, unit, 0, TAG(self, NEW)},
        {"self_change", "change", COLUMN_CHANGE, unit, 0, TAG(self, CHANGE)},
        {"self_relative", "change%", COLUMN_SHARE_CHANGE, unit, 0, TAG(self, RELATIVE)},
        {"self_noise", "noise", COLUMN_NUMBER, unit, noise, TAG(self, NOISE)},
        {"within_noise", "in-noise", COLUMN_BOOLEAN, unit, extra, TAG(self, IS_NOISE)},
        {"old_total", "old-total", COLUMN_NUMBER, unit, extra, TAG(total, OLD)},
        {"new_total", "new-total", COLUMN_NUMBER, unit, extra, TAG(total, NEW)},
        {"total_change", "total-change", COLUMN_CHANGE, unit, extra, TAG(total, CHANGE)},
        {"total_noise", "total-noise", COLUMN_NUMBER, unit, extra, TAG(total, NOISE)},
        {"old_calls", "old-calls", COLUMN_NUMBER, UNIT_COUNT, extra, TAG(QUANTITY_CALLS, OLD)},
        {"new_calls", "new-calls", COLUMN_NUMBER, UNIT_COUNT, extra, TAG(QUANTITY_CALLS, NEW)},
        {"calls_change", "+/-calls", COLUMN_CHANGE, UNIT_COUNT, calls, TAG(QUANTITY_CALLS, CHANGE)},
        {"old_alloc_count", "old-blocks", COLUMN_NUMBER, UNIT_COUNT, extra,
         TAG(QUANTITY_ALLOC_COUNT, OLD)},
        {"new_alloc_count", "new-blocks", COLUMN_NUMBER, UNIT_COUNT, extra,
         TAG(QUANTITY_ALLOC_COUNT, NEW)},
        {"alloc_count_change", "+/-blocks", COLUMN_CHANGE, UNIT_COUNT, blocks,
         TAG(QUANTITY_ALLOC_COUNT, CHANGE)},
        {"old_alloc_bytes", "old-bytes", COLUMN_NUMBER, UNIT_BYTES, extra,
         TAG(QUANTITY_ALLOC_BYTES, OLD)},
        {"new_alloc_bytes", "new-bytes", COLUMN_NUMBER, UNIT_BYTES, extra,
         TAG(QUANTITY_ALLOC_BYTES, NEW)},
        {"alloc_bytes_change", "+/-bytes", COLUMN_CHANGE, UNIT_BYTES, bytes,
         TAG(QUANTITY_ALLOC_BYTES, CHANGE)},
        {"status", "status", COLUMN_TEXT, unit, 0, STATUS},
        {"exceeds", "exceeds", COLUMN_BOOLEAN, unit, extra, EXCEEDS},
        {"name", "function", COLUMN_TEXT, unit, 0, NAME},
        {"module", "module", COLUMN_TEXT, unit, extra, MODULE},
        {"file", "file", COLUMN_TEXT, unit, extra, SOURCE_FILE},
    };
    struct listing listing = list_rows(comparison);
    const struct table table = {.name = "functions",
                                .columns = columns,
                                .column_count = LENGTH(columns),
                                .row_count = listing.count,
                                .cell = row_cell,
                                .data = &listing,
                                .text_limit = ROWS_SHOWN};
    enum status status = print_table(comparison, &table, out);

    free(listing.rows);
    return status;
}
