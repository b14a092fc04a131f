/* What each kind of blocking call does around the real one. All take at most six arguments, and
 * those and the result are integers, so that one type of function stands for them all.
 * Signal handlers may call these, and errno is left alone. */
#ifndef KPRF_BLOCKING_H
#define KPRF_BLOCKING_H

#include <errno.h>
#include <pthread.h>

#include "features/waits/waits.h"

#define BLOCKING_ARGUMENTS 6

typedef long blocking_function(long, long, long, long, long, long);

/* What the first argument is, and what else has to be done. */
enum blocking_style {
    ON_NOTHING,
    ON_ADDRESS,
    ON_DESCRIPTOR,
    ON_STREAM,
    ON_LISTENER,
    ON_CONNECTING,
    ON_POLLED,
    ON_BARRIER,
    ON_CONDITION, /* it ends by taking the mutex in the second argument */
    /* These are recorded only if an attempt that cannot block has failed. */
    ON_SEMAPHORE,
    ON_MUTEX,
    ON_C11_MUTEX,
    ON_RWLOCK,
    ON_READ_LOCK,
};

/* The index of the argument that is a deadline; a clock precedes a third. */
enum blocking_deadline { NO_DEADLINE, DEADLINE, CLOCK_AND_DEADLINE };

struct blocking_call {
    blocking_function *real, *attempt; /* set when the first slot is bound */
    blocking_function *wrapper;
    const char *name, *attempt_name;
    const char *title; /* in reports; NULL if it is not recorded */
    enum kprf_wait_kind kind;
    enum blocking_style style;
    enum blocking_deadline deadline;
};

/* Robust mutexes and those that change priorities have rules of their own, which an attempt may
 * not keep to. */
INLINE bool blocking_is_plain_mutex(long mutex)
{
    enum { ROBUST = 16, INHERITS = 32, PROTECTS = 64 };

    return !(load_relaxed(&((pthread_mutex_t *)mutex)->__data.__kind) &
             (ROBUST | INHERITS | PROTECTS));
}

/* A recursive mutex is held by the outermost call that took it. */
INLINE bool blocking_is_nested(long mutex)
{
    return unlikely(load_relaxed(&((pthread_mutex_t *)mutex)->__data.__count) > 1);
}

INLINE void blocking_note_taken(enum blocking_style style, long lock, uintptr_t site)
{
    if (style == ON_READ_LOCK)
        holders_share((uintptr_t)lock, holders_self(site));
    else if (style == ON_RWLOCK || !blocking_is_nested(lock))
        holders_take((uintptr_t)lock, holders_self(site));
}

INLINE void blocking_note_unlocking(long mutex)
{
    if (!blocking_is_nested(mutex))
        holders_release((uintptr_t)mutex);
}

/* Makes the call if it does not have to wait, and then returns true. */
bool blocking_attempt(const struct blocking_call *call, const long *arguments, uintptr_t site,
                      long *result);

struct blocked {
    struct waiting waiting;
    uint64_t lock_awaited_at;
};

/* `function` is what the hooks were told. The first follows the entry hook, and the second the
 * exit hook. */
void blocking_begin(struct blocked *blocked, const struct blocking_call *call,
                    const long *arguments, uintptr_t site, uintptr_t function);
void blocking_end(const struct blocked *blocked, const struct blocking_call *call,
                  const long *arguments, long result);

#endif
