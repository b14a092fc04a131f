/* The process's one rwlock, and the shield that makes libc safe to use from a hook.
 * Signal handlers may call all of these. All of them nest. */
#ifndef KPRF_LOCK_H
#define KPRF_LOCK_H

#include "base/arch.h"

/* Until the matching shield_lower(), this thread takes no signal and cannot be cancelled,
 * and hooks that fire (the program may have replaced a libc function) are ignored.
 * errno comes back as it was. SIGBUS stays open: see features/faults/faults.h. */
void shield_raise(void);
void shield_lower(void);
bool shield_is_up(void);
/* In a handler of ours the kernel has set the shield's mask already, which saves two system calls.
 * Returns the setting before. */
bool shield_note_own_handler(bool is_in);
/* Edit the signal mask that comes back when the shield is lowered. */
bool shield_hides_blocked(int signal);
void shield_unblock_later(int signal);
/* Drops a signal that our own system call has just raised. Needs the shield. */
void shield_discard(int signal);

/* Around a sleep of the runtime's own, under the shield. The kernel counts it as the thread's, and
 * the last tells how many of that count are ours. */
void shield_begin_sleep(void);
void shield_end_sleep(void);
long shield_own_sleeps(void);

/* Each raises the shield too. A reader must not go on to write. */
void lock_read(void);
void lock_write(void);
void lock_release(void);
/* Only while every other thread is stopped. */
bool lock_is_free(void);

/* For invariants. */
bool lock_is_held(void);
bool lock_is_held_for_writing(void);

/* In a forked child. False if another thread held the write lock, so that what it guards may be
 * half changed. */
bool lock_recover(void);

#endif
