#include "load/proc.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"

enum stat_field {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_USER = 14,
    STAT_SYSTEM = 15,
    STAT_BIRTH = 22
};

/* Returns the text from malloc, or NULL. Takes the path over. */
static char *read_text(char *path)
{
    FILE *file = fopen(path, "re");
    char *text = NULL;
    size_t size = 0;

    free(path);
    if (!file)
        return NULL;
    if (getdelim(&text, &size, '\0', file) <= 0) {
        free(text);
        text = NULL;
    }
    fclose(file);
    return text;
}

/* Counts from the end of field 2, a name that may hold spaces and brackets. */
static const char *stat_field(const char *stat, enum stat_field field)
{
    const char *at = stat ? strrchr(stat, ')') : NULL;

    for (unsigned number = 2; at && number < field; number++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

static uint64_t stat_number(const char *stat, enum stat_field field)
{
    return strtoull(stat_field(stat, field), NULL, 10);
}

/* The last number on the line, or `missing`. */
static uint64_t status_number(const char *status, const char *key, uint64_t missing)
{
    const char *line = status ? strstr(status, key) : NULL;

    if (!line)
        return missing;
    const char *tab = memrchr(line + 1, '\t', strcspn(line + 1, "\n"));
    return tab ? strtoull(tab, NULL, 10) : missing;
}

char proc_thread_state(int32_t pid, int32_t tid)
{
    char *stat = read_text(format_text("/proc/%d/task/%d/stat", pid, tid));
    char state = *stat_field(stat, STAT_STATE);

    free(stat);
    return state;
}

int32_t proc_parent(int32_t pid)
{
    char *stat = read_text(format_text("/proc/%d/stat", pid));
    int32_t parent = (int32_t)stat_number(stat, STAT_PARENT);

    free(stat);
    return parent;
}

static void count_thread(int32_t pid, int32_t tid, struct proc_status *status)
{
    char state = proc_thread_state(pid, tid);

    if (!state || state == 'Z' || state == 'X')
        return;
    if (!status->living_thread)
        status->living_thread = tid;
    if (state == 'R')
        status->running_threads++;
    else
        status->waiting_threads++;
}

static void count_threads(int32_t pid, struct proc_status *status)
{
    char *path = format_text("/proc/%d/task", pid);
    DIR *folder = opendir(path);

    free(path);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            count_thread(pid, (int32_t)strtol(entry->d_name, NULL, 10), status);
    closedir(folder);
}

bool proc_read(int32_t pid, struct proc_status *status)
{
    char *stat = read_text(format_text("/proc/%d/stat", pid));
    uint64_t ticks_per_second = (uint64_t)sysconf(_SC_CLK_TCK);

    if (!stat)
        return false;
    *status = (struct proc_status){
        .birth = stat_number(stat, STAT_BIRTH),
        .user_ns = scale(stat_number(stat, STAT_USER), 1000000000, ticks_per_second),
        .system_ns = scale(stat_number(stat, STAT_SYSTEM), 1000000000, ticks_per_second),
    };
    free(stat);
    count_threads(pid, status);

    char *text = read_text(format_text("/proc/%d/task/%d/status", pid, status->living_thread));
    status->resident_bytes = status_number(text, "\nVmRSS:", 0) * 1024;
    status->peak_resident_bytes = status_number(text, "\nVmHWM:", 0) * 1024;
    status->leader = (int32_t)status_number(text, "\nTgid:", (uint64_t)pid);
    status->own_pid = (int32_t)status_number(text, "\nNStgid:", (uint64_t)pid);
    free(text);
    return true;
}

bool proc_read_life(int32_t pid, int32_t tid, struct kprf_life_times *times)
{
    char *line = read_text(format_text("/proc/%d/task/%d/schedstat", pid, tid)), *rest;
    struct timespec now;

    if (!line)
        return false;
    clock_gettime(CLOCK_MONOTONIC, &now);
    times->elapsed_ns = timespec_ns(now);
    times->running_ns = strtoull(line, &rest, 10);
    times->preempted_ns = strtoull(rest, NULL, 10);
    free(line);
    return true;
}

int32_t proc_program_of_run(int32_t pid)
{
    char *name = read_text(format_text("/proc/%d/comm", pid));
    char *children = read_text(format_text("/proc/%d/task/%d/children", pid, pid));
    /* Its first child is a helper. */
    const char *second = children ? strchr(children, ' ') : NULL;
    long program = second && name && strcmp(name, "kprf\n") == 0 ? strtol(second, NULL, 10) : 0;

    free(name);
    free(children);
    return program ? (int32_t)program : pid;
}
