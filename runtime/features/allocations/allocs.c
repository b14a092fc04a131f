#include "features/allocations/allocs.h"

#include "base/attached.h"
#include "base/config.h"
#include "base/lock.h"
#include "base/resident.h"
#include "base/work_stack.h"
#include "features/allocations/history.h"
#include "features/allocations/ledger_turns.h"
#include "features/allocations/origin.h"
#include "features/allocations/untraced.h"
#include "process/detour.h"
#include "process/process.h"
#include "threads/threads.h"

#define HEAP_NAME "malloc"
#define MAPPINGS_NAME "mmap"
#define UNNAMED_POOL "pool"

static bool is_stopped;
static uintptr_t heap_library;

/* Nothing happens under the shield, where libc is at work on our behalf. */
static bool may_change_ledger(void)
{
    return !shield_is_up() && process_start();
}

static struct kprf_alloc_site site_of(struct detour detour, uintptr_t caller, uintptr_t caller_sp)
{
    const struct lane *lane = this_lane;
    struct kprf_alloc_site site = {0};

    /* The frames of a hook that a handler has interrupted cannot be matched with the stack. */
    if (detour.lane || !lane->record)
        site = origin_find(lane, caller, caller_sp);
    else if (lane->top->target.context != lane->idle)
        site.context = lane->top->target.context;
    site.thread = lane->record ? store_ref(lane->record) : 0;
    site.address = site.context || site.stack ? 0 : caller - 1;
    return site;
}

static uint64_t apply_here(struct ledger_change *change, uintptr_t caller, uintptr_t caller_sp)
{
    bool is_charge = change->action == LEDGER_CHARGE || change->action == LEDGER_COMMIT;

    if (!may_change_ledger() || (is_charge && (is_stopped || !threads_is_recording())))
        return 0;
    struct detour detour = detour_begin(&CALL_HERE());
    change->tick = detour.began;
    if (is_charge) {
        change->site = site_of(detour, caller, caller_sp);
        change->site.large = change->size >= KPRF_LARGE_BLOCK;
    }
    uint64_t result = ledger_take_turn(change);
    detour_end(detour);
    return result;
}

static uint64_t apply(struct ledger_change *change, uintptr_t caller, uintptr_t caller_sp)
{
    return ON_WORK_STACK(apply_here, change, caller, caller_sp);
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
        return gate.value == GATE_SHUT && !attached.is_late ? UINT64_MAX : 0;
    untraced_withdraw();
    /* So that a report can tell "none were sampled" from "none were traced". */
    ledger_take_turn(
        &(struct ledger_change){LEDGER_OPEN_KIND, KPRF_ALLOC_MALLOC, .kind = HEAP_NAME});
    return config.alloc_interval;
}

uint64_t allocs_heap_change(struct ledger_change *change, uintptr_t caller, uintptr_t caller_sp)
{
    change->kind = change->source == KPRF_ALLOC_MMAP ? MAPPINGS_NAME : HEAP_NAME;
    return apply(change, caller, caller_sp);
}

void allocs_trap_record(const char *kind, const struct allocation *allocation)
{
    apply(&(struct ledger_change){LEDGER_CHARGE, KPRF_ALLOC_TRAP, kind, .size = allocation->size,
                                  .bytes = allocation->bytes},
          allocation->caller, allocation->caller_sp);
}

void allocs_pool_record(const char *pool, const void *block, size_t size)
{
    if (block)
        apply(&(struct ledger_change){LEDGER_CHARGE, KPRF_ALLOC_POOL, pool ? pool : UNNAMED_POOL,
                                      block, .size = size, .bytes = size},
              CALLER_PC(), CALLER_SP());
}

void allocs_pool_release(const char *pool, const void *block)
{
    apply(&(struct ledger_change){LEDGER_RELEASE, KPRF_ALLOC_POOL, pool ? pool : UNNAMED_POOL,
                                  .block = block},
          0, 0);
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
    if (may_change_ledger())
        ledger_take_turn(&(struct ledger_change){LEDGER_RESET, .kind = ""});
}

static void finish(void)
{
    if (allocs_heap_library())
        ledger_take_turn(&(struct ledger_change){LEDGER_CLOSE, .kind = ""});
}

static void refresh(void)
{
    struct store_walk kinds = {.kind = KPRF_SECTION_ALLOC_KINDS};
    struct kprf_alloc_kind *first = store_next(&kinds);

    if (first)
        history_note_resident(first, resident_most());
}

static void forget(bool is_intact)
{
    (void)is_intact;
    ledger_forget();
    ledger_forget_turns();
    origin_forget();
}

struct feature allocs_feature = {
    .start = untraced_start, .reset = reset, .fork = forget, .finish = finish, .refresh = refresh};
