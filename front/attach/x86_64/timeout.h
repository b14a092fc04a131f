/* epoll_wait and a few others start their timeout anew when they are made again, and the kernel
 * does not tell what was left of it. But it tells when the thread last ran, so we shorten the
 * timeout. */
#ifndef FRONT_ATTACH_TIMEOUT_H
#define FRONT_ATTACH_TIMEOUT_H

#include "attach/proc_files.h"
#include "attach/x86_64/tracee.h"

/* Just before a thread is stopped: when it fell asleep in such a call, by the monotonic clock, and
 * rather later than sooner. */
struct dozing {
    uint64_t since_ns; /* 0 if that is not known */
    uint64_t sleeps;
};

struct dozing timeout_look(int32_t tid);
/* Once it has stopped: `since_ns`, or the present if it may have woken meanwhile. */
uint64_t timeout_confirm(int32_t tid, struct dozing dozing);

/* Takes the time since `asleep_ns` off the timeout in its own registers, if it has one. */
void timeout_shorten(struct tracee *tracee);

/* Whether a stop might put off the end of the thread's wait by more than a second. */
bool timeout_would_suffer(const struct space *space, int32_t tid);

#endif
