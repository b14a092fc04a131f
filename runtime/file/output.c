#include "file/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/aside.h"
#include "base/attached.h"
#include "base/config.h"
#include "base/message.h"
#include "base/text.h"
#include "file/lineage.h"

#define EXTENSION ".kPrf2"
#define MAX_ATTEMPTS 100000

static char path[PATH_MAX];
static bool path_has_pid, has_complained;
static char program_name[NAME_MAX + 1];

static bool pattern_has_pid(void)
{
    if (!config.file)
        return true;
    for (const char *mark = config.file; (mark = strchr(mark, '%')); mark += 2)
        if (mark[1] == 'p')
            return true;
    return false;
}

void output_configure(void)
{
    text_format(program_name, sizeof program_name, "%s", program_invocation_short_name);
    /* By then it may be a title, such as "nginx: master process /usr/sbin/nginx". */
    if (attached.is_late)
        program_name[strcspn(program_name, " :/")] = '\0';
}

bool output_has_fixed_name(void)
{
    return !path_has_pid;
}

static bool append_field(char letter)
{
    static struct utsname system;

    switch (letter) {
    case 'p':
        return text_append(path, sizeof path, "%lu", (uint64_t)getpid());
    case 'e':
        return text_append(path, sizeof path, "%s", program_name);
    case 'h':
        uname(&system);
        return text_append(path, sizeof path, "%s", system.nodename);
    case 'r':
        return text_append(path, sizeof path, "%lu", (uint64_t)MAX(config.rank, 0));
    default:
        return text_append(path, sizeof path, "%s", "%");
    }
}

static bool append_pattern(const char *pattern)
{
    bool whole = true;

    for (; *pattern; pattern++)
        whole &= *pattern == '%' ? append_field(*++pattern)
                                 : text_append(path, sizeof path, "%.*s", 1, pattern);
    return whole;
}

static bool build_path(void)
{
    const char *prefix = config.file_prefix ? config.file_prefix : "kPrf2-";
    bool absolute = (config.file ? config.file : prefix)[0] == '/';
    struct stat status;

    path_has_pid = pattern_has_pid();
    text_format(path, sizeof path, "%s%s", absolute ? "" : config.directory, absolute ? "" : "/");
    if (config.file) {
        if (!append_pattern(config.file))
            return false;
        if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
            return true;
        prefix = "/kPrf2-";
        path_has_pid = true;
    }
    return text_append(path, sizeof path, "%s%lx" EXTENSION, prefix, (uint64_t)getpid());
}

/* out.kPrf2, out.PID.kPrf2, out.PID-2.kPrf2... A name that has the pid gets .2, .3... */
static bool add_suffix(uint64_t attempt, uint64_t pid)
{
    static char extension[NAME_MAX + 1];
    char *name = strrchr(path, '/') + 1, *dot = strrchr(name, '.');

    extension[0] = '\0';
    if (dot && dot != name) {
        text_format(extension, sizeof extension, "%s", dot);
        *dot = '\0';
    }
    if (path_has_pid)
        return text_append(path, sizeof path, ".%lu%s", attempt + 1, extension);
    if (attempt == 1)
        return text_append(path, sizeof path, ".%lu%s", pid, extension);
    return text_append(path, sizeof path, ".%lu-%lu%s", pid, attempt, extension);
}

int output_check_replaceable(const char *target)
{
    struct stat status;

    if (lstat(target, &status) != 0 || S_ISREG(status.st_mode))
        return 0;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    return S_ISLNK(status.st_mode) ? ELOOP : ENXIO;
}

/* False if another writer holds the file, or has just removed or replaced it. */
static bool lock_file(int file, const char *name)
{
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    struct stat own, named;

    if (fcntl(file, F_OFD_SETLK, &whole) != 0 && (errno == EAGAIN || errno == EACCES))
        return false;
    return fstat(file, &own) == 0 && lstat(name, &named) == 0 && own.st_ino == named.st_ino;
}

static bool read_process(int file, struct kprf_process *process)
{
    struct kprf_header header;
    struct kprf_section first;

    return pread(file, &header, sizeof header, 0) == sizeof header &&
           memcmp(header.magic, KPRF_MAGIC, KPRF_MAGIC_SIZE) == 0 &&
           pread(file, &first, sizeof first, header.header_size) == sizeof first &&
           pread(file, process, sizeof *process, (off_t)first.offset) == sizeof *process;
}

/* Reads the file that a forked child with that pid would have written. */
static bool read_child(uint64_t pid, struct kprf_process *process)
{
    int file = add_suffix(1, pid) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    bool is_read = file >= 0 && read_process(file, process);

    if (file >= 0)
        close(file);
    build_path();
    return is_read;
}

struct filling {
    int (*fill)(int file, void *data);
    void *data;
};

/* ext4 writes a file out when it is renamed over another, but not when the two are exchanged. */
static bool take_place(const char *draft)
{
    if (syscall(SYS_renameat2, AT_FDCWD, draft, AT_FDCWD, path, RENAME_EXCHANGE) != 0)
        return rename(draft, path) == 0;
    unlink(draft);
    return true;
}

static int create_named(const char *name, const struct filling *filling)
{
    int file = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, OUTPUT_MODE);

    if (file < 0)
        return errno;
    if (!lock_file(file, name)) {
        close(file);
        return EEXIST;
    }
    int error = filling->fill(file, filling->data);
    if (!error && name != path && !take_place(name))
        error = errno == EPERM ? EEXIST : errno;
    if (close(file) != 0 && !error)
        error = errno;
    if (error)
        unlink(name);
    return error;
}

/* Never truncates: a reader, or the old writer's child, may still have the file mapped. The old
 * one goes only once the new one exists, as the disk may be full. */
static int replace_if_stale(const struct filling *filling)
{
    static char draft[PATH_MAX];
    static struct kprf_process old;
    int file = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK), error = EEXIST;

    if (file < 0)
        return errno == ENOENT ? create_named(path, filling) : EEXIST;
    bool is_free = lock_file(file, path);
    bool is_of_this_run = read_process(file, &old) && lineage_join(&old, read_child);
    if (is_free && !is_of_this_run) {
        text_format(draft, sizeof draft, "%.*s.kprf-%lx.part", (int)(strrchr(path, '/') + 1 - path),
                    path, scatter(lineage_identity().run_id + (uint64_t)getpid()));
        error = create_named(draft, filling);
    }
    close(file);
    return error;
}

static int create_at_path(bool may_replace, const struct filling *filling)
{
    int error = create_named(path, filling);

    if (error != EEXIST)
        return error;
    if ((error = output_check_replaceable(path)))
        return error;
    return may_replace ? replace_if_stale(filling) : EEXIST;
}

static int create_somewhere(void *filling)
{
    int error = EEXIST;

    for (uint64_t attempt = 0; error == EEXIST && attempt < MAX_ATTEMPTS; attempt++) {
        if (!build_path() || (attempt > 0 && !add_suffix(attempt, (uint64_t)getpid())))
            return ENAMETOOLONG;
        /* Only a name that the user chose in full is meant to be used again. Pids come round. */
        error = create_at_path(attempt == 0 && !path_has_pid, filling);
    }
    return error;
}

int output_create(int (*fill)(int file, void *data), void *data)
{
    return aside_run(create_somewhere, &(struct filling){fill, data});
}

const char *output_path(void)
{
    return path;
}

void output_warn_of_full_disk(int error)
{
    if (!has_complained)
        message_say("there will be no profile unless there is room by the end: cannot write %s: %s",
                    path, message_cause(error));
    has_complained = true;
}

void output_give_up(int error)
{
    const char *cause = message_cause(error);

    if (error == ELOOP)
        cause = "it is a symbolic link";
    else if (error == ENXIO)
        cause = "it is a device, FIFO or socket";
    else if (error == EFBIG)
        cause = "the file size limit (RLIMIT_FSIZE) is too small";
    else if (error == ENOMEM)
        cause = "there is too little memory or address space (RLIMIT_AS)";
    if (!has_complained)
        message_say("there will be no profile: cannot write %s: %s", path, cause);
    has_complained = true;
}
