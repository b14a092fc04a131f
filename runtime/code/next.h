/* What follows our wrappers of the calls that end, copy or confine a process: libc's functions, or
 * another interposer's. A member is NULL where there is none to be had, in a static program, and
 * the wrapper then makes the system call itself. */
#ifndef KPRF_NEXT_H
#define KPRF_NEXT_H

#include "code/real.h"

typedef int exec_function(const char *path, char *const arguments[], char *const environment[]);
typedef int clone_function(int (*function)(void *), void *stack, int flags, void *argument, ...);

extern HIDDEN struct next {
    long (*syscall)(long number, ...);
    int (*prctl)(int option, ...);
    clone_function *clone;
    exec_function *execve, *execvpe;
    int (*fexecve)(int file, char *const arguments[], char *const environment[]);
    int (*daemon)(int keeps_directory, int keeps_streams);
    void (*exit)(int status);
    int (*name_thread)(pthread_t thread, const char *name);
    bool is_resolved;
} next;

/* Also runs as a constructor, since a signal handler or a vfork child could not do this. A wrapper
 * that malloc may call while it starts up must not ask for it. */
void next_resolve(void);

#endif
