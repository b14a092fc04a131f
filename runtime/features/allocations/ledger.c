#include "features/allocations/ledger.h"

#include "base/config.h"
#include "base/lock.h"
#include "base/map.h"
#include "file/store.h"

/* A receipt is a site's offset in cache lines, above the bytes that its block stands for. */
#define RECEIPT_BYTE_BITS 36
#define RECEIPT_BYTES ((UINT64_C(1) << RECEIPT_BYTE_BITS) - 1)

_Static_assert(sizeof(struct kprf_alloc_site) == CACHE_LINE, "receipts count cache lines");

static struct ledger {
    struct map kinds, sites, live;
    struct kprf_alloc_kind *heap;
} ledger;

static struct kprf_alloc_kind *find_kind(enum kprf_alloc_source source, const char *name, bool add)
{
    if (source == KPRF_ALLOC_MALLOC && ledger.heap)
        return ledger.heap;
    uint64_t key = map_text_key(name) ^ source;
    struct kprf_alloc_kind *kind = (void *)map_get(&ledger.kinds, key);
    if (kind || !add)
        return kind;
    lock_write();
    const struct kprf_alloc_kind blank = {
        .name = store_string(name),
        .source = source,
        .interval = source == KPRF_ALLOC_MALLOC ? config.alloc_interval : 1};
    kind = blank.name ? store_add(KPRF_SECTION_ALLOC_KINDS, &blank, sizeof blank) : NULL;
    if (kind)
        map_put(&ledger.kinds, key, (uintptr_t)kind);
    if (source == KPRF_ALLOC_MALLOC)
        ledger.heap = kind;
    lock_release();
    return kind;
}

static struct kprf_alloc_site *find_site(const struct kprf_alloc_kind *kind,
                                         struct kprf_alloc_site site)
{
    site.kind = store_ref(kind);
    site.peak_number = kind->peak_number;
    uint64_t key =
        (uint64_t)(site.context ? site.context : site.thread) << 32 | site.kind << 1 | site.large;
    key += scatter(site.address);
    struct kprf_alloc_site *found = (void *)map_get(&ledger.sites, key);
    if (found || store_is_full(STORE_FIGURES))
        return found;
    lock_write();
    found = store_add(KPRF_SECTION_ALLOC_SITES, &site, sizeof site);
    if (found)
        map_put(&ledger.sites, key, (uintptr_t)found);
    lock_release();
    return found;
}

/* A site that has not changed since the peak holds its share of it in `live_bytes`, so a new
 * peak need not visit any site. */
static void change_live(uint64_t receipt, bool is_added)
{
    struct kprf_alloc_site *site =
        (void *)(mapping.base + (receipt >> RECEIPT_BYTE_BITS) * CACHE_LINE);
    struct kprf_alloc_kind *kind = store_at(site->kind);
    uint64_t change = is_added ? receipt & RECEIPT_BYTES : -(receipt & RECEIPT_BYTES);

    if (site->peak_number != kind->peak_number) {
        site->peak_bytes = site->live_bytes;
        store_release(&site->peak_number, kind->peak_number);
    }
    site->live_bytes += change;
    kind->live_bytes += change;
    if (kind->live_bytes > kind->peak_bytes) {
        kind->peak_bytes = kind->live_bytes;
        kind->peak_number++;
    }
}

/* An arena's first block has the address of the malloc block that holds it. */
static uint64_t block_key(const struct kprf_alloc_kind *kind, const void *block)
{
    return (uintptr_t)block ^ scatter(store_ref(kind)) << 47;
}

static uint64_t release(const struct kprf_alloc_kind *kind, const void *block)
{
    uint64_t receipt = kind && block ? map_remove(&ledger.live, block_key(kind, block)) : 0;

    if (receipt)
        change_live(receipt, false);
    return receipt;
}

static bool follow(const struct kprf_alloc_kind *kind, const void *block, uint64_t receipt)
{
    release(kind, block);
    if (!map_put(&ledger.live, block_key(kind, block), receipt)) {
        store_note_limit(KPRF_LIMIT_MEMORY);
        return false;
    }
    change_live(receipt, true);
    return true;
}

static bool charge(const struct kprf_alloc_kind *kind, const struct ledger_change *change)
{
    struct kprf_alloc_site *site = kind ? find_site(kind, change->site) : NULL;

    if (!site)
        return false;
    uint64_t line = (uint64_t)((char *)site - mapping.base) / CACHE_LINE;
    if (change->block && (change->bytes > RECEIPT_BYTES ||
                          !follow(kind, change->block, line << RECEIPT_BYTE_BITS | change->bytes)))
        return false;
    site->bytes += change->bytes;
    site->count += change->bytes == change->size
                       ? KPRF_ALLOC_COUNT_UNIT
                       : change->bytes * KPRF_ALLOC_COUNT_UNIT / change->size;
    return true;
}

static void reset(void)
{
    struct store_walk kinds = {.kind = KPRF_SECTION_ALLOC_KINDS};
    struct store_walk sites = {.kind = KPRF_SECTION_ALLOC_SITES};

    lock_write();
    map_free(&ledger.live);
    for (struct kprf_alloc_kind *kind; (kind = store_next(&kinds));)
        kind->live_bytes = kind->peak_bytes = 0;
    for (struct kprf_alloc_site *site; (site = store_next(&sites));)
        site->count = site->bytes = site->live_bytes = site->peak_bytes = 0;
    store_process->lost_allocations = 0;
    lock_release();
}

uint64_t ledger_apply(const struct ledger_change *change)
{
    switch (change->action) {
    case LEDGER_OPEN_KIND:
        return find_kind(change->source, change->kind, true) != NULL;
    case LEDGER_CHARGE:
        if (charge(find_kind(change->source, change->kind, true), change))
            return true;
        atomic_add(&store_process->lost_allocations, 1);
        return false;
    case LEDGER_RELEASE:
        return release(find_kind(change->source, change->kind, false), change->block);
    case LEDGER_RESTORE:
        return follow(ledger.heap, change->block, change->receipt);
    case LEDGER_RESET:
        reset();
    }
    return true;
}

void ledger_forget(void)
{
    ledger = (struct ledger){0};
}
