/* A table for programs: CSV and JSON. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "print/table_parts.h"

/* A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. */
static void write_csv_text(FILE *out, const char *text)
{
    char *safe = text_safe(text);
    char first = safe[strspn(safe, " ")];
    bool is_formula = first && strchr("=+-@", first);
    bool is_quoted = is_formula || strpbrk(safe, "\",; ");

    if (is_quoted)
        fputs(is_formula ? "\"'" : "\"", out);
    for (const char *at = safe; *at; at++) {
        if (*at == '"')
            fputc_unlocked('"', out);
        fputc_unlocked(*at, out);
    }
    if (is_quoted)
        fputc('"', out);
    free(safe);
}

static void write_csv_cell(FILE *out, enum column_type type, struct cell cell)
{
    switch (type) {
    case COLUMN_TEXT:
        write_csv_text(out, cell.text);
        break;
    case COLUMN_NUMBER:
    case COLUMN_ID:
        fprintf(out, "%" PRIu64, cell.number);
        break;
    case COLUMN_CHANGE:
    case COLUMN_SIGNED:
        fprintf(out, "%" PRId64, cell.change);
        break;
    case COLUMN_BOOLEAN:
        fputs(cell.number ? "true" : "false", out);
        break;
    default:
        if (isfinite(cell.real))
            fprintf(out, "%.9g", cell.real);
    }
}

void write_csv(const struct selection *selection, FILE *out)
{
    for (size_t column = 0; column < selection->column_count; column++) {
        if (column)
            fputc(',', out);
        write_csv_text(out, selection->columns[column]->key);
    }
    fputc('\n', out);
    for (uint32_t row = 0; row < selection->row_count; row++) {
        for (size_t column = 0; column < selection->column_count; column++) {
            struct cell cell = cell_at(selection, row, column);
            if (column)
                fputc_unlocked(',', out);
            if (cell.known)
                write_csv_cell(out, selection->columns[column]->type, cell);
        }
        fputc_unlocked('\n', out);
    }
}

void json_cell(struct json *json, const struct column *column, struct cell cell)
{
    if (!cell.known) {
        json_null(json, column->key);
        return;
    }
    switch (column->type) {
    case COLUMN_TEXT:
        json_string(json, column->key, cell.text);
        break;
    case COLUMN_NUMBER:
    case COLUMN_ID:
        json_number(json, column->key, cell.number);
        break;
    case COLUMN_CHANGE:
    case COLUMN_SIGNED:
        json_signed(json, column->key, cell.change);
        break;
    case COLUMN_BOOLEAN:
        json_boolean(json, column->key, cell.number != 0);
        break;
    default:
        json_real(json, column->key, cell.real);
    }
}

void write_json(const struct selection *selection, struct json *json)
{
    json_array(json, selection->table->name);
    for (uint32_t row = 0; row < selection->row_count; row++) {
        json_object(json, NULL);
        for (size_t column = 0; column < selection->column_count; column++)
            json_cell(json, selection->columns[column], cell_at(selection, row, column));
        json_object_end(json);
    }
    json_array_end(json);
}
