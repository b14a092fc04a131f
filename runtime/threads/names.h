/* Threads' names. */
#ifndef KPRF_NAMES_H
#define KPRF_NAMES_H

#include "threads/thread.h"

void names_set(struct kprf_thread *record, const char *name);

/* For kprf_thread_name: from now on the kernel's name for the thread is ignored. */
void names_give(struct thread *thread, const char *name);

/* Takes the kernel's name for a thread. Needs the shield, unless it is the calling one. */
void names_read(struct thread *thread);

/* The program has set the kernel's name for a thread, or with a `tid` of 0 for the calling one. */
void names_note(int32_t tid, const char *name);

/* A name can also be written to /proc, unseen. This reads the calling thread's now and then.
 * Signal handlers may call it. */
void names_poll(struct thread *thread);

#endif
