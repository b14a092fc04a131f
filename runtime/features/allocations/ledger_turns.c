#include "features/allocations/ledger_turns.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/lock.h"
#include "file/store.h"

#define PATIENCE_NS 2000000
/* A handler that jumps away may leave a turn that never ends. */
#define MOST_QUEUED (1U << 20)

enum turn { TURN_FREE, TURN_TAKEN, TURN_AWAITED };

struct queued {
    struct queued *next;
    struct ledger_change change;
    char kind[];
};

/* The process's lock guards the queue. No signal can stop a thread that holds that. */
static struct turns {
    uint32_t state; /* enum turn */
    bool is_stalled;
    uint32_t queued_count;
    struct queued *first, *last;
} turns;

/* A handler need not wait for the turn that it has interrupted. */
static THREAD_LOCAL bool is_in_turn;

static bool try_to_begin(void)
{
    uint32_t expected = TURN_FREE;

    return __atomic_compare_exchange_n(&turns.state, &expected, TURN_TAKEN, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

static uint32_t exchange_state(enum turn state)
{
    return __atomic_exchange_n(&turns.state, state, __ATOMIC_SEQ_CST);
}

/* False if that took too long. */
static bool futex(int operation, uint32_t value)
{
    const struct timespec patience = {.tv_nsec = PATIENCE_NS};
    int saved_errno = errno;
    bool is_timely =
        syscall(SYS_futex, &turns.state, operation, value, &patience) >= 0 || errno == EAGAIN;

    errno = saved_errno;
    return is_timely;
}

static bool begin(void)
{
    if (likely(try_to_begin()))
        return true;
    while (!is_in_turn && !load_relaxed(&turns.is_stalled)) {
        if (exchange_state(TURN_AWAITED) == TURN_FREE)
            return true;
        if (!futex(FUTEX_WAIT_PRIVATE, TURN_AWAITED))
            return false;
    }
    return false;
}

static size_t size_of_queued(const char *kind)
{
    return sizeof(struct queued) + strlen(kind) + 1;
}

/* Until it is made, the change counts as lost. */
static bool enqueue(const struct ledger_change *change)
{
    lock_write();
    struct queued *queued =
        turns.queued_count < MOST_QUEUED ? heap_alloc(size_of_queued(change->kind)) : NULL;
    atomic_add(&store_process->lost_allocations, 1);
    if (queued) {
        queued->change = *change;
        queued->change.kind = memcpy(queued->kind, change->kind, strlen(change->kind));
        *(turns.last ? &turns.last->next : &turns.first) = queued;
        turns.last = queued;
        turns.queued_count++;
        __atomic_store_n(&turns.is_stalled, true, __ATOMIC_SEQ_CST);
    }
    lock_release();
    return queued != NULL;
}

static void apply_queue(void)
{
    lock_write();
    atomic_add(&store_process->lost_allocations,
               -MIN(store_process->lost_allocations, (uint64_t)turns.queued_count));
    for (struct queued *queued = turns.first, *next; queued; queued = next) {
        next = queued->next;
        ledger_apply(&queued->change);
        heap_free(queued, size_of_queued(queued->kind));
    }
    turns.first = turns.last = NULL;
    turns.queued_count = 0;
    store_release(&turns.is_stalled, false);
    lock_release();
}

static void end(void)
{
    if (exchange_state(TURN_FREE) == TURN_AWAITED)
        futex(FUTEX_WAKE_PRIVATE, 1);
}

uint64_t ledger_take_turn(const struct ledger_change *change)
{
    uint64_t result;

    if (likely(begin())) {
        is_in_turn = true;
        signal_fence();
        if (unlikely(load_acquire(&turns.is_stalled)))
            apply_queue();
        result = ledger_apply(change);
        is_in_turn = false;
        end();
    } else {
        result = enqueue(change) && change->action != LEDGER_RELEASE;
    }
    /* Whichever comes last of a turn's end and a queued change finds the other. */
    while (unlikely(__atomic_load_n(&turns.is_stalled, __ATOMIC_SEQ_CST)) && try_to_begin()) {
        apply_queue();
        end();
    }
    return result;
}

void ledger_forget_turns(void)
{
    turns = (struct turns){0};
}
