/* Both sides go into one profile, as four metrics on the same paths, for the usual page. */
#include "html/comparison.h"

#include <stdlib.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "html/page.h"
#include "model/build.h"

/* The page's metrics, as in profile.js. The joint profile keeps them in its events' places. */
enum place { PLACE_OLD, PLACE_NEW, PLACE_OLD_CALLS, PLACE_NEW_CALLS, PLACE_COUNT };

/* Finishing renumbers the contexts, so each carries its path's number in a spare metric. */
#define PATH_NUMBER ((enum metric)(METRIC_FIRST_EVENT + PLACE_COUNT))

struct joint {
    const struct html_comparison *comparison;
    struct profile *profile;
    uint32_t *function_of_row;
    struct page_row *function_rows;
    struct page_change *context_changes;
};

static enum metric slot_of(enum place place)
{
    return (enum metric)(METRIC_FIRST_EVENT + place);
}

static uint64_t self_of(const struct page_change *change, enum place place)
{
    return (place < PLACE_OLD_CALLS ? change->self.values : change->calls)[place % SIDES];
}

static void add_functions(const struct joint *joint, const struct html_side *side)
{
    const struct profile *from = side->profile;

    for (uint32_t id = 0; id < from->function_count; id++) {
        const struct function *original = &from->functions[id];
        uint32_t row = side->rows[id];
        if (joint->function_of_row[row] != NO_ID) {
            joint->profile->functions[joint->function_of_row[row]].flags |=
                original->flags & FUNCTION_COUNTED;
            continue;
        }
        /* The row serves as an address, so that only the caller's matching counts. */
        struct function function = {.symbol = original->symbol ? original->symbol : original->name,
                                    .file = original->file,
                                    .line = original->line,
                                    .module = NO_ID,
                                    .address = (uint64_t)row + 1,
                                    .flags = original->flags};
        if (original->module != NO_ID)
            function.module = profile_add_module(joint->profile, &from->modules[original->module]);
        joint->function_of_row[row] = profile_add_function(joint->profile, &function);
        joint->function_rows[joint->function_of_row[row]] = joint->comparison->rows[row];
    }
}

/* Each figure leaves out its own slowest runs, so a total can exceed the sum of its parts. A frame
 * must be as wide as its total, so it is charged with all that its children leave. */
static void charge_widths(const struct joint *joint, const uint32_t *contexts, enum place side)
{
    const struct html_comparison *comparison = joint->comparison;
    uint64_t *below = allocate(comparison->path_count, sizeof *below);

    for (uint32_t id = comparison->path_count; id--;) {
        const struct html_path *path = &comparison->paths[id];
        uint64_t total = path->change.total.values[side];
        profile_charge(joint->profile, slot_of(side), contexts[id], minus(total, below[id]));
        if (path->parent != NO_ID)
            below[path->parent] = plus(below[path->parent], total);
    }
    free(below);
}

static void add_paths(const struct joint *joint)
{
    const struct html_comparison *comparison = joint->comparison;
    uint32_t *contexts = allocate(comparison->path_count, sizeof *contexts);

    for (enum place place = 0; place < PLACE_COUNT; place++)
        profile_record(joint->profile, slot_of(place));
    for (uint32_t id = 0; id < comparison->path_count; id++) {
        const struct html_path *path = &comparison->paths[id];
        contexts[id] = profile_context(joint->profile, 0,
                                       path->parent == NO_ID ? NO_ID : contexts[path->parent],
                                       joint->function_of_row[path->row]);
        joint->profile->contexts[contexts[id]].flags = path->flags;
        profile_charge(joint->profile, PATH_NUMBER, contexts[id], id);
        for (enum place place = PLACE_OLD_CALLS; place < PLACE_COUNT; place++)
            profile_charge(joint->profile, slot_of(place), contexts[id],
                           self_of(&path->change, place));
    }
    charge_widths(joint, contexts, PLACE_OLD);
    charge_widths(joint, contexts, PLACE_NEW);
    free(contexts);
}

/* Replaces the sums that finishing made with the figures that the text prints. */
static void set_function_values(const struct joint *joint, enum place place)
{
    struct metric_values *values = &joint->profile->metrics[slot_of(place)];

    values->sum = self_of(&joint->comparison->whole, place);
    for (uint32_t id = 0; id < joint->profile->function_count; id++) {
        values->function_self[id] = self_of(&joint->function_rows[id].change, place);
        if (place < PLACE_OLD_CALLS)
            values->function_total[id] = joint->function_rows[id].change.total.values[place];
    }
}

static struct joint join(const struct html_comparison *comparison)
{
    struct joint joint = {comparison, profile_new(),
                          allocate(comparison->row_count, sizeof *joint.function_of_row),
                          allocate(comparison->row_count, sizeof *joint.function_rows),
                          allocate(comparison->path_count, sizeof *joint.context_changes)};

    for (uint32_t row = 0; row < comparison->row_count; row++)
        joint.function_of_row[row] = NO_ID;
    add_functions(&joint, &comparison->sides[NEW]); /* first, so that files and lines are today's */
    add_functions(&joint, &comparison->sides[OLD]);
    add_paths(&joint);
    profile_finish(joint.profile);
    for (enum place place = 0; place < PLACE_COUNT; place++)
        set_function_values(&joint, place);
    for (uint32_t id = 0; id < joint.profile->context_count; id++)
        joint.context_changes[id] =
            comparison->paths[context_self(joint.profile, PATH_NUMBER, id)].change;
    return joint;
}

/* An edge that no path has is added, with no figures. */
static struct edge *joint_edge(struct edges *edges, struct lookup *ids, const uint32_t ends[2])
{
    uint32_t id = lookup_add(ids, ends, 2 * sizeof *ends, edges->count);

    if (id == edges->count) {
        uint64_t *values = allocate(2 * (size_t)PLACE_COUNT, sizeof *values);
        APPEND(edges->items, edges->count,
               (struct edge){ends[0], ends[1], .self = values, .total = values + PLACE_COUNT});
    }
    return &edges->items[id];
}

static void count_edges(const struct joint *joint, struct edges *edges, struct lookup *ids,
                        enum place place)
{
    const struct html_side *side = &joint->comparison->sides[place % SIDES];
    struct edges own =
        edges_collect(side->profile, &(enum metric){METRIC_CALLS}, 1, EDGE_OUTERMOST_EDGE);

    for (const struct edge *from = own.items; from < own.items + own.count; from++) {
        const uint32_t ends[] = {mapped(joint->function_of_row, mapped(side->rows, from->caller)),
                                 joint->function_of_row[side->rows[from->callee]]};
        struct edge *edge = joint_edge(edges, ids, ends);
        edge->self[place] = plus(edge->self[place], *from->self);
        edge->flags |= from->flags & CONTEXT_CALLS_ESTIMATED;
    }
    for (struct edge *edge = edges->items; edge < edges->items + edges->count; edge++)
        edge->self[place] = (edge->self[place] + side->runs / 2) / side->runs;
    edges_free(&own);
}

/* A path's calls may be an estimate where its edge's are exact, so each side's own edges count. */
static struct edges joint_edges(const struct joint *joint, const struct metric_list *metrics)
{
    struct edges edges =
        edges_collect(joint->profile, metrics->items, PLACE_COUNT, EDGE_OUTERMOST_EDGE);
    struct lookup ids = {0};

    for (uint32_t id = 0; id < edges.count; id++) {
        struct edge *edge = &edges.items[id];
        const uint32_t ends[] = {edge->caller, edge->callee};
        lookup_add(&ids, ends, sizeof ends, id);
        edge->self[PLACE_OLD_CALLS] = edge->self[PLACE_NEW_CALLS] = edge->flags = 0;
    }
    count_edges(joint, &edges, &ids, PLACE_OLD_CALLS);
    count_edges(joint, &edges, &ids, PLACE_NEW_CALLS);
    lookup_clear(&ids);
    return edges;
}

static void choose_series(struct page *page, const struct html_comparison *comparison)
{
    static const char *const keys[] = {"old", "new", "old_calls", "new_calls"};
    static const char *const labels[] = {"Old", "New", "Old calls", "New calls"};

    page->metrics = (struct metric_list){.count = PLACE_COUNT, .chosen = PLACE_NEW};
    for (enum place place = 0; place < PLACE_COUNT; place++) {
        const struct html_side *side = &comparison->sides[place % SIDES];
        page->metrics.items[place] = slot_of(place);
        page->series[place] =
            series_of(side->profile, place < PLACE_OLD_CALLS ? side->metric : METRIC_CALLS);
        page->series[place].key = keys[place];
        page->series[place].label = labels[place];
    }
}

static void write_facts(const struct page *page, const struct html_comparison *comparison)
{
    const struct html_side *before = &comparison->sides[OLD], *after = &comparison->sides[NEW];
    char *runs = format_text("trimmed means of %u and %u runs", before->runs, after->runs);

    json_array(page->json, "facts");
    if (!profile_is_complete(before->profile))
        page_fact(page, true, "old is unfinished");
    if (!profile_is_complete(after->profile))
        page_fact(page, true, "new is unfinished");
    page_fact_of_choice(page);
    page_fact(page, false, "new minus old");
    page_fact(page, false, before->runs > 1 || after->runs > 1 ? runs : "one run a side");
    if (comparison->whole.self.noise == NOT_MEASURED && !comparison->whole.self.exact)
        page_fact(page, false, "noise not known");
    json_array_end(page->json);
    free(runs);
}

static void write_figure(const struct page *page, const struct html_comparison *comparison,
                         enum place place)
{
    const struct html_side *side = &comparison->sides[place];
    char *label = format_text("%s, %s", series_of(side->profile, side->metric).label,
                              page->series[place].key);
    struct series series = page->series[place];

    series.estimated |= series.timed && count_estimated_functions(side->profile);
    page_figure(page, label, comparison->whole.self.values[place], &series);
    free(label);
}

void html_write_comparison(const struct html_comparison *comparison, const struct options *options,
                           FILE *out)
{
    struct joint joint = join(comparison);
    struct page page = {.profile = joint.profile,
                        .options = options,
                        .function_rows = joint.function_rows,
                        .context_changes = joint.context_changes};
    char *title =
        format_text("%s → %s", comparison->sides[OLD].title, comparison->sides[NEW].title);

    choose_series(&page, comparison);
    page.edges = joint_edges(&joint, &page.metrics);
    if (comparison->verdict)
        notes_add(&page.notes, copy_text(comparison->verdict));
    for (char **caution = comparison->cautions; *caution; caution++)
        notes_add(&page.notes, copy_text(*caution));
    page_begin(&page, title, out);
    json_boolean(page.json, "sumIsNoise", change_is_noise(&comparison->whole.self));
    json_number(page.json, "sumNoise", page_noise(&comparison->whole.self));
    write_facts(&page, comparison);
    json_array(page.json, "figures");
    write_figure(&page, comparison, PLACE_OLD);
    write_figure(&page, comparison, PLACE_NEW);
    json_array_end(page.json);
    page_end(&page);

    free(title);
    free(joint.function_of_row);
    free(joint.function_rows);
    free(joint.context_changes);
    profile_free(joint.profile);
}
