/* What /proc says about a process. Reading it needs no help from the process. */
#ifndef READER_LOAD_PROC_H
#define READER_LOAD_PROC_H

#include <stdbool.h>
#include <stdint.h>

#include "kprf_format/waits.h"

struct proc_status {
    uint64_t birth; /* as in struct kprf_process */
    uint64_t user_ns, system_ns;
    uint64_t resident_bytes, peak_resident_bytes;
    int32_t leader;  /* the process, if the id is a thread's */
    int32_t own_pid; /* as it sees itself: another number inside a container */
    /* A thread that has not ended, or 0. /proc shows no memory for a main thread that has. */
    int32_t living_thread;
    uint32_t running_threads, waiting_threads;
};

/* False if there is no such process. */
bool proc_read(int32_t pid, struct proc_status *status);

/* 0 if it has none, or there is no such process. */
int32_t proc_parent(int32_t pid);

/* The kernel's letter, such as R for running; 0 if there is no such thread. */
char proc_thread_state(int32_t pid, int32_t tid);

/* A thread's figures now, as in the mark of a struct kprf_life. */
bool proc_read_life(int32_t pid, int32_t tid, struct kprf_life_times *times);

/* If the process is `kprf run`, the program that it runs. Otherwise the same pid. */
int32_t proc_program_of_run(int32_t pid);

#endif
