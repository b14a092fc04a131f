/* All of libc's functions that set a signal's action, a thread's mask or its signal stack. A test
 * holds this list against libc's exports, and against ours. */
#ifndef KPRF_DOORS_H
#define KPRF_DOORS_H

#include <stdbool.h>

/* clang-format off */

/* We stand in front of these: in doors.c, and for the last two rows in features/jumps/. */
#define DOORS_WRAPPED(X) \
    X(sigaction) X(signal) X(bsd_signal) X(ssignal) X(sysv_signal) X(__sysv_signal) X(sigset) \
    X(sigignore) X(siginterrupt) \
    X(pthread_sigmask) X(sigprocmask) X(sighold) X(sigrelse) X(sigblock) X(sigsetmask) \
    X(siggetmask) \
    X(sigaltstack) X(sigstack) \
    X(setcontext) X(swapcontext) \
    X(siglongjmp) X(longjmp) X(_longjmp) X(__longjmp_chk)

/* These need no wrapper. */
#define DOORS_HARMLESS(X) \
    /* Their mask holds only for a sleep, and for a handler, whose entry opens our signals. */ \
    X(sigsuspend) X(__sigsuspend) X(sigpause) X(__sigpause) X(__xpg_sigpause) X(pselect) X(ppoll) \
    X(__ppoll_chk) X(epoll_pwait) X(epoll_pwait2) \
    /* They save the kernel's mask, by which masks.c knows the program's again. */ \
    X(getcontext) X(setjmp) X(_setjmp) X(__sigsetjmp) \
    /* A thread opens our signals as it begins, and so does a process. */ \
    X(pthread_attr_setsigmask_np) X(posix_spawnattr_setsigmask) X(posix_spawnattr_setsigdefault) \
    /* They meet only blocked signals. */ \
    X(sigwait) X(sigwaitinfo) X(sigtimedwait) X(signalfd) X(sigpending) \
    /* No header declares these, and a program can no longer link the last. */ \
    X(__sigaction) X(sigreturn) X(sigvec)

/* clang-format on */

/* For the wrapper of syscall(): the same doors by their numbers. Signal handlers may call these. */
bool doors_include(long number);
long doors_call(long number, long a, long b, long c, long d);

#endif
