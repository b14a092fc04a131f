/* Compares call paths as well as functions, for the page's graph. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "html/comparison.h"
#include "print/summary.h"
#include "views/diff/comparison.h"

/* Returns the path that adds `key` to `parent`, which it makes if need be. */
static uint32_t follow(struct path_tree *tree, uint32_t parent, uint32_t key, uint32_t flags)
{
    const uint32_t step[] = {parent, key};
    uint32_t id = lookup_add(&tree->ids, step, sizeof step, tree->count);

    if (id == tree->count)
        APPEND(tree->items, tree->count, (struct path){parent, key, 0});
    tree->items[id].flags |= flags;
    return id;
}

static void path_tree_free(struct path_tree *tree)
{
    lookup_clear(&tree->ids);
    free(tree->items);
}

static void read_context(const struct profile *profile, enum metric metric, uint32_t id,
                         uint64_t values[QUANTITIES])
{
    values[QUANTITY_SELF] = context_self(profile, metric, id);
    values[QUANTITY_TOTAL] = context_total(profile, metric, id);
    values[QUANTITY_CALLS] = context_self(profile, METRIC_CALLS, id);
    if (metric == METRIC_TIME)
        values[QUANTITY_HOOK_COST] =
            minus(context_self(profile, METRIC_RAW_TIME, id), values[QUANTITY_SELF]);
}

void comparison_read_paths(struct comparison *comparison, struct side *side,
                           const struct profile *profile, enum metric metric)
{
    uint32_t *identities = allocate(profile->function_count, sizeof *identities);
    uint32_t *paths = allocate(profile->context_count, sizeof *paths);

    for (uint32_t id = 0; id < profile->function_count; id++)
        identities[id] = comparison_identify(comparison, profile, id);
    for (uint32_t id = 0; id < profile->context_count; id++) {
        const struct context *context = &profile->contexts[id];
        paths[id] =
            follow(&comparison->paths, context->parent == NO_ID ? NO_ID : paths[context->parent],
                   identities[context->function], context->flags);
        struct reading reading = {paths[id], side->file_count, {0}};
        read_context(profile, metric, id, reading.values);
        APPEND(side->path_readings, side->path_reading_count, reading);
    }
    free(identities);
    free(paths);
}

/* Paths of identities become paths of rows. Returns each one's place among those. */
static uint32_t *match_paths(const struct comparison *comparison, struct path_tree *matched)
{
    const struct path_tree *paths = &comparison->paths;
    uint32_t *places = allocate(paths->count, sizeof *places);

    for (uint32_t id = 0; id < paths->count; id++) {
        const struct path *path = &paths->items[id];
        places[id] = follow(matched, path->parent == NO_ID ? NO_ID : places[path->parent],
                            comparison->row_of_identity[path->key], path->flags);
    }
    return places;
}

static struct page_change page_change_of(const struct row *row)
{
    return (struct page_change){
        row->self,
        row->total,
        {row->counts[QUANTITY_CALLS][OLD], row->counts[QUANTITY_CALLS][NEW]}};
}

static struct html_path *measure_paths(const struct comparison *comparison, uint32_t *count)
{
    struct path_tree matched = {0};
    uint32_t *places = match_paths(comparison, &matched);
    struct row *rows = allocate(matched.count, sizeof *rows);
    struct html_path *paths = allocate(matched.count, sizeof *paths);
    const struct side *sides = comparison->sides;

    comparison_measure_rows(
        comparison,
        &(struct row_set){{sides[OLD].path_readings, sides[NEW].path_readings},
                          {sides[OLD].path_reading_count, sides[NEW].path_reading_count},
                          places,
                          rows,
                          matched.count});
    for (uint32_t id = 0; id < matched.count; id++) {
        const struct path *path = &matched.items[id];
        paths[id] =
            (struct html_path){path->parent, path->key, path->flags, page_change_of(&rows[id])};
    }
    *count = matched.count;
    path_tree_free(&matched);
    free(places);
    free(rows);
    return paths;
}

static struct html_side page_side(const struct side *side)
{
    return (struct html_side){side->input, side->sum, side->run_count, side->metric, side->rows};
}

static struct page_row *page_rows(const struct comparison *comparison)
{
    struct page_row *rows = allocate(comparison->row_count, sizeof *rows);
    uint32_t count, *listed = comparison_listed_rows(comparison, &count);

    for (uint32_t id = 0; id < comparison->row_count; id++) {
        const struct row *row = &comparison->rows[id];
        rows[id] = (struct page_row){page_change_of(row), NO_ID,
                                     .stands_out = row_stands_out(comparison, row)};
        for (unsigned side = 0; side < SIDES; side++) {
            rows[id].exists[side] = row->functions[side] != NO_ID;
            rows[id].is_measured[side] = row_is_measured(comparison, row, side, QUANTITY_SELF);
            rows[id].is_measured[SIDES + side] =
                row_is_measured(comparison, row, side, QUANTITY_CALLS);
        }
    }
    for (uint32_t rank = 0; rank < count; rank++)
        rows[listed[rank]].rank = rank;
    free(listed);
    return rows;
}

void comparison_write_page(const struct comparison *comparison, const char *verdict, FILE *out)
{
    struct page_row *rows = page_rows(comparison);
    struct html_comparison page = {
        .sides = {page_side(&comparison->sides[OLD]), page_side(&comparison->sides[NEW])},
        .whole = page_change_of(&comparison->whole),
        .rows = rows,
        .row_count = comparison->row_count,
        .verdict = verdict,
        .cautions = comparison_cautions(comparison)};
    struct html_path *paths = measure_paths(comparison, &page.path_count);

    page.paths = paths;
    html_write_comparison(&page, comparison->options, out);
    summary_warnings_free(page.cautions);
    free(rows);
    free(paths);
}

void comparison_free_paths(struct comparison *comparison)
{
    path_tree_free(&comparison->paths);
    for (int side = 0; side < SIDES; side++)
        free(comparison->sides[side].path_readings);
}
