#include "features/allocs.h"

#include <pthread.h>

#include "base/config.h"
#include "base/lock.h"
#include "process/detour.h"
#include "process/process.h"
#include "record/locate.h"
#include "threads/threads.h"

/* A receipt is a site's offset in cache lines, above the bytes that its block stands for. */
#define RECEIPT_BYTE_BITS 36
#define RECEIPT_BYTES ((UINT64_C(1) << RECEIPT_BYTE_BITS) - 1)
#define HEAP_NAME "malloc"
#define UNNAMED_POOL "pool"

_Static_assert(sizeof(struct kprf_alloc_site) == CACHE_LINE, "receipts count cache lines");

static struct {
    pthread_mutex_t mutex;
    struct map kinds, sites, live;
    struct kprf_alloc_kind *heap;
} allocs = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static bool is_stopped;
static uintptr_t heap_library;
static THREAD_LOCAL bool holds_mutex;

/* False if this thread is inside the runtime already: in libc on our behalf, or interrupted. */
static bool enter(void)
{
    if (holds_mutex || shield_is_up() || !process_start())
        return false;
    holds_mutex = true;
    signal_fence();
    pthread_mutex_lock(&allocs.mutex);
    return true;
}

static void leave(void)
{
    pthread_mutex_unlock(&allocs.mutex);
    signal_fence();
    holds_mutex = false;
}

static struct kprf_alloc_kind *find_kind(enum kprf_alloc_source source, const char *name, bool add)
{
    if (source == KPRF_ALLOC_MALLOC && allocs.heap)
        return allocs.heap;
    uint64_t key = map_text_key(name) ^ source;
    struct kprf_alloc_kind *kind = (void *)map_get(&allocs.kinds, key);
    if (kind || !add)
        return kind;
    lock_write();
    const struct kprf_alloc_kind blank = {
        .name = store_string(name),
        .source = source,
        .interval = source == KPRF_ALLOC_MALLOC ? config.alloc_interval : 1};
    kind = blank.name ? store_add(KPRF_SECTION_ALLOC_KINDS, &blank, sizeof blank) : NULL;
    if (kind)
        map_put(&allocs.kinds, key, (uintptr_t)kind);
    if (source == KPRF_ALLOC_MALLOC)
        allocs.heap = kind;
    lock_release();
    return kind;
}

static struct kprf_alloc_site *find_site(const struct kprf_alloc_kind *kind,
                                         const struct allocation *allocation)
{
    const struct lane *lane = this_lane;
    struct kprf_alloc_site site = {.context = lane->record ? lane->top->target.context : 0,
                                   .thread = lane->record ? store_ref(lane->record) : 0,
                                   .kind = store_ref(kind),
                                   .large = allocation->size >= KPRF_LARGE_BLOCK,
                                   .peak_number = kind->peak_number};

    if (!site.context || site.context == lane->idle) {
        site.context = 0;
        site.address = allocation->caller - 1;
    }
    uint64_t key =
        (uint64_t)(site.context ? site.context : site.thread) << 32 | site.kind << 1 | site.large;
    key += scatter(site.address);
    struct kprf_alloc_site *found = (void *)map_get(&allocs.sites, key);
    if (found || store_is_full(STORE_FIGURES))
        return found;
    lock_write();
    found = store_add(KPRF_SECTION_ALLOC_SITES, &site, sizeof site);
    if (found)
        map_put(&allocs.sites, key, (uintptr_t)found);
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
    uint64_t receipt = kind && block ? map_remove(&allocs.live, block_key(kind, block)) : 0;

    if (receipt)
        change_live(receipt, false);
    return receipt;
}

static bool follow(const struct kprf_alloc_kind *kind, const void *block, uint64_t receipt)
{
    release(kind, block);
    if (!map_put(&allocs.live, block_key(kind, block), receipt)) {
        store_note_limit(KPRF_LIMIT_MEMORY);
        return false;
    }
    change_live(receipt, true);
    return true;
}

static bool charge(const struct kprf_alloc_kind *kind, const struct allocation *allocation)
{
    struct kprf_alloc_site *site = kind ? find_site(kind, allocation) : NULL;

    if (!site)
        return false;
    uint64_t line = (uint64_t)((char *)site - mapping.base) / CACHE_LINE;
    if (allocation->block &&
        (allocation->bytes > RECEIPT_BYTES ||
         !follow(kind, allocation->block, line << RECEIPT_BYTE_BITS | allocation->bytes)))
        return false;
    site->bytes += allocation->bytes;
    site->count += allocation->bytes == allocation->size
                       ? KPRF_ALLOC_COUNT_UNIT
                       : allocation->bytes * KPRF_ALLOC_COUNT_UNIT / allocation->size;
    return true;
}

/* An exception leaves its frames open until the next hook, which may come after the catch
 * block's allocations. */
static bool top_may_be_dead(const struct lane *lane, uintptr_t caller_sp)
{
    const struct frame *top = lane->top;
    uintptr_t cfa = frame_cfa(top);

    if (!top->call_site || lane->stack->overflow.open)
        return false;
    return cfa <= caller_sp || (ARCH_CALL_PUSHES_RETURN && cfa <= lane->stack->frames[0].sp &&
                                ((const uintptr_t *)cfa)[-1] != top->call_site);
}

static bool record(enum kprf_alloc_source source, const char *name,
                   const struct allocation *allocation)
{
    if (is_stopped || shield_is_up() || !process_start() || !threads_is_recording())
        return false;
    struct detour detour = detour_begin(&CALL_HERE());
    if (detour.lane && top_may_be_dead(detour.lane, allocation->caller_sp)) {
        struct cursor cursor = locate_hook(&CALL_HERE());
        locate_top(detour.lane, &cursor, NULL, detour.began);
    }
    bool has_entered = enter(),
         is_charged = has_entered && charge(find_kind(source, name, true), allocation);
    if (has_entered)
        leave();
    if (!is_charged)
        atomic_add(&store_process->lost_allocations, 1);
    detour_end(detour);
    return is_charged;
}

static uint64_t release_named(enum kprf_alloc_source source, const char *name, const void *block)
{
    struct detour detour = detour_begin(&CALL_HERE());
    uint64_t receipt = 0;

    if (enter()) {
        receipt = release(find_kind(source, name, false), block);
        leave();
    }
    detour_end(detour);
    return receipt;
}

uintptr_t allocs_heap_library(void)
{
    return load_relaxed(&heap_library);
}

uint64_t allocs_heap_interval(void)
{
    store_release(&heap_library, CALLER_PC());
    if (!process_can_start() || shield_is_up())
        return 0;
    if (!enter())
        return gate.value == GATE_SHUT ? UINT64_MAX : 0;
    /* So that a report can tell "none were sampled" from "none were traced". */
    find_kind(KPRF_ALLOC_MALLOC, HEAP_NAME, true);
    leave();
    return config.alloc_interval;
}

bool allocs_heap_record(const struct allocation *allocation)
{
    return record(KPRF_ALLOC_MALLOC, HEAP_NAME, allocation);
}

uint64_t allocs_heap_release(const void *block)
{
    return release_named(KPRF_ALLOC_MALLOC, HEAP_NAME, block);
}

void allocs_heap_restore(const void *block, uint64_t receipt)
{
    if (enter()) {
        follow(allocs.heap, block, receipt);
        leave();
    }
}

void allocs_trap_record(const char *kind, const struct allocation *allocation)
{
    record(KPRF_ALLOC_TRAP, kind, allocation);
}

void allocs_pool_record(const char *pool, const void *block, size_t size)
{
    if (block)
        record(KPRF_ALLOC_POOL, pool ? pool : UNNAMED_POOL,
               &(struct allocation){block, size, size, CALLER_PC(), CALLER_SP()});
}

void allocs_pool_release(const char *pool, const void *block)
{
    release_named(KPRF_ALLOC_POOL, pool ? pool : UNNAMED_POOL, block);
}

void allocs_start(void)
{
    is_stopped = false;
}

void allocs_stop(void)
{
    is_stopped = true;
}

static void reset(void)
{
    struct store_walk kinds = {.kind = KPRF_SECTION_ALLOC_KINDS};
    struct store_walk sites = {.kind = KPRF_SECTION_ALLOC_SITES};

    if (!enter())
        return;
    lock_write();
    map_free(&allocs.live);
    for (struct kprf_alloc_kind *kind; (kind = store_next(&kinds));)
        kind->live_bytes = kind->peak_bytes = 0;
    for (struct kprf_alloc_site *site; (site = store_next(&sites));)
        site->count = site->bytes = site->live_bytes = site->peak_bytes = 0;
    store_process->lost_allocations = 0;
    lock_release();
    leave();
}

/* Inherited blocks stay in the parent's profile. */
static void forget(bool is_intact)
{
    (void)is_intact;
    allocs = (__typeof__(allocs)){.mutex = PTHREAD_MUTEX_INITIALIZER};
}

struct feature allocs_feature = {.reset = reset, .fork = forget};
