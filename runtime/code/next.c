#include "code/next.h"

#include <spawn.h>

#include "base/attached.h"
#include "base/lock.h"

LASTING struct next next;

/* See code/real.c. posix_spawnp brings this one out of libc.a. */
extern HIDDEN __attribute__((weak)) exec_function __execvpe;
clone_function __clone;

__attribute__((used)) static void (*const pull_from_libc_a)(void) = (void (*)(void))posix_spawnp;

#define FIND(member, name) next.member = (__typeof__(next.member))real_next(name)

static void find_all(void)
{
    FIND(syscall, "syscall");
    FIND(prctl, "prctl");
    FIND(clone, "clone");
    FIND(execve, "execve");
    FIND(execvpe, "execvpe");
    FIND(fexecve, "fexecve");
    FIND(daemon, "daemon");
    FIND(exit, "_exit");
    FIND(name_thread, "pthread_setname_np");
}

__attribute__((constructor(101))) void next_resolve(void)
{
    if (load_acquire(&next.is_resolved))
        return;
    shield_raise();
    if (REAL(is_static)) {
        next.clone = __clone;
        next.execvpe = __execvpe;
    } else {
        find_all();
    }
    store_release(&next.is_resolved, true);
    shield_lower();
}
