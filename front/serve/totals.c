#include "serve/totals.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

#define MOST_STATISTICS 1000

/* What one process has given each figure so far. */
struct given {
    int64_t values[MOST_STATISTICS];
};

void totals_clear_levels(struct totals *totals)
{
    for (uint32_t i = 0; i < totals->figures.count; i++)
        if (!totals->figures.items[i].only_rises)
            totals->figures.items[i].value = 0;
}

/* NO_ID if there are too many. */
static uint32_t id_of(struct totals *totals, const struct figure *figure)
{
    char *key = format_text("%d %u %s", figure->meaning != NULL, figure->type, figure->name);
    uint32_t id = lookup_find(&totals->by_name, key, strlen(key));

    if (id == NO_ID && totals->figures.count < MOST_STATISTICS) {
        struct figure total = *figure;
        total.name = copy_text(figure->name);
        total.value = 0;
        id = lookup_add(&totals->by_name, key, strlen(key), totals->figures.count);
        APPEND(totals->figures.items, totals->figures.count, total);
    }
    free(key);
    return id;
}

void totals_add(struct totals *totals, struct followed *process, const struct profile *whole,
                bool was_reset)
{
    struct figures figures = figures_of(whole, process->target.pid);
    struct given *given = process->data =
        process->data ? process->data : allocate(1, sizeof *given);

    for (uint32_t i = 0; i < figures.count; i++) {
        const struct figure *figure = &figures.items[i];
        uint32_t id = id_of(totals, figure);
        if (id == NO_ID)
            continue;
        int64_t *total = &totals->figures.items[id].value;
        if (!figure->only_rises) {
            *total = plus_signed(*total, process->last.live ? figure->value : 0);
            continue;
        }
        if (was_reset && figure->is_cleared_by_reset)
            given->values[id] = 0;
        if (figure->value > given->values[id])
            *total = plus_signed(*total, plus_signed(figure->value, -given->values[id]));
        given->values[id] = (int64_t)changed(0, figure->value);
    }
    free(figures.items);
}

void totals_free(struct totals *totals)
{
    for (uint32_t i = 0; i < totals->figures.count; i++)
        free((char *)totals->figures.items[i].name);
    free(totals->figures.items);
    lookup_clear(&totals->by_name);
}
