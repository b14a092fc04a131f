#include "threads/tasks.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/aside.h"
#include "base/text.h"

/* The folder has two links of its own, and one for each thread. */
size_t tasks_count(void)
{
    struct stat folder;

    if (aside_is_surely_alone())
        return 1;
    return stat("/proc/self/task", &folder) == 0 && folder.st_nlink > 2 ? folder.st_nlink - 2 : 0;
}

struct listing {
    _Alignas(struct dirent64) char entries[4096];
    long size;
    off_t position;
    uint64_t lister;
};

static int list_more_threads(void *data)
{
    struct listing *listing = data;
    int folder = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (folder < 0)
        return errno;
    syscall(SYS_lseek, folder, listing->position, SEEK_SET);
    listing->size = syscall(SYS_getdents64, folder, listing->entries, sizeof listing->entries);
    listing->lister = (uint64_t)syscall(SYS_gettid);
    close(folder);
    return listing->size > 0 ? 0 : ENOENT;
}

bool tasks_each(void (*visit)(uint64_t tid, void *data), void *data)
{
    static struct listing listing;
    const uint64_t own = (uint64_t)syscall(SYS_gettid);
    const struct dirent64 *entry;
    uint64_t tid;

    for (listing.position = 0; aside_run(list_more_threads, &listing) == 0;) {
        for (long at = 0; at < listing.size; at += entry->d_reclen) {
            entry = (const struct dirent64 *)(listing.entries + at);
            listing.position = entry->d_off;
            struct span digits = span_of(entry->d_name);
            if (span_number(&digits, 10, &tid) && (tid == own || tid != listing.lister))
                visit(tid, data);
        }
    }
    return listing.position != 0;
}

bool tasks_other_blocks(uint64_t tid, int signal)
{
    static char status[4096];
    char path[48];
    struct span rest, line;
    uint64_t mask;

    if (tid == (uint64_t)syscall(SYS_gettid))
        return false;
    text_format(path, sizeof path, "/proc/self/task/%lu/status", tid);
    rest = (struct span){status, text_read_file(path, status, sizeof status)};
    while (span_next(&rest, "\n\t", &line))
        if (span_is(line, "SigBlk:") && span_number(&rest, 16, &mask))
            /* Only our shield and glibc block glibc's own signals, and not for long. */
            return mask >> (signal - 1) & 1 && !(mask >> (__SIGRTMIN - 1) & 1);
    return false;
}
