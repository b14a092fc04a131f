/* The calls between the page's functions. Those that it does not hold are summed, for each caller
 * and each callee, into one edge to a stand-in. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "html/page.h"

#define MOST_EDGES 40000

enum end { CALLER, CALLEE, ENDS };

struct rest {
    bool exists;
    uint32_t flags;
    uint64_t self[METRIC_COUNT], total[METRIC_COUNT];
};

/* Negative unless the page holds both ends. */
static double importance(const struct page *page, const struct edge *edge)
{
    double most = 0;

    if (page_place(page, edge->caller) < 0 || page_place(page, edge->callee) < 0)
        return -1;
    for (uint32_t i = 0; i < page->metrics.count; i++)
        most = fmax(most,
                    share_of(edge->total[i], page->profile->metrics[page->metrics.items[i]].sum));
    return most;
}

static double find_threshold(const struct page *page, const struct edges *edges)
{
    double *shares = allocate(edges->count, sizeof *shares);

    for (uint32_t i = 0; i < edges->count; i++)
        shares[i] = importance(page, &edges->items[i]);
    double threshold = page_threshold(shares, edges->count, MOST_EDGES);
    free(shares);
    return threshold;
}

static void write_edge(const struct page *page, const int64_t places[ENDS], uint32_t flags,
                       const uint64_t *self, const uint64_t *total)
{
    json_array(page->json, NULL);
    json_signed(page->json, NULL, places[CALLER]);
    json_signed(page->json, NULL, places[CALLEE]);
    json_number(page->json, NULL, flags);
    page_numbers(page, NULL, self, page->metrics.count);
    page_numbers(page, NULL, total, page->metrics.count);
    json_array_end(page->json);
}

static void add_to_rest(const struct page *page, struct rest *rest, const struct edge *edge,
                        uint32_t flags)
{
    rest->exists = true;
    rest->flags |= flags;
    for (uint32_t i = 0; i < page->metrics.count; i++) {
        rest->self[i] = plus(rest->self[i], edge->self[i]);
        rest->total[i] = plus(rest->total[i], edge->total[i]);
    }
}

void page_write_edges(const struct page *page)
{
    struct edges edges = page->edges;
    struct rest(*rests)[ENDS] = allocate(page->function_count, sizeof *rests);
    double threshold = find_threshold(page, &edges);

    json_array(page->json, "edges");
    for (uint32_t at = 0; at < edges.count; at++) {
        const struct edge *edge = &edges.items[at];
        if (edge->caller == NO_ID)
            continue;
        const int64_t places[] = {page_place(page, edge->caller), page_place(page, edge->callee)};
        uint32_t flags = edge->flags & CONTEXT_CALLS_ESTIMATED ? PAGE_CALLS_ESTIMATED : 0;
        bool is_kept = importance(page, edge) > threshold;
        if (is_kept)
            write_edge(page, places, flags, edge->self, edge->total);
        for (enum end end = 0; !is_kept && end < ENDS; end++)
            if (places[end] >= 0)
                add_to_rest(page, &rests[places[end]][end], edge, flags);
    }
    for (uint32_t place = 0; place < page->function_count; place++) {
        for (enum end end = 0; end < ENDS; end++) {
            const struct rest *rest = &rests[place][end];
            int64_t places[] = {-1, -1};
            places[end] = place;
            if (rest->exists)
                write_edge(page, places, rest->flags, rest->self, rest->total);
        }
    }
    json_array_end(page->json);
    free(rests);
    edges_free(&edges);
}
