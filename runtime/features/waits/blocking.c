#include "features/waits/blocking.h"

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "features/waits/descriptors.h"

static bool is_lock(const struct blocking_call *call)
{
    return call->kind == KPRF_WAIT_LOCK;
}

static bool was_taken(const struct blocking_call *call, long result)
{
    return (int)result == 0 || (call->style == ON_MUTEX && (int)result == EOWNERDEAD);
}

/* libc rejects a bad deadline even if there is no need to wait. */
static bool has_sound_deadline(const struct blocking_call *call, const long *arguments)
{
    const struct timespec *deadline = (const struct timespec *)arguments[call->deadline];
    clockid_t clock =
        call->deadline == CLOCK_AND_DEADLINE ? (clockid_t)arguments[1] : CLOCK_REALTIME;

    return call->deadline == NO_DEADLINE ||
           (deadline && (uint64_t)deadline->tv_nsec < NS_PER_SECOND &&
            (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC));
}

static bool attempt_semaphore(const struct blocking_call *call, long semaphore)
{
    int saved = errno;

    /* sem_wait and sem_timedwait act on a cancellation even if there is no need to wait. */
    if (call->deadline != CLOCK_AND_DEADLINE)
        pthread_testcancel();
    bool was_free = (int)call->attempt(semaphore, 0, 0, 0, 0, 0) == 0;
    errno = saved;
    return was_free;
}

bool blocking_attempt(const struct blocking_call *call, const long *arguments, uintptr_t site,
                      long *result)
{
    bool is_mutex = call->style == ON_MUTEX || call->style == ON_C11_MUTEX;

    *result = 0;
    if (!has_sound_deadline(call, arguments))
        return false;
    if (call->style == ON_SEMAPHORE)
        return attempt_semaphore(call, arguments[0]);
    if (is_mutex && !blocking_is_plain_mutex(arguments[0])) {
        if (load_relaxed(&((pthread_mutex_t *)arguments[0])->__data.__owner))
            return false;
        *result = call->real(arguments[0], arguments[1], arguments[2], 0, 0, 0);
    } else if ((int)call->attempt(arguments[0], 0, 0, 0, 0, 0) != 0) {
        return false;
    }
    if (was_taken(call, *result))
        blocking_note_taken(call->style, arguments[0], site);
    return true;
}

static void find_subject(struct wait_subject *subject, enum blocking_style style,
                         const long *arguments)
{
    switch (style) {
    case ON_DESCRIPTOR:
    case ON_LISTENER:
        subject->name = descriptors_name((int)arguments[0]);
        break;
    case ON_STREAM:
        subject->name = descriptors_name(((const FILE *)arguments[0])->_fileno);
        break;
    case ON_NOTHING:
    case ON_BARRIER:
    case ON_CONNECTING:
    case ON_POLLED:
        break;
    default:
        subject->object = (uintptr_t)arguments[0];
    }
}

void blocking_begin(struct blocked *blocked, const struct blocking_call *call,
                    const long *arguments, uintptr_t site, uintptr_t function)
{
    struct waiting *waiting = &blocked->waiting;

    waiting->record = NULL;
    waiting->subject = (struct wait_subject){.kind = call->kind, .site = site};
    blocked->lock_awaited_at = 0;
    if (call->style == ON_CONDITION)
        blocking_note_unlocking(arguments[1]);
    if (!waits_is_recording(function))
        return;
    find_subject(&waiting->subject, call->style, arguments);
    if (is_lock(call)) {
        blocked->lock_awaited_at = this_lane->top->start ? this_lane->top->start : clock_now();
        waiting->subject.holder = holders_await((uintptr_t)arguments[0], blocked->lock_awaited_at);
    }
    waits_begin(waiting);
    if (is_lock(call) && waiting->record)
        holders_show((uintptr_t)arguments[0], waiting->record);
}

/* The program's pointers are read only once the kernel has accepted them. */
static void name_afterwards(struct wait_subject *subject, enum blocking_style style,
                            const long *arguments, int result)
{
    if (style == ON_POLLED && result >= 0 && arguments[1] == 1)
        subject->name = descriptors_name(((const struct pollfd *)arguments[0])->fd);
    if (style == ON_CONNECTING && (result == 0 || errno == EINPROGRESS || errno == ECONNREFUSED ||
                                   errno == ETIMEDOUT || errno == ENOENT))
        subject->name = descriptors_connect((int)arguments[0], (const void *)arguments[1],
                                            (socklen_t)arguments[2]);
}

void blocking_end(const struct blocked *blocked, const struct blocking_call *call,
                  const long *arguments, long result)
{
    struct wait_subject subject = blocked->waiting.subject;

    if (call->style == ON_CONNECTING)
        descriptors_forget((int)arguments[0]);
    if (call->style == ON_LISTENER && (int)result >= 0 && gate_is_open())
        descriptors_accept((int)arguments[0], (int)result);
    if (call->style == ON_CONDITION && (int)result != EPERM && (int)result != EINVAL)
        blocking_note_taken(ON_MUTEX, arguments[1], subject.site);
    if (blocked->lock_awaited_at)
        subject.holder = holders_finish(subject.object, blocked->lock_awaited_at);
    if (is_lock(call) && was_taken(call, result))
        blocking_note_taken(call->style, arguments[0], subject.site);
    if (!blocked->waiting.record || !gate_is_open())
        return;
    name_afterwards(&subject, call->style, arguments, (int)result);
    waits_end(&blocked->waiting, &subject);
}
