/* How `kprf attach` talks to libkprf-attach.so, once that is in a process. kprf has one of the
 * process's threads call the library's ELF entry point, a kprf_visit_function. */
#ifndef KPRF_ATTACH_H
#define KPRF_ATTACH_H

#include <stdint.h>

#define KPRF_ATTACH_LIBRARY "libkprf-attach.so"
/* The other files in the folder that kprf makes for a process. */
#define KPRF_ATTACH_ORDER "order"
#define KPRF_ATTACH_EXCLUSIONS "exclusions"
/* The library stays in a process for good, so a later kprf may meet it. Change this with anything
 * in this file. */
#define KPRF_ATTACH_PROTOCOL 3

enum kprf_request {
    KPRF_REQUEST_JOIN, /* start a profile; `order` is the path of a struct kprf_order */
    /* Finish it, and undo what the process can see. The answer is AGAIN if some code can be put
     * back only by CHANGE_CODE. */
    KPRF_REQUEST_LEAVE,
    /* Free its memory. If the answer is AGAIN, the runtime has to see where all threads stand. */
    KPRF_REQUEST_RELEASE,
    /* While all other threads are stopped: hook the functions to instrument or, after LEAVE, put
     * back the rest. `order` is a struct kprf_standing. The answer is AGAIN if a thread is in the
     * way, and TAKEN if one holds the runtime's lock. */
    KPRF_REQUEST_CHANGE_CODE,
    /* Any thread may make these, wherever it stands. `order` is a struct kprf_stopped. */
    KPRF_REQUEST_LEND_STACK,
    KPRF_REQUEST_NOTE_SLEEP,
    KPRF_REQUEST_RETURN_STACK, /* the answer is UNRELEASED while other threads have theirs */
};

enum kprf_answer {
    KPRF_ANSWER_DONE,
    KPRF_ANSWER_OTHER_PROTOCOL,
    KPRF_ANSWER_TAKEN,      /* another attach is going on */
    KPRF_ANSWER_UNRELEASED, /* an earlier one has left, and has yet to be released */
    KPRF_ANSWER_FAILED,
    KPRF_ANSWER_AGAIN,
};

typedef enum kprf_answer kprf_visit_function(int protocol, enum kprf_request request,
                                             const void *order);

struct kprf_stopped {
    int64_t system_call;    /* that it will go back to, or -1 */
    uint64_t registers[17]; /* as a signal's frame has them, up to %rip */
};

/* Where threads will go on, other than by a return. */
struct kprf_standing {
    uint64_t count;
    uintptr_t places[];
};

/* A file that the processes map, and their children inherit. */
struct kprf_order {
    /* A robust futex that holds the id of kprf's guard. The kernel clears that when the guard ends,
     * however it does, and a process that finds it so leaves by itself. */
    uint32_t lease;
    uint32_t traces_allocations, no_children;
    uint32_t said;       /* how many bytes of `messages` have been taken */
    char messages[8192]; /* lines for the user: the process's standard error is not ours */
    char variables[];    /* NAME=VALUE, each with its NUL, and then an empty one */
};

#endif
