/* libc's own forms of the functions that the runtime stands in front of. */
#ifndef KPRF_REAL_H
#define KPRF_REAL_H

#include <pthread.h>
#include <setjmp.h>

#include "base/arch.h"

/* A wrapper is weak, so that a program's own definition wins. */
#define WRAPPER EXPORT __attribute__((weak))

typedef void jump_function(struct __jmp_buf_tag *buffer, int value);
typedef int mask_function(int how, const sigset_t *set, sigset_t *old);
typedef int action_function(int signal, const struct sigaction *action, struct sigaction *old);
typedef sighandler_t signal_function(int signal, sighandler_t handler);
typedef int create_function(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
typedef int set_context_function(const ucontext_t *to);
typedef int swap_function(ucontext_t *from, const ucontext_t *to);

extern HIDDEN struct real {
    jump_function *jump, *checked_jump;
    mask_function *set_mask;
    action_function *set_action;
    create_function *create_thread;
    swap_function *swap;
    set_context_function *set_context;
    int (*dlclose)(void *handle);
    bool sees_dlclose; /* false if the runtime came only with a plugin, and stands behind libc */
    bool is_static, precedes_libc, is_resolved;
} real;

/* Looks them up ahead of time, as a signal handler could not. */
void real_resolve(void);

#define REAL(name) (real_resolve(), real.name)

/* Any other function that follows the runtime's in a dynamic program, after real_resolve(). */
void *real_next(const char *name);

#endif
