#include "base/lock.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;

static THREAD_LOCAL struct {
    uint64_t signal_mask;
    int saved_errno, cancel_state;
    uint32_t shield_depth, lock_depth;
} held;

static uint64_t signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

/* The raw call, as glibc's would let its own cancellation signal through. */
static void set_mask(const uint64_t *mask, uint64_t *old)
{
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, mask, old, sizeof *mask);
}

void shield_raise(void)
{
    if (held.shield_depth > 0) {
        held.shield_depth++;
        return;
    }
    const uint64_t all = UINT64_MAX;
    set_mask(&all, &held.signal_mask);
    held.shield_depth = 1;
    held.saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &held.cancel_state);
}

void shield_lower(void)
{
    if (--held.shield_depth > 0)
        return;
    /* A handler may run, and overwrite `held`, as soon as the mask is back. */
    int cancel_state = held.cancel_state;
    errno = held.saved_errno;
    set_mask(&held.signal_mask, NULL);
    pthread_setcancelstate(cancel_state, NULL);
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

void lock_read(void)
{
    shield_raise();
    if (held.lock_depth++ == 0)
        pthread_rwlock_rdlock(&lock);
}

void lock_write(void)
{
    shield_raise();
    if (held.lock_depth++ == 0)
        pthread_rwlock_wrlock(&lock);
}

void lock_release(void)
{
    if (--held.lock_depth == 0)
        pthread_rwlock_unlock(&lock);
    shield_lower();
}

bool lock_recover(void)
{
    bool was_free = pthread_rwlock_trywrlock(&lock) == 0;

    pthread_rwlock_init(&lock, NULL);
    return was_free;
}
