/* What the programs with known answers share. */
#ifndef KNOWN_H
#define KNOWN_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __clang__
#define NOINLINE __attribute__((noinline))
#else
#define NOINLINE __attribute__((noipa))
#endif
#define INLINED static inline __attribute__((always_inline))
#define UNSEEN static __attribute__((no_instrument_function, noinline, unused))

/* Keeps the compiler from dropping a call or an object. */
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")
#define LEAF(name)           \
    NOINLINE void name(void) \
    {                        \
        USE(0);              \
    }                        \
    struct known

/* Adds a header line whose number only the run can know. */
UNSEEN void answer(const char *line, long number)
{
    FILE *answers = fopen("answers", "a");

    fprintf(answers, "// %s %ld\n", line, number);
    fclose(answers);
}

UNSEEN void alarm_every(long microseconds)
{
    const struct itimerval timer = {{0, microseconds}, {0, microseconds}};

    setitimer(ITIMER_REAL, &timer, NULL);
}

/* For a handler's `count`th run. On a slow machine, signals at a fixed rate would starve the rest.
 */
UNSEEN void ease_alarms(long count, long first_microseconds)
{
    if (count % 1000 == 0)
        alarm_every(first_microseconds + count / 4);
}

UNSEEN void handle(int number, void (*handler)(int), int flags)
{
    static struct sigaction action;

    action.sa_handler = handler;
    action.sa_flags = flags;
    sigaction(number, &action, NULL);
}

UNSEEN void use_signal_stack(void *memory, size_t size)
{
    const stack_t stack = {memory, 0, size};

    sigaltstack(&stack, NULL);
}

UNSEEN void make_coroutine(ucontext_t *context, void (*body)(void), void *stack, size_t size,
                           ucontext_t *next)
{
    getcontext(context);
    context->uc_stack.ss_sp = stack;
    context->uc_stack.ss_size = size;
    context->uc_link = next;
    makecontext(context, body, 0);
}

UNSEEN void run_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, body, argument) != 0 || pthread_join(thread, NULL) != 0)
        abort();
}

UNSEEN void await_success(pid_t child)
{
    int status = -1;

    while (waitpid(child, &status, 0) < 0)
        continue;
    if (status != 0)
        exit(1);
}

#endif
