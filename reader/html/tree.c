/* The call paths that a page holds: the largest, with one stand-in under each for the rest. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "html/page.h"
#include "print/text.h"

/* A path of the page. A stand-in takes what is pruned from below its context; the one with no
 * context also takes what the profile has outside its tree. */
struct node {
    uint32_t parent; /* a node, or NO_ID */
    uint32_t context;
    bool stand_in;
};

struct selection {
    const struct page *page;
    const struct profile *profile;
    const struct part *part;
    struct node *nodes;
    uint64_t *shown_below; /* by node plus one, then by metric: the totals of its kept children */
    uint32_t node_count, kept_count;
    double largest_pruned; /* a share */
    bool too_deep;
};

/* Never more than the parent's, so that any threshold leaves a tree. */
static double importance(const struct selection *selection, uint32_t id)
{
    const struct metric_list *metrics = &selection->page->metrics;
    double most = 0;

    for (uint32_t i = 0; i < metrics->count; i++)
        most = fmax(most, share_of(context_total(selection->profile, metrics->items[i], id),
                                   selection->part->sums[i]));
    return most;
}

/* The greatest importance that there is no room for; negative if all paths fit. */
static double find_threshold(const struct selection *selection, uint32_t most, uint32_t depth_limit)
{
    const struct context *contexts = selection->profile->contexts;
    const struct part *part = selection->part;
    double *shares = allocate(part->context_count, sizeof *shares);
    size_t count = 0;

    for (uint32_t i = 0; i < part->top_count; i++)
        for (uint32_t id = part->tops[i]; id < contexts[part->tops[i]].end; id++)
            if (contexts[id].depth < depth_limit &&
                page_place(selection->page, contexts[id].function) >= 0)
                shares[count++] = importance(selection, id);
    double threshold = page_threshold(shares, count, most);
    free(shares);
    return threshold;
}

/* `node` may be NO_ID, for the top. */
static uint64_t *shown_below(const struct selection *selection, uint32_t node)
{
    return &selection->shown_below[(size_t)(uint32_t)(node + 1) * selection->page->metrics.count];
}

static uint64_t value_of(const struct selection *selection, const struct node *node, uint32_t place)
{
    const struct profile *profile = selection->profile;
    enum metric metric = selection->page->metrics.items[place];

    if (!node->stand_in)
        return context_self(profile, metric, node->context);
    uint64_t below = node->context == NO_ID ? selection->part->sums[place]
                                            : minus(context_total(profile, metric, node->context),
                                                    context_self(profile, metric, node->context));
    return minus(below, shown_below(selection, node->parent)[place]);
}

static void add_stand_in(struct selection *selection, uint32_t parent, uint32_t context)
{
    struct node node = {parent, context, true};

    for (uint32_t place = 0; place < selection->page->metrics.count; place++) {
        if (value_of(selection, &node, place)) {
            APPEND(selection->nodes, selection->node_count, node);
            return;
        }
    }
}

static void add_stand_ins(struct selection *selection)
{
    const struct metric_list *metrics = &selection->page->metrics;
    uint32_t count = selection->kept_count = selection->node_count;

    selection->shown_below = allocate(((size_t)count + 1) * metrics->count, sizeof(uint64_t));
    for (uint32_t id = 0; id < count; id++) {
        const struct node *node = &selection->nodes[id];
        uint64_t *shown = shown_below(selection, node->parent);
        for (uint32_t i = 0; i < metrics->count; i++)
            shown[i] =
                plus(shown[i], context_total(selection->profile, metrics->items[i], node->context));
    }
    for (uint32_t id = 0; id < count; id++)
        add_stand_in(selection, id, selection->nodes[id].context);
    /* A comparison's whole exceeds its parts just by leaving out other runs than they do. */
    if (!selection->page->context_changes || !count || selection->largest_pruned > 0)
        add_stand_in(selection, NO_ID, NO_ID);
}

static void select_below(struct selection *selection, uint32_t top, double threshold,
                         uint32_t depth_limit)
{
    const struct context *contexts = selection->profile->contexts;
    uint32_t last = NO_ID;

    for (uint32_t id = top; id < contexts[top].end;) {
        double share = importance(selection, id);
        if (contexts[id].depth >= depth_limit) {
            selection->too_deep = true;
            id = contexts[id].end;
        } else if (share <= threshold || share < selection->page->options->min_share ||
                   page_place(selection->page, contexts[id].function) < 0) {
            selection->largest_pruned = fmax(selection->largest_pruned, share);
            id = contexts[id].end;
        } else {
            while (last != NO_ID && selection->nodes[last].context != contexts[id].parent)
                last = selection->nodes[last].parent;
            APPEND(selection->nodes, selection->node_count, (struct node){last, id++, false});
            last = selection->node_count - 1;
        }
    }
}

static void select_paths(struct selection *selection, uint32_t most)
{
    uint32_t depth_limit = export_depth_limit(selection->page->options);
    double threshold = find_threshold(selection, most, depth_limit);

    for (uint32_t i = 0; i < selection->part->top_count; i++)
        select_below(selection, selection->part->tops[i], threshold, depth_limit);
    add_stand_ins(selection);
}

static void note_pruning(struct page *page, const struct selection *selection)
{
    if (selection->kept_count == page->profile->context_count)
        return;
    char *small = format_text(" Paths with %.2g%% of the total or less are left out.",
                              100 * selection->largest_pruned);
    char *deep = format_text(" Paths are cut at a depth of %u (--depth).",
                             export_depth_limit(page->options));
    notes_add(&page->notes,
              format_text("The graph is pruned to %s of %s call paths.%s%s Hatched frames stand "
                          "for the rest, which each function's figures still count.",
                          human(selection->kept_count, UNIT_COUNT).text,
                          human(page->profile->context_count, UNIT_COUNT).text,
                          selection->largest_pruned > 0 ? small : "",
                          selection->too_deep ? deep : ""));
    free(small);
    free(deep);
}

static int64_t parent_of(const struct selection *selection, const struct node *node)
{
    (void)selection;
    return node->parent == NO_ID ? -1 : (int64_t)node->parent;
}

static int64_t function_of(const struct selection *selection, const struct node *node)
{
    return node->stand_in
               ? -1
               : page_place(selection->page, selection->profile->contexts[node->context].function);
}

static int64_t flags_of(const struct selection *selection, const struct node *node)
{
    if (node->context == NO_ID)
        return 0;
    const struct context *context = &selection->profile->contexts[node->context];
    int64_t flags = context->flags & CONTEXT_ESTIMATED ? PAGE_ESTIMATED : 0;
    if (node->stand_in)
        return flags;
    if (context->flags & CONTEXT_CUT)
        flags |= PAGE_TRUNCATED;
    if (context->flags & CONTEXT_CALLS_ESTIMATED)
        flags |= PAGE_CALLS_ESTIMATED;
    if (selection->profile->functions[context->function].flags & FUNCTION_UNINSTRUMENTED)
        flags |= PAGE_SAMPLED;
    if (selection->page->context_changes)
        flags |= page_row_flags(&selection->page->function_rows[context->function],
                                &selection->page->context_changes[node->context]);
    return flags;
}

static void write_column(const struct selection *selection, const char *key,
                         int64_t (*field)(const struct selection *, const struct node *))
{
    struct json *json = selection->page->json;

    json_array(json, key);
    for (uint32_t id = 0; id < selection->node_count; id++)
        json_signed(json, NULL, field(selection, &selection->nodes[id]));
    json_array_end(json);
}

static uint64_t typical_self_of(const struct selection *selection, const struct node *node,
                                uint32_t side)
{
    return node->stand_in ? value_of(selection, node, side)
                          : selection->page->context_changes[node->context].self.values[side];
}

static uint64_t noise_of(const struct selection *selection, const struct node *node,
                         uint32_t of_total)
{
    if (node->stand_in)
        return NOT_MEASURED;
    const struct page_change *change = &selection->page->context_changes[node->context];
    return page_noise(of_total ? &change->total : &change->self);
}

static void write_columns(const struct selection *selection, const char *key, uint32_t count,
                          uint64_t (*field)(const struct selection *, const struct node *,
                                            uint32_t))
{
    struct json *json = selection->page->json;

    json_array(json, key);
    for (uint32_t column = 0; column < count; column++) {
        json_array(json, NULL);
        for (uint32_t id = 0; id < selection->node_count; id++)
            json_number(json, NULL, field(selection, &selection->nodes[id], column));
        json_array_end(json);
    }
    json_array_end(json);
}

static void write_and_free(struct selection *selection)
{
    const struct page *page = selection->page;

    json_object(page->json, "tree");
    write_column(selection, "parent", parent_of);
    write_column(selection, "function", function_of);
    write_column(selection, "flags", flags_of);
    write_columns(selection, "self", page->metrics.count, value_of);
    if (page->context_changes) {
        write_columns(selection, "typicalSelf", SIDES, typical_self_of);
        write_columns(selection, "noise", 2, noise_of);
    }
    json_object_end(page->json);
    free(selection->nodes);
    free(selection->shown_below);
}

void page_write_part_tree(const struct page *page, const struct part *part, uint32_t most)
{
    struct selection selection = {.page = page, .profile = page->split, .part = part};

    select_paths(&selection, most);
    write_and_free(&selection);
}

void page_write_tree(struct page *page)
{
    const struct profile *profile = page->profile;
    struct part all = {.context_count = profile->context_count};
    struct selection selection = {.page = page, .profile = profile, .part = &all};

    for (uint32_t id = 0; id < profile->context_count; id = profile->contexts[id].end)
        APPEND(all.tops, all.top_count, id);
    for (uint32_t i = 0; i < page->metrics.count; i++)
        all.sums[i] = profile->metrics[page->metrics.items[i]].sum;
    select_paths(&selection, PAGE_MOST_PATHS);
    note_pruning(page, &selection);
    write_and_free(&selection);
    free(all.tops);
}
