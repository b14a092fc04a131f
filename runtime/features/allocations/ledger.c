#include "features/allocations/ledger.h"

#include "base/clock.h"
#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"
#include "base/map.h"
#include "features/allocations/history.h"
#include "features/allocations/keepsakes.h"
#include "features/allocations/ranges.h"
#include "file/store.h"

/* A receipt is a site's ref, above the bytes that its block stands for. Those of a huge block are
 * counted in pages. */
#define RECEIPT_SITE_SHIFT 33
#define RECEIPT_IN_PAGES (UINT64_C(1) << 32)
/* A reserved mapping's receipt has no site, and must not be 0. */
#define RECEIPT_RESERVED 1

struct book {
    struct kprf_alloc_kind *kind;
    struct history history;
};

static struct ledger {
    struct map books, sites, live;
    struct book *heap;
    uint64_t now; /* of the change that is being made */
} ledger;

static uint64_t receipt_for(kprf_ref site, uint64_t bytes)
{
    return (uint64_t)site << RECEIPT_SITE_SHIFT |
           (bytes <= UINT32_MAX ? bytes
                                : RECEIPT_IN_PAGES | MIN(bytes / SMALLEST_PAGE, UINT32_MAX));
}

static kprf_ref site_on(uint64_t receipt)
{
    return (kprf_ref)(receipt >> RECEIPT_SITE_SHIFT);
}

static uint64_t bytes_on(uint64_t receipt)
{
    return (uint64_t)(uint32_t)receipt * (receipt & RECEIPT_IN_PAGES ? SMALLEST_PAGE : 1);
}

static struct book *find_book(enum kprf_alloc_source source, const char *name, bool add)
{
    if (source == KPRF_ALLOC_MALLOC && ledger.heap)
        return ledger.heap;
    uint64_t key = map_text_key(name) ^ source;
    struct book *book = (void *)map_get(&ledger.books, key);
    if (book || !add || store_is_full(STORE_FIGURES))
        return book;
    lock_write();
    const struct kprf_alloc_kind blank = {
        .name = store_string(name),
        .source = source,
        .interval = source == KPRF_ALLOC_MALLOC ? config.alloc_interval : 1};
    struct kprf_alloc_kind *kind =
        blank.name ? store_add(KPRF_SECTION_ALLOC_KINDS, &blank, sizeof blank) : NULL;
    if (kind && (book = heap_alloc(sizeof *book))) {
        book->kind = kind;
        map_put(&ledger.books, key, (uintptr_t)book);
    }
    if (source == KPRF_ALLOC_MALLOC)
        ledger.heap = book;
    lock_release();
    return book;
}

static struct kprf_alloc_site *find_site(const struct kprf_alloc_kind *kind,
                                         struct kprf_alloc_site site)
{
    site.kind = store_ref(kind);
    site.peak_number = kind->peak_number;
    uint64_t key =
        (uint64_t)(site.context ? site.context : site.thread) << 32 | site.kind << 1 | site.large;
    key += scatter(scatter(site.address ^ site.asker) ^ (uint64_t)site.stack << 16);
    struct kprf_alloc_site *found = (void *)map_get(&ledger.sites, key | !key);
    if (found || store_is_full(STORE_FIGURES))
        return found;
    lock_write();
    found = store_add(KPRF_SECTION_ALLOC_SITES, &site, sizeof site);
    if (found)
        map_put(&ledger.sites, key | !key, (uintptr_t)found);
    lock_release();
    return found;
}

/* A site that has not changed since the peak holds its share of it in `live_bytes`, so a new
 * peak need not visit any site. */
static void change_live(struct book *book, kprf_ref site_ref, uint64_t change)
{
    struct kprf_alloc_site *site = store_at(site_ref);
    struct kprf_alloc_kind *kind = book->kind;
    uint64_t now = ledger.now;

    if (unlikely(now >= book->history.due_tick))
        history_add(&book->history, kind, now);
    if (site->peak_number != kind->peak_number) {
        site->peak_bytes = site->live_bytes;
        store_release(&site->peak_number, kind->peak_number);
    }
    site->live_bytes += change;
    kind->live_bytes += change;
    if (kind->live_bytes > kind->peak_bytes) {
        kind->peak_bytes = kind->live_bytes;
        kind->peak_tick = now;
        kind->peak_number++;
    }
}

/* An arena's first block has the address of the malloc block that holds it. */
static uint64_t block_key(const struct book *book, uintptr_t block)
{
    return block ^ scatter(store_ref(book->kind)) << 47;
}

static uint64_t release_range(struct book *book, uintptr_t start, uint64_t size)
{
    uint64_t receipt = 0;

    for (struct range piece; ranges_take(start, start + size, &piece);) {
        if (piece.site)
            change_live(book, piece.site, piece.start - piece.end);
        receipt = piece.site ? receipt_for(piece.site, size) : MAX(receipt, RECEIPT_RESERVED);
    }
    return receipt;
}

static uint64_t release(struct book *book, enum kprf_alloc_source source, uintptr_t block,
                        uint64_t size)
{
    if (!book || !block)
        return 0;
    if (source == KPRF_ALLOC_MMAP)
        return release_range(book, block, size);
    uint64_t receipt = map_remove(&ledger.live, block_key(book, block));
    if (receipt)
        change_live(book, site_on(receipt), -bytes_on(receipt));
    return receipt;
}

static bool follow(struct book *book, const struct ledger_change *change, uint64_t receipt)
{
    uintptr_t block = (uintptr_t)change->block;
    bool is_range = change->source == KPRF_ALLOC_MMAP;

    if (!book)
        return false;
    release(book, change->source, block, change->size);
    if (is_range ? !ranges_add((struct range){block, block + change->size, site_on(receipt)})
                 : !map_put(&ledger.live, block_key(book, block), receipt)) {
        store_note_limit(KPRF_LIMIT_MEMORY);
        return false;
    }
    if (site_on(receipt))
        change_live(book, site_on(receipt), is_range ? change->size : bytes_on(receipt));
    return true;
}

static bool charge(struct book *book, const struct ledger_change *change)
{
    struct kprf_alloc_site *site = book ? find_site(book->kind, change->site) : NULL;

    if (!site ||
        (change->block && !follow(book, change, receipt_for(store_ref(site), change->bytes)))) {
        atomic_add(&store_process->lost_allocations, 1);
        return false;
    }
    site->bytes += change->bytes;
    site->count += change->bytes == change->size
                       ? KPRF_ALLOC_COUNT_UNIT
                       : change->bytes * KPRF_ALLOC_COUNT_UNIT / change->size;
    return true;
}

static void reset(void)
{
    struct store_walk sites = {.kind = KPRF_SECTION_ALLOC_SITES};

    lock_write();
    map_free(&ledger.live);
    ranges_clear(true);
    for (size_t i = 0; i < ledger.books.capacity; i++) {
        struct book *book = ledger.books.slots[i].key ? (void *)ledger.books.slots[i].value : NULL;
        if (book) {
            book->kind->live_bytes = book->kind->peak_bytes = book->kind->peak_tick = 0;
            history_clear(&book->history);
        }
    }
    for (struct kprf_alloc_site *site; (site = store_next(&sites));)
        site->count = site->bytes = site->live_bytes = site->peak_bytes = 0;
    store_process->lost_allocations = 0;
    lock_release();
}

static uint32_t asker_on(uint64_t receipt)
{
    return receipt ? ((const struct kprf_alloc_site *)store_at(site_on(receipt)))->asker
                   : KPRF_ASKER_PROGRAM;
}

/* A sampled block stands for more bytes than it has, so it cannot be searched. */
static bool take_keepsake(uintptr_t address, size_t *size)
{
    uint64_t receipt = map_get(&ledger.live, block_key(ledger.heap, address));

    if (asker_on(receipt) == KPRF_ASKER_PROGRAM)
        return false;
    *size = config.alloc_interval == 1 ? bytes_on(receipt) : 0;
    return release(ledger.heap, KPRF_ALLOC_MALLOC, address, 0);
}

/* Nothing that the loader allocates is ever the program's to free. */
static void close_heap(void)
{
    keepsakes_find(take_keepsake);
    for (size_t i = 0; i < ledger.live.capacity; i++) {
        const struct map_slot *slot = &ledger.live.slots[i];
        /* A removal moves a later block into the slot. */
        while (slot->key && asker_on(slot->value) == KPRF_ASKER_LOADER &&
               release(ledger.heap, KPRF_ALLOC_MALLOC, block_key(ledger.heap, slot->key), 0))
            continue;
    }
}

uint64_t ledger_apply(const struct ledger_change *change)
{
    uintptr_t block = (uintptr_t)change->block;

    ledger.now = change->tick ? MAX(change->tick, ledger.now) : clock_now();
    switch (change->action) {
    case LEDGER_OPEN_KIND:
        return find_book(change->source, change->kind, true) != NULL;
    case LEDGER_COMMIT:
    case LEDGER_CHARGE:
        return (change->action == LEDGER_CHARGE ||
                ranges_have_reserved(block, block + change->size)) &&
               charge(find_book(change->source, change->kind, true), change);
    case LEDGER_RESERVE:
        return follow(find_book(change->source, change->kind, true), change, RECEIPT_RESERVED);
    case LEDGER_RELEASE:
        return release(find_book(change->source, change->kind, false), change->source, block,
                       change->size);
    case LEDGER_RESTORE:
        return follow(find_book(change->source, change->kind, false), change, change->receipt);
    case LEDGER_RESET:
        reset();
        break;
    case LEDGER_CLOSE:
        if (ledger.heap)
            close_heap();
    }
    return true;
}

void ledger_forget(void)
{
    ledger = (struct ledger){0};
    ranges_clear(false);
}
