/* Borrows one thread of another process, to call functions in it. The other threads run on.
 *
 * The thread is taken where it holds no lock of malloc's or the loader's. It works on a stack of
 * its own with all signals blocked, and then goes on exactly where it was, also in the middle of a
 * system call. If we die at any point, it finishes the call that it is in and goes back by itself.
 * SIGCHLD must be blocked. */
#ifndef FRONT_ATTACH_VISIT_H
#define FRONT_ATTACH_VISIT_H

#include <linux/filter.h>

#include "attach/space.h"

struct visit;

struct places {
    uint64_t *items;
    size_t count;
};

/* NULL if no thread could be had within that time. */
struct visit *visit_begin(struct space *space, unsigned patience_ms, struct problem *problem);
/* Copies bytes into the process. Their address there is good until the next; 0 if they are too
 * many. */
uint64_t visit_bytes(struct visit *visit, const void *bytes, size_t size);
/* Stops the other threads too, until the visit ends. Gives all the places, from malloc, at which a
 * thread will go on other than by a return. False if one could not be stopped. */
bool visit_halt(struct visit *visit, struct places *standing);
/* False if the process has ended, or the call could not be made. */
bool visit_call(struct visit *visit, uint64_t function, const uint64_t arguments[static 3],
                uint64_t *result, struct problem *problem);
void visit_end(struct visit *visit);

/* Has one thread call a function that a signal handler might, wherever the thread stands. The last
 * argument becomes a struct kprf_stopped. False if the thread is gone or had better not be stopped;
 * one whose timeout would start anew is stopped only if that `is_urgent`. */
bool visit_in_passing(struct space *space, int32_t tid, bool is_urgent, uint64_t function,
                      const uint64_t arguments[static 2], uint64_t *result);

/* Calls `judge` with each seccomp filter of the thread, which it stops for a moment. False if they
 * cannot be read, which takes CAP_SYS_ADMIN. */
bool visit_filters(struct space *space, int32_t tid,
                   void (*judge)(const struct sock_filter *steps, size_t count, void *data),
                   void *data);

#endif
