/* Registers threads, and recycles what they leave.
 *
 * A thread makes calls even after its last destructor, so its lane is recycled only once the
 * kernel says that it is gone: by the next thread to register, or at a dump or the exit. */
#ifndef KPRF_THREADS_H
#define KPRF_THREADS_H

#include "calls/lane.h"

/* These need the write lock. */
void threads_prepare(void);
/* Reads the names of running threads, and merges the records of those that are gone. */
void threads_refresh(void);
/* The outermost lanes of all running threads, linked by `next`. */
struct lane *threads_first(void);

/* Makes `to` the outermost lane of `from`'s thread. Needs the write lock. */
void threads_hand_over(const struct lane *from, struct lane *to);

/* Gives the calling thread its outermost lane, unless it has one. NULL if there is no room. */
struct lane *threads_register(void);

/* Ends the calling thread's open calls, as the process is ending. */
void threads_close_own_frames(void);

/* In a forked child: drops the parent's threads, then carries on the one that forked. */
void threads_forget(bool is_intact);
void threads_inherit(const struct lane *old, const char *name);

/* See kprf.h. */
void threads_name(const char *name);
void threads_end(void);

#endif
