/* The tables that the page takes from the text's views. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "html/page.h"
#include "print/table_parts.h"

#define MOST_FUNCTION_ROWS 2000

struct capture {
    const struct page *page;
    const struct page_sheet *sheet;
};

static const char *unit_of(const struct column *column)
{
    switch (column->type) {
    case COLUMN_TEXT:
    case COLUMN_BOOLEAN:
        return column->flags & COLUMN_PATH ? "path" : "text";
    case COLUMN_ID:
        return "id";
    case COLUMN_NUMBER:
    case COLUMN_CHANGE:
    case COLUMN_SIGNED:
        return page_unit_name(column->unit);
    case COLUMN_RATIO:
        return "count";
    default:
        return "percent";
    }
}

static void write_columns(const struct page *page, const struct selection *selection)
{
    json_array(page->json, "columns");
    for (size_t i = 0; i < selection->column_count; i++) {
        const struct column *column = selection->columns[i];
        json_object(page->json, NULL);
        page_text(page, "key", column->key);
        page_text(page, "label", column->title);
        json_string(page->json, "unit", unit_of(column));
        json_boolean(page->json, "optional",
                     column->flags & (COLUMN_OPTIONAL | COLUMN_SECONDARY | COLUMN_EXTRA));
        json_object_end(page->json);
    }
    json_array_end(page->json);
}

static void write_cell(const struct page *page, const struct column *column, struct cell cell)
{
    if (!cell.known || column->type == COLUMN_BAR) {
        json_null(page->json, NULL);
    } else if (column->type == COLUMN_TEXT) {
        char *text = format_text("%s%s", cell.text, cell.suffix ? cell.suffix : "");
        page_text(page, NULL, text);
        free(text);
    } else if (column->type == COLUMN_BOOLEAN) {
        json_string(page->json, NULL, cell.number ? "yes" : NULL);
    } else if (column->type == COLUMN_SHARE || column->type == COLUMN_SHARE_CHANGE) {
        json_real(page->json, NULL, 100 * cell.real);
    } else {
        json_cell(page->json, &(struct column){.type = column->type}, cell);
    }
}

static bool is_sampled(const struct page *page, const struct column *column)
{
    bool is_time = strcmp(column->key, "total_ns") == 0 || strcmp(column->key, "self_ns") == 0;

    return is_time && page->profile->time_basis == TIME_CPU;
}

static void write_row(const struct capture *capture, const struct selection *selection,
                      uint32_t row)
{
    const struct page *page = capture->page;
    const uint32_t *ids = selection->table->ids;
    uint32_t id = ids ? ids[selection->rows[row]] : selection->rows[row];
    enum sheet_rows rows = capture->sheet->rows;

    json_object(page->json, NULL);
    if (rows == ROWS_THREADS || rows == ROWS_PROCESSES) {
        char *key = rows == ROWS_THREADS ? page_thread_key(id) : page_process_key(id);
        json_string(page->json, "group", key);
        free(key);
    } else if (rows == ROWS_SLOW_CALLS) {
        json_number(page->json, "slow", id);
    }
    json_array(page->json, "cells");
    for (size_t i = 0; i < selection->column_count; i++)
        write_cell(page, selection->columns[i], cell_at(selection, row, i));
    json_array_end(page->json);
    json_array(page->json, "estimates");
    for (size_t i = 0; i < selection->column_count; i++)
        if (cell_at(selection, row, i).mark == '~' || is_sampled(page, selection->columns[i]))
            json_number(page->json, NULL, i);
    json_array_end(page->json);
    json_object_end(page->json);
}

static void take_table(void *data, const struct selection *selection)
{
    struct capture *capture = data;
    const struct page *page = capture->page;

    if (strcmp(selection->table->name, capture->sheet->table) != 0)
        return;
    json_object(page->json, NULL);
    json_string(page->json, "title", capture->sheet->title);
    json_number(page->json, "rowCount", selection->table->row_count);
    write_columns(page, selection);
    json_array(page->json, "rows");
    for (uint32_t row = 0; row < selection->row_count; row++)
        write_row(capture, selection, row);
    json_array_end(page->json);
    json_object_end(page->json);
}

void page_write_sheet(const struct page *page, const struct page_sheet *sheet)
{
    struct capture capture = {page, sheet};
    struct options options = options_default();
    char *prose = NULL; /* the view's heading and notes, which the page has in its own way */
    size_t size;
    FILE *out = sheet->view ? open_memstream(&prose, &size) : NULL;

    if (!out)
        return;
    options.format = FORMAT_TEXT;
    options.limit = sheet->rows == ROWS_FUNCTIONS ? MOST_FUNCTION_ROWS : 0;
    options.through = page->options->through;
    options.columns = sheet->columns;
    options.full_names = page->options->full_names;
    options.raw = page->options->raw;
    options.take_table = take_table;
    options.table_taker = &capture;
    sheet->view(page->profile, &options, out);
    fclose(out);
    free(prose);
}
