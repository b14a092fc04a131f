#include "features/allocations/allocs.h"

#include "base/config.h"
#include "base/lock.h"
#include "features/allocations/ledger_turns.h"
#include "features/allocations/untraced.h"
#include "process/detour.h"
#include "process/process.h"
#include "record/locate.h"
#include "threads/threads.h"

#define HEAP_NAME "malloc"
#define UNNAMED_POOL "pool"

static bool is_stopped;
static uintptr_t heap_library;

/* Nothing happens under the shield, where libc is at work on our behalf. */
static uint64_t change_ledger(const struct ledger_change *change)
{
    return !shield_is_up() && process_start() ? ledger_take_turn(change) : 0;
}

static struct kprf_alloc_site site_of(struct detour detour, const struct allocation *allocation)
{
    const struct lane *lane = this_lane;
    struct kprf_alloc_site site = {.context = lane->record ? lane->top->target.context : 0,
                                   .thread = lane->record ? store_ref(lane->record) : 0,
                                   .large = allocation->size >= KPRF_LARGE_BLOCK};

    if (detour.lane)
        site.context = detour_context(detour);
    if (!site.context || site.context == lane->idle) {
        site.context = 0;
        site.address = allocation->caller - 1;
    }
    return site;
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
    bool is_charged = ledger_take_turn(&(struct ledger_change){
        LEDGER_CHARGE, source, name, allocation->block, .size = allocation->size,
        .bytes = allocation->bytes, .site = site_of(detour, allocation)});
    detour_end(detour);
    return is_charged;
}

static uint64_t release_named(enum kprf_alloc_source source, const char *name, const void *block)
{
    struct detour detour = detour_begin(&CALL_HERE());
    uint64_t receipt =
        change_ledger(&(struct ledger_change){LEDGER_RELEASE, source, name, .block = block});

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
    if (!process_start())
        return gate.value == GATE_SHUT ? UINT64_MAX : 0;
    untraced_withdraw();
    /* So that a report can tell "none were sampled" from "none were traced". */
    change_ledger(&(struct ledger_change){LEDGER_OPEN_KIND, KPRF_ALLOC_MALLOC, .kind = HEAP_NAME});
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
    change_ledger(&(struct ledger_change){LEDGER_RESTORE, KPRF_ALLOC_MALLOC, HEAP_NAME, block,
                                          .receipt = receipt});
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
    change_ledger(&(struct ledger_change){LEDGER_RESET, .kind = ""});
}

static void forget(bool is_intact)
{
    (void)is_intact;
    ledger_forget();
    ledger_forget_turns();
}

struct feature allocs_feature = {.start = untraced_start, .reset = reset, .fork = forget};
