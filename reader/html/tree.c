/* The call paths that a page holds: the largest, with one stand-in under each for the rest. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "html/page.h"
#include "print/text.h"

#define MOST_PATHS 50000

/* A path of the page. A stand-in takes what is pruned from below its context; the one with no
 * context also takes what the profile has outside its tree. */
struct node {
    uint32_t parent; /* a node, or NO_ID */
    uint32_t context;
    bool stand_in;
};

struct selection {
    const struct page *page;
    uint32_t *node_of; /* by context; NO_ID if it is pruned */
    struct node *nodes;
    uint32_t node_count, kept_count;
    double largest_pruned; /* a share */
    bool too_deep;
};

/* Never more than the parent's, so that any threshold leaves a tree. */
static double importance(const struct page *page, uint32_t id)
{
    double most = 0;

    for (uint32_t i = 0; i < page->metrics.count; i++) {
        enum metric metric = page->metrics.items[i];
        double share =
            share_of(context_total(page->profile, metric, id), page->profile->metrics[metric].sum);
        most = share > most ? share : most;
    }
    return most;
}

static int falling(const void *left, const void *right)
{
    return COMPARE(*(const double *)right, *(const double *)left);
}

/* The greatest importance that there is no room for; negative if all paths fit. */
static double find_threshold(const struct page *page, uint32_t depth_limit)
{
    const struct profile *profile = page->profile;
    double *shares = allocate(profile->context_count, sizeof *shares), threshold = -1;
    size_t count = 0;

    for (uint32_t id = 0; id < profile->context_count; id++)
        if (profile->contexts[id].depth < depth_limit)
            shares[count++] = importance(page, id);
    if (count > MOST_PATHS) {
        qsort(shares, count, sizeof *shares, falling);
        threshold = shares[MOST_PATHS];
    }
    free(shares);
    return threshold;
}

static uint64_t stand_in_value(const struct selection *selection, enum metric metric,
                               uint32_t parent)
{
    const struct profile *profile = selection->page->profile;
    bool at_top = parent == NO_ID;
    uint32_t end = at_top ? profile->context_count : profile->contexts[parent].end;
    uint64_t rest = at_top ? profile->metrics[metric].sum
                           : minus(context_total(profile, metric, parent),
                                   context_self(profile, metric, parent));

    for (uint32_t child = at_top ? 0 : parent + 1; child < end;
         child = profile->contexts[child].end)
        if (selection->node_of[child] != NO_ID)
            rest = minus(rest, context_total(profile, metric, child));
    return rest;
}

static void add_stand_in(struct selection *selection, uint32_t parent, uint32_t context)
{
    const struct metric_list *metrics = &selection->page->metrics;

    for (uint32_t i = 0; i < metrics->count; i++) {
        if (stand_in_value(selection, metrics->items[i], context)) {
            APPEND(selection->nodes, selection->node_count, (struct node){parent, context, true});
            return;
        }
    }
}

static void select_paths(struct selection *selection, uint32_t depth_limit)
{
    const struct page *page = selection->page;
    const struct profile *profile = page->profile;
    double threshold = find_threshold(page, depth_limit);

    for (uint32_t id = 0; id < profile->context_count; id++) {
        const struct context *context = &profile->contexts[id];
        uint32_t parent = context->parent == NO_ID ? NO_ID : selection->node_of[context->parent];
        double share = importance(page, id);
        selection->node_of[id] = NO_ID;
        if (context->parent != NO_ID && parent == NO_ID)
            continue;
        if (context->depth >= depth_limit) {
            selection->too_deep = true;
        } else if (share <= threshold || share < page->options->min_share) {
            if (share > selection->largest_pruned)
                selection->largest_pruned = share;
        } else {
            selection->node_of[id] = selection->node_count;
            APPEND(selection->nodes, selection->node_count, (struct node){parent, id, false});
        }
    }
    selection->kept_count = selection->node_count;
    for (uint32_t node = 0; node < selection->kept_count; node++)
        add_stand_in(selection, node, selection->nodes[node].context);
    add_stand_in(selection, NO_ID, NO_ID);
}

static void note_pruning(struct page *page, const struct selection *selection, uint32_t depth_limit)
{
    if (selection->kept_count == page->profile->context_count)
        return;
    char *small = format_text(" Paths with %.2g%% of the total or less are left out.",
                              100 * selection->largest_pruned);
    char *deep = format_text(" Paths are cut at a depth of %u (--depth).", depth_limit);
    notes_add(&page->notes,
              format_text("The graph is pruned to %s of %s call paths.%s%s Hatched frames stand "
                          "for the rest; the tables count everything.",
                          human(selection->kept_count, UNIT_COUNT).text,
                          human(page->profile->context_count, UNIT_COUNT).text,
                          selection->largest_pruned > 0 ? small : "",
                          selection->too_deep ? deep : ""));
    free(small);
    free(deep);
}

static int64_t parent_of(const struct profile *profile, const struct node *node)
{
    (void)profile;
    return node->parent == NO_ID ? -1 : (int64_t)node->parent;
}

static int64_t function_of(const struct profile *profile, const struct node *node)
{
    return node->stand_in ? -1 : (int64_t)profile->contexts[node->context].function;
}

static int64_t flags_of(const struct profile *profile, const struct node *node)
{
    if (node->context == NO_ID)
        return 0;
    const struct context *context = &profile->contexts[node->context];
    int64_t flags = context->flags & CONTEXT_ESTIMATED ? PAGE_ESTIMATED : 0;
    if (node->stand_in)
        return flags;
    if (context->flags & CONTEXT_CUT)
        flags |= PAGE_TRUNCATED;
    if (profile->functions[context->function].flags & FUNCTION_UNINSTRUMENTED)
        flags |= PAGE_SAMPLED;
    return flags;
}

static void write_column(const struct selection *selection, const char *key,
                         int64_t (*field)(const struct profile *, const struct node *))
{
    struct json *json = selection->page->json;

    json_array(json, key);
    for (uint32_t id = 0; id < selection->node_count; id++)
        json_signed(json, NULL, field(selection->page->profile, &selection->nodes[id]));
    json_array_end(json);
}

static void write_self_column(const struct selection *selection, uint32_t place)
{
    const struct page *page = selection->page;
    enum metric metric = page->metrics.items[place];

    json_array(page->json, NULL);
    for (uint32_t id = 0; id < selection->node_count; id++) {
        const struct node *node = &selection->nodes[id];
        page_value(page, NULL,
                   node->stand_in ? stand_in_value(selection, metric, node->context)
                                  : context_self(page->profile, metric, node->context),
                   &page->series[place]);
    }
    json_array_end(page->json);
}

void page_write_tree(struct page *page)
{
    uint32_t depth_limit = export_depth_limit(page->options);
    struct selection selection = {
        .page = page, .node_of = allocate(page->profile->context_count, sizeof(uint32_t))};

    select_paths(&selection, depth_limit);
    note_pruning(page, &selection, depth_limit);
    json_object(page->json, "tree");
    write_column(&selection, "parent", parent_of);
    write_column(&selection, "function", function_of);
    write_column(&selection, "flags", flags_of);
    json_array(page->json, "self");
    for (uint32_t place = 0; place < page->metrics.count; place++)
        write_self_column(&selection, place);
    json_array_end(page->json);
    json_object_end(page->json);
    free(selection.nodes);
    free(selection.node_of);
}
