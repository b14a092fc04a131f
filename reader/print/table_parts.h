/* What table.c hands to the writers of each format. */
#ifndef READER_PRINT_TABLE_PARTS_H
#define READER_PRINT_TABLE_PARTS_H

#include "print/table.h"

struct selection {
    const struct table *table;
    const struct column **columns;
    size_t column_count;
    uint32_t *rows;
    uint32_t row_count;
};

static inline struct cell cell_at(const struct selection *selection, uint32_t row, size_t column)
{
    const struct table *table = selection->table;

    return table->cell(table->data, selection->rows[row], selection->columns[column]);
}

void write_text(struct selection *selection, const struct options *options, FILE *out);
void explain_empty(const struct table *table, const struct options *options, FILE *out);
void write_csv(const struct selection *selection, FILE *out);
void write_json(const struct selection *selection, struct json *json);

#endif
