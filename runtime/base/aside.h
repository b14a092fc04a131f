/* The one way for the runtime to use a descriptor. Another of the program's threads may count on
 * getting the lowest free number, or dup2 onto it, so ours must not be in its table even for a
 * moment. The work runs in a brief thread that has a table of its own, while the caller sleeps. A
 * process with one thread needs none, as the shield keeps its handlers out.
 *
 * The work has the caller's memory, stack, thread-local storage and lock, but not its tid: take
 * that first, and avoid /proc/thread-self. It sees no descriptor of the program, so it cannot
 * message_say(), and it must close what it opens. Mappings outlast it. It returns 0 or an errno
 * value, which these pass on. Signal handlers may call them, they nest, and errno is left alone. */
#ifndef KPRF_ASIDE_H
#define KPRF_ASIDE_H

#include <stdbool.h>

typedef int aside_work(void *data);

/* Gives EAGAIN if a filter or a limit forbids the thread. A thread costs some 30 us. */
int aside_try(aside_work *work, void *data);

/* For rare work that the profile cannot do without. If the thread is forbidden, it borrows a
 * descriptor after all. */
int aside_run(aside_work *work, void *data);

/* The program is about to share its descriptors with a task that libc does not count. */
void aside_expect_company(void);

/* True only if libc has started no thread. It makes no system call. */
bool aside_is_surely_alone(void);

#endif
