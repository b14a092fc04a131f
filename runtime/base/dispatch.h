/* With PR_SET_SYSCALL_USER_DISPATCH, a thread gets SIGSYS for every system call that it makes while
 * a byte of its own says so. Ours must not count. Signal handlers may call these. */
#ifndef KPRF_DISPATCH_H
#define KPRF_DISPATCH_H

#include <stdbool.h>

#define DISPATCH_OPTION 59

/* After the calling thread has turned it on or off. Without a selector, every call is trapped. */
void dispatch_note(bool is_on, volatile char *selector);
bool dispatch_is_on(void);
bool dispatch_traps_all(void);

/* Around our system calls. Pass the result of the first to the second. */
bool dispatch_suspend(void);
void dispatch_resume(bool was_trapping);

#endif
