#include "base/lock.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/dispatch.h"
#include "base/invariant.h"

#define WRITER (UINT32_C(1) << 30)
#define SLEEPERS (UINT32_C(1) << 31)
#define YIELDS 2

/* The number of readers, and those two bits. Not libc's lock, whose system calls we could not
 * keep from a seccomp filter: without futex, this one spins. */
static uint32_t lock;

static THREAD_LOCAL struct {
    uint64_t signal_mask;
    long own_sleeps;
    int saved_errno, cancel_state, cancel_type;
    uint32_t shield_depth, lock_depth;
    uint32_t share; /* what this thread has added to the lock */
    bool has_mask, was_trapping, is_in_own_handler;
} held;

static uint64_t signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

/* The raw call, as glibc's would let its own cancellation signal through. */
static bool set_mask(const uint64_t *mask, uint64_t *old)
{
    return syscall(SYS_rt_sigprocmask, SIG_SETMASK, mask, old, sizeof *mask) == 0;
}

void shield_raise(void)
{
    if (held.shield_depth > 0) {
        held.shield_depth++;
        return;
    }
    const uint64_t all = ~signal_bit(SIGBUS);
    int saved_errno = errno;
    if (held.is_in_own_handler)
        held.signal_mask = all;
    held.has_mask = !held.is_in_own_handler && set_mask(&all, &held.signal_mask);
    held.was_trapping = dispatch_suspend();
    held.shield_depth = 1;
    held.saved_errno = saved_errno;
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &held.cancel_type);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &held.cancel_state);
}

void shield_lower(void)
{
    INVARIANT(held.shield_depth > held.lock_depth);
    if (--held.shield_depth > 0)
        return;
    /* A handler may run, and overwrite `held`, as soon as the mask is back. */
    int cancel_state = held.cancel_state, cancel_type = held.cancel_type;
    const uint64_t mask = held.signal_mask;
    held.signal_mask = 0;
    errno = held.saved_errno;
    dispatch_resume(held.was_trapping);
    if (held.has_mask)
        set_mask(&mask, NULL);
    /* If the first of these acted on a cancellation, glibc would not set the thread's result. */
    pthread_setcancelstate(cancel_state, NULL);
    if (cancel_type != PTHREAD_CANCEL_DEFERRED)
        pthread_setcanceltype(cancel_type, NULL);
}

bool shield_note_own_handler(bool is_in)
{
    bool was_in = held.is_in_own_handler;

    held.is_in_own_handler = is_in;
    return was_in;
}

bool shield_is_up(void)
{
    return held.shield_depth > 0;
}

bool shield_hides_blocked(int signal)
{
    return held.signal_mask & signal_bit(signal);
}

void shield_unblock_later(int signal)
{
    held.signal_mask &= ~signal_bit(signal);
}

void shield_discard(int signal)
{
    const uint64_t set = signal_bit(signal);
    const struct timespec at_once = {0};
    int cause = errno;

    syscall(SYS_rt_sigtimedwait, &set, NULL, &at_once, sizeof set);
    errno = cause;
}

static bool replace_lock(uint32_t seen, uint32_t wanted)
{
    return __atomic_compare_exchange_n(&lock, &seen, wanted, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

static long count_sleeps(void)
{
    struct rusage usage;

    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw : 0;
}

void shield_begin_sleep(void)
{
    held.own_sleeps -= count_sleeps();
}

void shield_end_sleep(void)
{
    held.own_sleeps += count_sleeps();
}

long shield_own_sleeps(void)
{
    return held.own_sleeps;
}

/* A holder that takes long has most likely lost its CPU, so it is offered ours. Sleepers are all
 * woken at once: one by one, each would wait for a CPU while the rest slept on a free lock. */
static void acquire(uint32_t share, uint32_t obstacles)
{
    shield_raise();
    if (held.lock_depth++ > 0)
        return;
    held.share = share;
    for (unsigned tries = 0;;) {
        uint32_t seen = load_relaxed(&lock);
        if (!(seen & obstacles)) {
            if (replace_lock(seen, seen + share))
                return;
        } else if (tries++ < YIELDS) {
            syscall(SYS_sched_yield);
        } else if (replace_lock(seen, seen | SLEEPERS)) {
            shield_begin_sleep();
            syscall(SYS_futex, &lock, FUTEX_WAIT_PRIVATE, seen | SLEEPERS, NULL);
            shield_end_sleep();
        }
    }
}

void lock_read(void)
{
    acquire(1, WRITER);
}

bool lock_is_free(void)
{
    return !(load_relaxed(&lock) & ~SLEEPERS);
}

void lock_write(void)
{
    INVARIANT(!lock_is_held() || lock_is_held_for_writing());
    acquire(WRITER, ~SLEEPERS);
}

bool lock_is_held(void)
{
    return held.lock_depth > 0;
}

bool lock_is_held_for_writing(void)
{
    return lock_is_held() && held.share == WRITER;
}

void lock_release(void)
{
    INVARIANT(lock_is_held());
    if (--held.lock_depth == 0 &&
        __atomic_sub_fetch(&lock, held.share, __ATOMIC_RELEASE) == SLEEPERS &&
        replace_lock(SLEEPERS, 0))
        syscall(SYS_futex, &lock, FUTEX_WAKE_PRIVATE, INT_MAX);
    shield_lower();
}

bool lock_recover(void)
{
    return !(__atomic_exchange_n(&lock, 0, __ATOMIC_RELAXED) & WRITER);
}
