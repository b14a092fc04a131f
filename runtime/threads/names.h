/* Threads' names. */
#ifndef KPRF_NAMES_H
#define KPRF_NAMES_H

#include "threads/thread.h"

void names_set(struct kprf_thread *record, const char *name);

/* For kprf_thread_name: from now on the kernel's name for the thread is ignored. */
void names_give(struct thread *thread, const char *name);

/* Takes the kernel's name for a thread. Needs the shield. */
void names_read(struct thread *thread);

#endif
