#include "features/light/orders.h"

#include "base/heap.h"
#include "base/lock.h"
#include "code/sites.h"
#include "features/light/patcher.h"
#include "process/unload.h"
#include "record/edges.h"
#include "record/fast.h"
#include "threads/counts.h"

#define PROOF_SHIFT 56
#define WARM_PART 8

void orders_place(struct lane *lane, const struct call *call, const struct origin *origin,
                  struct site *entry, struct kprf_arc *arc)
{
    uintptr_t from = origin->proof == PROOF_JUMP ? (uintptr_t)origin->tail : call->call_site;
    uint64_t order = from && !sites_refusal ? (uint64_t)origin->proof << PROOF_SHIFT | from : 0;
    uint64_t signature = counted_signature(lane, *call);

    edges_put(lane, signature, (struct edge){signature, {.word = order}, arc, entry});
    if (order && !lane->orders) {
        lock_write();
        lane->orders = heap_alloc(sizeof *lane->orders);
        lock_release();
    }
    /* One that finds no room has to prove hot itself. */
    if (order && lane->orders && lane->orders->count < COUNT_OF(lane->orders->signatures))
        lane->orders->signatures[lane->orders->count++] = signature;
}

static int32_t warm_calls(void)
{
    return patcher_patience() / WARM_PART;
}

static void fill(struct lane *lane, struct edge *edge)
{
    uint64_t order = edge->target.word;
    const struct shortcut *shortcut = patcher_add_shortcut(
        edge->site, (enum origin_proof)(order >> PROOF_SHIFT), order & ADDRESS_BITS);

    edge->target.word = 0;
    if (shortcut)
        counts_open(lane, shortcut->stub.plan.slot, edge->arc);
    for (struct site *site = edge->site->routine->sites; site; site = site->next)
        if (site->kind == SITE_EXIT && site->is_met && !site->is_hot &&
            site->patience < patcher_patience() - warm_calls())
            patcher_add_exit(site);
}

void orders_fill(struct lane *lane, struct edge *hot)
{
    bool are_valid =
        lane->is_recording && lane->unloads_seen == changes.unloads && !unload_is_under_way();
    struct orders *orders = are_valid ? lane->orders : NULL;

    if (hot && are_valid)
        fill(lane, hot);
    for (size_t i = orders ? orders->count : 0; i-- > 0 && !sites_refusal;) {
        struct edge *edge = untimed_edge(lane, orders->signatures[i]);
        if (edge && edge->target.word && arcs_counted(edge->arc) > (uint64_t)warm_calls())
            fill(lane, edge);
        if (!edge || !edge->target.word)
            orders->signatures[i] = orders->signatures[--orders->count];
    }
    patcher_finish_batch();
}
