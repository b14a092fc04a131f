/* A guest is a child of clone(CLONE_VM) that has no thread-local storage of its own, and so sees
 * that of the thread that made it. While one lives, that thread's hooks all take the slow path,
 * which tells the two apart and counts the guest's calls as lost. Signal handlers may call these.
 */
#ifndef KPRF_GUESTS_H
#define KPRF_GUESTS_H

#include <sys/syscall.h>
#include <unistd.h>

#include "base/arch.h"

extern HIDDEN THREAD_LOCAL struct guests {
    int32_t count, host;
} guests;

INLINE bool guests_exist(void)
{
    return unlikely(load_relaxed(&guests.count) > 0);
}

INLINE bool guests_is_caller(void)
{
    return guests_exist() && syscall(SYS_gettid) != guests.host;
}

/* Before a guest is made, and when it has made its last call or could not be made. */
void guests_arrive(void);
void guests_leave(void);

#endif
