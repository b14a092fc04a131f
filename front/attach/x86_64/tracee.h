/* One thread under ptrace, stopped and let go so that it notices nothing. */
#ifndef FRONT_ATTACH_TRACEE_H
#define FRONT_ATTACH_TRACEE_H

#include <sys/user.h>

#include "attach/space.h"
#include "attach/x86_64/stub.h"

/* The kernel's own results for an interrupted call. Only a tracer sees them. */
enum { RESTART = 512, RESTART_ALWAYS, RESTART_UNLESS_HANDLED, RESTART_FROM_BLOCK = 516 };

#define TRACEE_NO_LIMIT UINT32_MAX
#define TRACEE_TICK_SIGNAL 32
#define STUB_MOST_BYTES 320
/* Older headers lack these. */
#define SYSTEM_EPOLL_PWAIT2 441
#define SYSTEM_IO_URING_ENTER 426

struct tracee {
    struct space *space;
    int32_t tid;                   /* 0 while no thread is traced */
    struct user_regs_struct own;   /* what it has when it is let go */
    int signal;                    /* one that it was about to take, or 0 */
    uint64_t asleep_ns;            /* since when it has surely been in its system call */
    uint64_t stub;                 /* where that has room in the process */
    bool has_stub, keeps_stub;     /* it is kept if some thread is left to run in it */
    char padding[STUB_MOST_BYTES]; /* what the stub has replaced */
};

enum stop { STOP_GONE, STOP_LATE, STOP_INTERRUPTED, STOP_SYSTEM_CALL, STOP_SIGNAL };

/* False if the process has no room for the stub. */
bool tracee_prepare(struct tracee *tracee, struct space *space);

/* Stops a thread, and fills in `own`. Sets errno if it fails. */
bool tracee_seize(struct tracee *tracee, int32_t tid);
/* Stops it if it is running, or brings it from a system call's stop to where signals are taken. */
bool tracee_interrupt(struct tracee *tracee, bool is_running);
/* Takes the registers of an interrupted thread as its own. */
bool tracee_adopt_registers(struct tracee *tracee);
/* Runs it to the next start or end of a system call, or to a signal, which is then in `signal`. */
enum stop tracee_step(struct tracee *tracee, uint32_t limit_ms, struct user_regs_struct *now);
/* Goes on waiting after STOP_LATE. */
enum stop tracee_await(struct tracee *tracee, uint32_t limit_ms, struct user_regs_struct *now);
bool tracee_set(const struct tracee *tracee, const struct user_regs_struct *registers);
/* For an interrupted thread. Gives it its own registers, and takes the stub out again. */
void tracee_let_go(struct tracee *tracee);

/* Whether it was waiting in a system call, which it will make again. */
bool tracee_is_restarting(const struct tracee *tracee);

bool tracee_place_stub(struct tracee *tracee);
/* Writes bytes below that place on its stack, and returns their address; or 0. */
uint64_t tracee_push(const struct tracee *tracee, uint64_t sp, void *bytes, size_t size);
/* Writes a frame that leads back to `own`, and returns its address; or 0. */
uint64_t tracee_push_frame(const struct tracee *tracee);

static inline uint64_t tracee_label(const struct tracee *tracee, const char *label)
{
    return tracee->stub + ((uintptr_t)label - (uintptr_t)stub_start);
}

#endif
