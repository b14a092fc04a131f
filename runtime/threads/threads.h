/* Registers threads, and recycles what they leave.
 *
 * A thread makes calls even after its last destructor, so its lane is recycled only once the
 * kernel says that it is gone: by the next thread to register, or at a dump or the exit. */
#ifndef KPRF_THREADS_H
#define KPRF_THREADS_H

#include "threads/thread.h"

/* These need the write lock. */
void threads_prepare(void);
/* Reads the names of running threads, and merges the records of those that are gone. */
void threads_refresh(void);
/* All threads that may still be there, linked by `next`. The read lock is enough. */
struct thread *threads_first(void);

/* Needs the shield. */
bool threads_is_gone(const struct thread *thread);

/* Signal handlers may call these three. */

/* Gives the calling thread its outermost lane, unless it has one. NULL if there is no room. */
struct lane *threads_register(void);
/* NULL if the calling thread is not registered. */
struct thread *threads_own(void);
/* Whether what the calling thread does now belongs in the profile. */
bool threads_is_recording(void);

/* Ends the calling thread's open calls, as the process is ending. */
void threads_close_own_frames(void);
/* For kprf_thread_end. The caller has acquired the thread's outermost lane. */
void threads_leave(struct lane *lane);

/* After an attach: calls `reset` for each thread that is still there. False, and nothing is done,
 * while one is just ending. */
bool threads_dismiss(void (*reset)(struct thread *thread));

/* In a forked child: drops the parent's threads, then carries on the one that forked. */
void threads_forget(void);
void threads_inherit(const struct thread *old, const char *name);

#endif
