/* Errors, and the exit status that they lead to. */
#ifndef READER_BASE_PROBLEM_H
#define READER_BASE_PROBLEM_H

#include <stdbool.h>

enum status {
    STATUS_DONE = 0,
    STATUS_FAILED = 1, /* unreadable input or failed write */
    STATUS_USAGE = 2,
    STATUS_EXCEEDED = 3, /* diff --fail-above */
};

/* Why something failed, as a phrase to follow "FILE: ". */
struct problem {
    char text[320];
};

__attribute__((format(printf, 2, 3))) void problem_set(struct problem *problem, const char *format,
                                                       ...);

/* For `return FAIL(problem, "...")`. A macro, so that static analysis sees the false. */
#define FAIL(...) (problem_set(__VA_ARGS__), false)

/* Prints "kprf-report: ..." as one line on stderr, made safe for a terminal. */
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);

#endif
