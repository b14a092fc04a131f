/* Finds a running process's profile among the files that it has mapped shared. */
#include "load/find.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "load/load.h"
#include "load/proc.h"

#define DELETED_MARK " (deleted)"

struct search {
    struct proc_status process;
    char *found;
    /* The latest mapped file that may be the profile but did not open, and why. */
    char *unreadable;
    int error;
};

struct mapped_file {
    unsigned long start, end, inode;
    const char *path;
};

bool file_peek_process(int file, struct kprf_process *process)
{
    struct kprf_header header;
    struct kprf_section first;

    return pread(file, &header, sizeof header, 0) == sizeof header &&
           memcmp(header.magic, KPRF_MAGIC, KPRF_MAGIC_SIZE) == 0 &&
           pread(file, &first, sizeof first, header.header_size) == sizeof first &&
           first.kind == KPRF_SECTION_PROCESS &&
           pread(file, process, sizeof *process, (off_t)first.offset) == sizeof *process;
}

bool file_has_writer(int file)
{
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};

    return fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* A process may also map its parent's profile, or that of one whose statistics it reads. */
static bool is_own_profile(int file, const struct proc_status *owner, bool is_the_mapped_file)
{
    struct kprf_process process;

    return file_peek_process(file, &process) && process.pid == owner->own_pid &&
           (is_the_mapped_file || process.birth == owner->birth);
}

/* Takes the path over. Returns 0 if the file could be judged, or else an errno value. */
static int try_path(struct search *search, const struct mapped_file *mapped, char *path)
{
    struct stat status;
    int error = stat(path, &status) == 0 ? 0 : errno;

    /* Opening a device can have effects of its own. */
    if (!error && !search->found && S_ISREG(status.st_mode)) {
        int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        error = file < 0 ? errno : 0;
        if (file >= 0 && is_own_profile(file, &search->process, status.st_ino == mapped->inode))
            search->found = copy_text(path);
        if (file >= 0)
            close(file);
    }
    free(path);
    return error;
}

static bool is_deleted(const char *path)
{
    size_t length = strlen(path), mark = strlen(DELETED_MARK);

    return length > mark && strcmp(path + length - mark, DELETED_MARK) == 0;
}

/* Shared memory shows as a deleted file too. */
static bool is_shared_memory(const char *path)
{
    return is_deleted(path) && (strncmp(path, "/dev/zero ", 10) == 0 ||
                                strncmp(path, "/memfd:", 7) == 0 || strncmp(path, "/SYSV", 5) == 0);
}

/* The plain path reads best in messages. The second way reaches into a container, and the last,
 * which needs privilege, reaches a deleted file. */
static void try_mapping(struct search *search, const struct mapped_file *mapped)
{
    int32_t id = search->process.living_thread;
    char *link = format_text("/proc/%d/map_files/%lx-%lx", id, mapped->start, mapped->end);
    char target[PATH_MAX + sizeof DELETED_MARK] = "";
    /* The list of mappings spells a newline in a path as an escape; the link does not. */
    const char *path = readlink(link, target, sizeof target - 1) > 0 ? target : mapped->path;

    try_path(search, mapped, copy_text(path));
    int error = try_path(search, mapped, format_text("/proc/%d/root%s", id, path));
    if (try_path(search, mapped, link) && error && !is_shared_memory(path)) {
        free(search->unreadable);
        search->unreadable = copy_text(path);
        search->error = error;
    }
}

static void search_mappings(struct search *search, FILE *maps)
{
    char *line = NULL;
    size_t size = 0;

    while (!search->found && getline(&line, &size, maps) > 0) {
        struct mapped_file mapped;
        unsigned long offset;
        int path_start = 0;
        line[strcspn(line, "\n")] = '\0';
        if (sscanf(line, "%lx-%lx rw-s %lx %*s %lu %n", &mapped.start, &mapped.end, &offset,
                   &mapped.inode, &path_start) == 4 &&
            offset == 0 && line[path_start] == '/') {
            mapped.path = line + path_start;
            try_mapping(search, &mapped);
        }
    }
    free(line);
}

static void explain_failure(const struct search *search, struct problem *problem)
{
    if (!search->unreadable)
        problem_set(problem,
                    "the process is not being profiled: it lacks kprf's runtime, has it "
                    "off, or could not map its file; record it with `kprf attach %d`",
                    search->process.leader);
    else if (is_deleted(search->unreadable))
        problem_set(problem,
                    "the process is not being profiled, or its profile is %s, which only root can "
                    "still read",
                    search->unreadable);
    else
        problem_set(problem, "cannot read %s, which may be the process's profile: %s",
                    search->unreadable, strerror(search->error));
}

static bool check_process(int32_t pid, struct proc_status *process, struct problem *problem)
{
    if (!proc_read(pid, process))
        return getpgid(pid) < 0
                   ? FAIL(problem, "no such process; if it has ended, name its profile instead")
                   : FAIL(problem, "the process belongs to another user, or /proc is not mounted");
    if (!process->living_thread)
        return FAIL(problem, "the process has ended; name its profile instead");
    if (process->leader != pid)
        return FAIL(problem, "that is a thread; its process is %d", process->leader);
    return true;
}

char *find_profile_of_pid(int32_t pid, struct problem *problem)
{
    struct search search = {0};
    char path[32];

    if (!check_process(pid, &search.process, problem))
        return NULL;
    snprintf(path, sizeof path, "/proc/%d/maps", search.process.living_thread);
    FILE *maps = fopen(path, "re");
    if (!maps) {
        problem_set(problem, "%s",
                    errno == EACCES || errno == EPERM
                        ? "permission denied: the process belongs to another user, or has changed "
                          "its privileges; run as root, or name its profile instead"
                        : "the process has ended; name its profile instead");
        return NULL;
    }
    search_mappings(&search, maps);
    fclose(maps);
    if (!search.found)
        explain_failure(&search, problem);
    free(search.unreadable);
    return search.found;
}
