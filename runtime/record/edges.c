#include "record/edges.h"

#include <string.h>

#include "base/heap.h"
#include "base/lock.h"
#include "record/fast.h"

#define SET_SIZE (EDGE_WAYS * sizeof(struct edge))
#define FIRST_SIZE ((size_t)4096)
#define LARGEST_SIZE ((size_t)8 << 20)
#define GROWTH 4
#define LOSSES_PART 16
/* alloca makes edges without end, so the cache grows only as the tree and the arcs do. */
#define FREE_SIZE ((size_t)64 * 1024)
#define SIZE_PER_RECORD 1024

/* An edge with tags has its place in this list added to its signature. Stack distances are
 * multiples of 8, so that never gives the signature of another edge. */
static const uint64_t variants[] = {0, TAG_CUT, TAG_SILENT, TAG_SILENT | TAG_LOST, TAG_VALUES};

static size_t size_of(const struct lane *lane)
{
    return lane->edge_mask + SET_SIZE;
}

bool edges_create(struct lane *lane)
{
    lane->edges = heap_alloc(FIRST_SIZE);
    lane->edge_mask = FIRST_SIZE - SET_SIZE;
    return lane->edges != NULL;
}

void edges_free(struct lane *lane)
{
    heap_free(lane->edges, size_of(lane));
}

bool edges_find(const struct lane *lane, const struct call *call, struct tagged_target *found)
{
    uint64_t signature = edge_signature(lane->top, *call);
    const struct edge *set = edge_set(lane, edge_place(lane->top, *call));

    for (const struct edge *edge = set; edge < set + EDGE_WAYS; edge++) {
        uint64_t variant = edge->signature - signature;
        if (variant < COUNT_OF(variants)) {
            *found = (struct tagged_target){edge->target, variants[variant], edge->arc};
            return true;
        }
    }
    return false;
}

/* The signature goes in last, so that a half-written edge matches nothing. */
static void write_edge(volatile struct edge *place, struct edge edge)
{
    place->signature = 0;
    place->target.word = edge.target.word;
    place->arc = edge.arc;
    place->site = edge.site;
    place->signature = edge.signature;
}

/* The new cache starts empty, and the edges that are still in use come back. */
static bool resize(struct lane *lane, size_t size)
{
    lock_write();
    struct edge *edges = heap_alloc(size);
    if (edges) {
        edges_free(lane);
        /* One fault a page, where a read and then a write would take two. */
        lane->edges = memset(edges, 0, size);
        lane->edge_mask = size - SET_SIZE;
    }
    lock_release();
    return edges != NULL;
}

static void grow(struct lane *lane)
{
    size_t size = MIN(size_of(lane) * GROWTH, LARGEST_SIZE);

    lane->edges_lost = 0;
    if (size != size_of(lane) &&
        size <= FREE_SIZE + (lane->child_count + lane->arcs.count) * SIZE_PER_RECORD)
        resize(lane, size);
}

void edges_put(struct lane *lane, uint64_t place, struct edge edge)
{
    struct edge *set = edge_set(lane, place);

    if (set[0].signature == edge.signature || set[1].signature == edge.signature) {
        write_edge(&set[set[0].signature != edge.signature], edge);
        return;
    }
    /* Only an edge that pushes out a live one is a sign of a cache that is too small. */
    if (set[1].signature && ++lane->edges_lost > size_of(lane) / SET_SIZE / LOSSES_PART) {
        grow(lane);
        set = edge_set(lane, place);
    }
    write_edge(&set[1], set[0]);
    write_edge(&set[0], edge);
}

void edges_add(struct lane *lane, const struct call *call, struct tagged_target found,
               struct site *site)
{
    uint64_t variant = COUNT_OF(variants) - 1;

    while (variant > 0 && variants[variant] != found.tags)
        variant--;
    edges_put(lane, edge_place(lane->top, *call),
              (struct edge){edge_signature(lane->top, *call) + variant, found.target, found.arc,
                            site ? site : &routines_no_site});
}

/* A cache with room to spare shrinks, as a program may close its plugins by the thousand. */
void edges_clear(struct lane *lane)
{
    if (lane->edges_lost || size_of(lane) <= FREE_SIZE / GROWTH ||
        !resize(lane, size_of(lane) / GROWTH))
        memset(lane->edges, 0, size_of(lane));
    lane->edges_lost = 0;
}
