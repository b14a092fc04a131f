#include "remote/newcomers.h"

#include <dirent.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "base/numbers.h"

/* A file that is still no profile at this age will not become one. */
#define SETTLED_SECONDS 2
#define MOST_REMEMBERED 100000

struct folder {
    char *path;
    struct lookup seen; /* its entries at the last look, by inode and name */
};

struct newcomers {
    struct folder *folders;
    size_t folder_count;
    struct lookup pids; /* as the processes see them */
    /* By pid and start, in two generations, so that a profile which is renamed counts once. */
    struct lookup met, met_earlier;
    uint32_t met_count;
};

struct candidate {
    struct target target;
    char *path;
};

struct candidates {
    struct candidate *items;
    size_t count;
};

struct newcomers *newcomers_new(void)
{
    return allocate(1, sizeof(struct newcomers));
}

void newcomers_free(struct newcomers *newcomers)
{
    for (size_t i = 0; i < newcomers->folder_count; i++) {
        free(newcomers->folders[i].path);
        lookup_clear(&newcomers->folders[i].seen);
    }
    lookup_clear(&newcomers->pids);
    lookup_clear(&newcomers->met);
    lookup_clear(&newcomers->met_earlier);
    free(newcomers->folders);
    free(newcomers);
}

/* False if the file has to be looked at again. */
static bool consider(struct candidates *candidates, const char *folder, const char *name)
{
    struct candidate candidate = {.path = format_text("%s/%s", folder, name)};
    struct problem problem;
    struct stat status;

    if (file_is_profile(candidate.path) &&
        target_reach(&candidate.target, &(struct member){0, candidate.path}, &problem)) {
        APPEND(candidates->items, candidates->count, candidate);
        return true;
    }
    bool is_settled =
        stat(candidate.path, &status) != 0 || time(NULL) - status.st_mtime > SETTLED_SECONDS;
    free(candidate.path);
    return is_settled;
}

/* Without `candidates`, only notes what is there. */
static void look_into(struct folder *folder, struct candidates *candidates)
{
    DIR *entries = opendir(folder->path);
    struct lookup seen = {0};

    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        char *key = format_text("%jx/%s", (uintmax_t)entry->d_ino, entry->d_name);
        if (!candidates || lookup_find(&folder->seen, key, strlen(key)) != LOOKUP_MISSING ||
            consider(candidates, folder->path, entry->d_name))
            lookup_add(&seen, key, strlen(key), 0);
        free(key);
    }
    closedir(entries);
    lookup_clear(&folder->seen);
    folder->seen = seen;
}

static void note_folder(struct newcomers *newcomers, const char *path)
{
    char *real = realpath(path, NULL);
    struct folder folder = {copy_text(real ? dirname(real) : ""), {0}};

    free(real);
    for (size_t i = 0; i < newcomers->folder_count; i++)
        if (strcmp(newcomers->folders[i].path, folder.path) == 0) {
            free(folder.path);
            return;
        }
    look_into(&folder, NULL);
    APPEND(newcomers->folders, newcomers->folder_count, folder);
}

bool newcomers_meet(struct newcomers *newcomers, const struct target *target, const char *path)
{
    const struct kprf_process *process = target->process;
    const uint64_t key[] = {(uint64_t)process->pid, process->start_monotonic_ns};

    if (newcomers->met_count == MOST_REMEMBERED) {
        lookup_clear(&newcomers->met_earlier);
        newcomers->met_earlier = newcomers->met;
        newcomers->met = (struct lookup){0};
        newcomers->met_count = 0;
    }
    if (lookup_find(&newcomers->met_earlier, key, sizeof key) != LOOKUP_MISSING ||
        lookup_add(&newcomers->met, key, sizeof key, newcomers->met_count) != newcomers->met_count)
        return false;
    newcomers->met_count++;
    lookup_add(&newcomers->pids, &process->pid, sizeof process->pid, 0);
    note_folder(newcomers, path);
    return true;
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct candidate *)left)->target.process->start_monotonic_ns,
                   ((const struct candidate *)right)->target.process->start_monotonic_ns);
}

static bool knows(const struct newcomers *newcomers, int32_t pid)
{
    return lookup_find(&newcomers->pids, &pid, sizeof pid) != LOOKUP_MISSING;
}

/* A parent starts before its children, and so is met first. After an exec, the pid is known. */
void newcomers_find(struct newcomers *newcomers, bool wants_children, newcomer_taker *take,
                    void *data)
{
    struct candidates candidates = {0};

    for (size_t i = 0; i < newcomers->folder_count; i++)
        look_into(&newcomers->folders[i], &candidates);
    if (candidates.count)
        qsort(candidates.items, candidates.count, sizeof *candidates.items, compare_starts);
    for (size_t i = 0; i < candidates.count; i++) {
        struct candidate *candidate = &candidates.items[i];
        const struct kprf_process *process = candidate->target.process;
        candidate->target.pid = process->pid;
        if (process->state != KPRF_STATE_SNAPSHOT &&
            (knows(newcomers, process->pid) ||
             (wants_children && knows(newcomers, process->parent_pid))))
            take(&candidate->target, candidate->path, data);
        else
            target_close(&candidate->target);
        free(candidate->path);
    }
    free(candidates.items);
}
