/* What /proc tells about a thread without stopping it. A process's id is that of its main thread.
 */
#ifndef FRONT_ATTACH_PROC_FILES_H
#define FRONT_ATTACH_PROC_FILES_H

#include "load/family.h"

struct pids proc_files_threads(int32_t pid);

/* The number after the key in a file such as "status", or 0. */
uint64_t proc_files_number(int32_t tid, const char *name, const char *key, int base);
/* The last on the line. For "Uid:", that is the one with which it opens files. */
uint64_t proc_files_last_number(int32_t tid, const char *key);
bool proc_files_mention(int32_t tid, const char *name, const char *text);
bool proc_files_is_alive(int32_t tid);
/* Such as those of io_uring, which run none of the process's code. */
bool proc_files_is_kernel_worker(int32_t tid);

struct whereabouts {
    char state;     /* the kernel's letter; 0 if the thread is gone */
    uint64_t pc;    /* 0 unless it sleeps in a system call */
    int64_t number; /* of that call */
    uint64_t arguments[6];
};

struct whereabouts proc_files_whereabouts(int32_t tid);

struct cpu_use {
    uint64_t user_ms, all_ms;
};

struct cpu_use proc_files_cpu_use(int32_t tid);

/* When it last ran, by the scheduler's clock on the CPU where it did; 0 if the kernel does not
 * tell.
 */
uint64_t proc_files_last_ran_ns(int32_t tid);
int proc_files_cpu(int32_t tid);

uint64_t monotonic_ns(void);
uint64_t monotonic_ms(void);

#endif
