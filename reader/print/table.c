/* Chooses a table's columns and rows. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "print/summary.h"
#include "print/table_parts.h"

/* So that the heading and the notes stay on a low terminal's screen. */
#define LINES_AROUND_ROWS 14
#define FEWEST_ROWS 10

static bool is_key_without_ns(const char *key, const char *name)
{
    size_t length = strlen(name);

    return strncmp(key, name, length) == 0 && strcmp(key + length, "_ns") == 0;
}

const struct column *table_column(const struct table *table, const char *key)
{
    const struct column *end = table->columns + table->column_count;

    for (const struct column *column = table->columns; column < end; column++)
        if (strcmp(column->key, key) == 0)
            return column;
    if (strcmp(key, "p99.9") == 0)
        key = "p999";
    for (const struct column *column = table->columns; column < end; column++)
        if (is_key_without_ns(column->key, key) || (*key && strcasecmp(column->title, key) == 0))
            return column;
    return NULL;
}

static bool has_column(const struct table *table, const char *key)
{
    char *known = NULL;

    if (table_column(table, key))
        return true;
    for (size_t i = 0; i < table->column_count; i++)
        list_append(&known, ", ", table->columns[i].key);
    complain("no column '%s' in this view; its columns are: %s", key, known);
    free(known);
    return false;
}

/* The names in --columns, from malloc, for strsep; NULL if there are none. */
static char *named_columns(const struct options *options)
{
    const char *list = options->columns;

    return !list || strcmp(list, "all") == 0 ? NULL : copy_text(list);
}

static const char *next_name(char **rest)
{
    const char *name = strsep(rest, ",");

    return name + strspn(name, "+ ");
}

bool table_check(const struct table *table, const struct options *options)
{
    bool good = !options->sort || has_column(table, options->sort);
    char *names = named_columns(options), *rest = names;

    while (good && rest)
        good = has_column(table, next_name(&rest));
    free(names);
    return good;
}

static bool is_named(const struct table *table, const struct options *options,
                     const struct column *column)
{
    char *names = named_columns(options), *rest = names;
    bool found = options->sort && table_column(table, options->sort) == column;

    while (!found && rest)
        found = table_column(table, next_name(&rest)) == column;
    free(names);
    return found;
}

bool column_is_asked_for(const struct table *table, const struct options *options,
                         const struct column *column)
{
    return (options->columns && strcmp(options->columns, "all") == 0) ||
           is_named(table, options, column);
}

static void add_column(struct selection *selection, const struct options *options,
                       const struct column *column)
{
    for (size_t i = 0; i < selection->column_count; i++)
        if (selection->columns[i] == column)
            return;
    if (column && (column->type != COLUMN_BAR || options->format == FORMAT_TEXT))
        selection->columns[selection->column_count++] = column;
}

static void add_usual_columns(struct selection *selection, const struct options *options)
{
    const struct table *table = selection->table;
    unsigned hidden = options->format == FORMAT_TEXT ? COLUMN_EXTRA : COLUMN_TEXT_ONLY;

    for (const struct column *column = table->columns;
         column < table->columns + table->column_count; column++)
        if (!(column->flags & hidden) || column_is_asked_for(table, options, column))
            add_column(selection, options, column);
}

static void choose_columns(struct selection *selection, const struct options *options)
{
    const struct table *table = selection->table;
    char *names = named_columns(options), *rest = names;

    selection->columns = allocate(table->column_count, sizeof *selection->columns);
    if (names && *names != '+') {
        while (rest)
            add_column(selection, options, table_column(table, next_name(&rest)));
    } else {
        add_usual_columns(selection, options);
    }
    free(names);
}

int cell_compare(const struct column *column, struct cell a, struct cell b)
{
    if (!a.known || !b.known)
        return COMPARE(b.known, a.known);
    switch (column->type) {
    case COLUMN_TEXT:
        return strverscmp(a.text, b.text);
    case COLUMN_ID:
        return COMPARE(a.number, b.number);
    case COLUMN_NUMBER:
    case COLUMN_BOOLEAN:
        return COMPARE(b.number, a.number);
    case COLUMN_CHANGE:
    case COLUMN_SIGNED:
        return COMPARE(b.change, a.change);
    default:
        return COMPARE(b.real, a.real);
    }
}

struct row_order {
    const struct table *table;
    const struct column *column;
    bool reverse;
};

static int compare_rows(const void *left, const void *right, void *data)
{
    const struct row_order *order = data;
    const struct table *table = order->table;
    uint32_t row_a = *(const uint32_t *)left, row_b = *(const uint32_t *)right;
    struct cell a = table->cell(table->data, row_a, order->column);
    struct cell b = table->cell(table->data, row_b, order->column);
    int result = cell_compare(order->column, a, b);

    if (order->reverse && a.known && b.known)
        result = -result;
    return result ? result : COMPARE(row_a, row_b);
}

void table_sort(const struct table *table, const struct options *options, uint32_t *rows,
                uint32_t count)
{
    const char *key = options->sort ? options->sort : table->sort;
    struct row_order order = {table, key ? table_column(table, key) : NULL, options->reverse};

    if (order.column && count > 1)
        qsort_r(rows, count, sizeof *rows, compare_rows, &order);
}

static uint64_t default_limit(const struct table *table, const struct options *options)
{
    if (options->format != FORMAT_TEXT)
        return 0;
    if (!options->height)
        return table->text_limit;
    return least(table->text_limit,
                 greatest(minus(options->height, LINES_AROUND_ROWS), FEWEST_ROWS));
}

uint32_t *table_rows(const struct table *table, const struct options *options, uint32_t *count)
{
    uint32_t *rows = allocate(table->row_count, sizeof *rows);
    bool backwards = options->reverse && !table->ordered && !options->sort && !table->sort;
    uint64_t limit = options->limit;

    for (uint32_t row = 0; row < table->row_count; row++)
        rows[row] = backwards ? table->row_count - 1 - row : row;
    if (!table->ordered)
        table_sort(table, options, rows, table->row_count);
    if (limit == OPTION_UNSET)
        limit = default_limit(table, options);
    *count = limit ? (uint32_t)least(limit, table->row_count) : table->row_count;
    return rows;
}

static struct selection select_cells(const struct table *table, const struct options *options)
{
    struct selection selection = {.table = table};

    choose_columns(&selection, options);
    selection.rows = table_rows(table, options, &selection.row_count);
    return selection;
}

static void selection_free(struct selection *selection)
{
    free(selection->columns);
    free(selection->rows);
}

void table_write_json(const struct table *table, const struct options *options, struct json *json)
{
    struct selection selection = select_cells(table, options);

    write_json(&selection, json);
    selection_free(&selection);
}

enum status table_print(const struct table *table, const struct options *options, FILE *out)
{
    if (!table_check(table, options))
        return STATUS_USAGE;
    if (options->format == FORMAT_JSON) {
        struct json *json = json_begin(out);
        if (table->profile)
            summary_json(table->profile, json);
        table_write_json(table, options, json);
        if (table->write_more)
            table->write_more(table->profile, options, json);
        json_end(json);
        return STATUS_DONE;
    }
    struct selection selection = select_cells(table, options);
    if (options->take_table) {
        options->take_table(options->table_taker, &selection);
    } else if (options->format == FORMAT_CSV) {
        write_csv(&selection, out);
    } else {
        if (table->profile)
            summary_heading(table->profile, options, out);
        if (table->print_first)
            table->print_first(table->profile, options, out);
        write_text(&selection, options, out);
        if (table->print_more)
            table->print_more(table->profile, options, out);
    }
    if (table->profile)
        summary_notes(table->profile, options, out);
    selection_free(&selection);
    return STATUS_DONE;
}
