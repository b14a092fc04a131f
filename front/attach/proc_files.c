#include "attach/proc_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "load/proc.h"

/* Empty if it cannot be read. Good until the next call. */
static const char *text_of(int32_t tid, const char *name)
{
    static char text[16384];
    char path[80];

    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", tid, tid, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, text, sizeof text - 1);
    if (file >= 0)
        close(file);
    text[size > 0 ? size : 0] = '\0';
    return text;
}

struct pids proc_files_threads(int32_t pid)
{
    struct pids threads = {0};
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *folder = opendir(path);
    for (struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            APPEND(threads.items, threads.count, (int32_t)strtol(entry->d_name, NULL, 10));
    if (folder)
        closedir(folder);
    return threads;
}

/* A key starts a line, and never the first. */
static const char *after_key(int32_t tid, const char *name, const char *key)
{
    char line[64];

    snprintf(line, sizeof line, "\n%s", key);
    const char *found = strstr(text_of(tid, name), line);
    return found ? found + strlen(line) : "";
}

uint64_t proc_files_number(int32_t tid, const char *name, const char *key, int base)
{
    return strtoull(after_key(tid, name, key), NULL, base);
}

uint64_t proc_files_last_number(int32_t tid, const char *key)
{
    const char *rest = after_key(tid, "status", key);
    const char *tab = memrchr(rest, '\t', strcspn(rest, "\n"));

    return tab ? strtoull(tab, NULL, 10) : 0;
}

bool proc_files_mention(int32_t tid, const char *name, const char *text)
{
    return strstr(text_of(tid, name), text);
}

bool proc_files_is_alive(int32_t tid)
{
    return !strchr("ZX", proc_thread_state(tid, tid));
}

bool proc_files_is_kernel_worker(int32_t tid)
{
    enum { IO_WORKER = 0x10, USER_WORKER = 0x4000 };
    const char *name_end = strrchr(text_of(tid, "stat"), ')');
    unsigned flags = 0;

    if (name_end)
        sscanf(name_end, ") %*c %*s %*s %*s %*s %*s %u", &flags);
    return flags & (IO_WORKER | USER_WORKER) && !proc_files_whereabouts(tid).pc;
}

struct whereabouts proc_files_whereabouts(int32_t tid)
{
    struct whereabouts where = {.state = proc_thread_state(tid, tid)};
    char *rest = (char *)text_of(tid, "syscall");

    /* The line is "running", or the call's number, its arguments, the stack pointer and the pc. */
    if (*rest < '0' || *rest > '9')
        return where;
    where.number = strtoll(rest, &rest, 10);
    for (size_t i = 0; i < LENGTH(where.arguments); i++)
        where.arguments[i] = strtoull(rest, &rest, 16);
    where.pc = strtoull(strrchr(rest, ' '), NULL, 16);
    return where;
}

struct cpu_use proc_files_cpu_use(int32_t tid)
{
    const char *name_end = strrchr(text_of(tid, "stat"), ')');
    uint64_t user = 0, system = 0, per_second = (uint64_t)sysconf(_SC_CLK_TCK);

    if (name_end)
        sscanf(name_end, ") %*c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64 " %" SCNu64,
               &user, &system);
    return (struct cpu_use){user * 1000 / per_second, (user + system) * 1000 / per_second};
}

uint64_t proc_files_last_ran_ns(int32_t tid)
{
    uint64_t ms = 0, ns = 0;

    sscanf(after_key(tid, "sched", "se.exec_start"), " : %" SCNu64 ".%" SCNu64, &ms, &ns);
    return ms * 1000000 + ns;
}

int proc_files_cpu(int32_t tid)
{
    enum { FIELDS_BEFORE = 37 };
    const char *at = strrchr(text_of(tid, "stat"), ')');

    for (int i = 0; at && i < FIELDS_BEFORE; i++)
        at = strchr(at + 1, ' ');
    return at ? (int)strtol(at, NULL, 10) : -1;
}

uint64_t monotonic_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return timespec_ns(now);
}

uint64_t monotonic_ms(void)
{
    return monotonic_ns() / 1000000;
}
