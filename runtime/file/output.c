#include "file/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/config.h"
#include "base/message.h"
#include "base/text.h"

#define EXTENSION ".kPrf2"
#define MAX_ATTEMPTS 100000
#define STAT_FIELD_BIRTH 22
#define RUN_ID_MARK (UINT64_C(0x6b) << 56)
#define RUN_ID_BITS ((UINT64_C(1) << 56) - 1)

static char path[PATH_MAX];
static bool path_has_pid, has_complained;
static char program_name[NAME_MAX + 1];
static struct identity identity;

static bool pattern_has_pid(void)
{
    if (!config.file)
        return true;
    for (const char *mark = config.file; (mark = strchr(mark, '%')); mark += 2)
        if (mark[1] == 'p')
            return true;
    return false;
}

/* With a fixed name, an image has to know whether the file there is from its own run.
 * The id travels in the soft RLIMIT_LOCKS, which Linux has not enforced since 2.4.25:
 * unlike a variable, it leaves the program's environment as it was. */
void output_join_run(void)
{
    struct rlimit carrier;

    text_format(program_name, sizeof program_name, "%s", program_invocation_short_name);
    identity.run_id =
        RUN_ID_MARK | (scatter(clock_ns(CLOCK_REALTIME) + (uint64_t)getpid()) & RUN_ID_BITS);
    if (pattern_has_pid() || getrlimit(RLIMIT_LOCKS, &carrier) != 0)
        return;
    if ((carrier.rlim_cur & ~RUN_ID_BITS) == RUN_ID_MARK) {
        identity.run_id = carrier.rlim_cur;
    } else if (carrier.rlim_cur == RLIM_INFINITY) {
        carrier.rlim_cur = identity.run_id;
        setrlimit(RLIMIT_LOCKS, &carrier);
    }
}

static uint64_t read_birth(void)
{
    static char line[512];
    struct span field = {0};
    uint64_t birth;

    text_read_file("/proc/self/stat", line, sizeof line);
    const char *name_end = strrchr(line, ')');
    struct span rest = span_of(name_end ? name_end : "");
    for (int number = 2; number <= STAT_FIELD_BIRTH; number++)
        span_next(&rest, " ", &field);
    return span_number(&field, 10, &birth) ? birth : 0;
}

void output_identify(void)
{
    identity.pid = getpid();
    identity.birth = read_birth();
}

struct identity output_identity(void)
{
    return identity;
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
static bool add_suffix(uint64_t attempt)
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
        return text_append(path, sizeof path, ".%lu%s", (uint64_t)getpid(), extension);
    return text_append(path, sizeof path, ".%lu-%lu%s", (uint64_t)getpid(), attempt, extension);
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

/* False if another writer holds the file, or has just removed it. */
static bool lock_file(int file)
{
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    struct stat status;

    if (fcntl(file, F_OFD_SETLK, &whole) != 0 && (errno == EAGAIN || errno == EACCES))
        return false;
    return fstat(file, &status) == 0 && status.st_nlink > 0;
}

static bool is_from_this_run(int file)
{
    static struct kprf_process old;
    struct kprf_header header;
    struct kprf_section first;

    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.magic, KPRF_MAGIC, KPRF_MAGIC_SIZE) != 0 ||
        pread(file, &first, sizeof first, header.header_size) != sizeof first ||
        pread(file, &old, sizeof old, (off_t)first.offset) != sizeof old)
        return false;
    return old.run_id == identity.run_id ||
           (old.pid == identity.pid && old.birth == identity.birth);
}

/* Never truncates: a reader, or the old writer's child, may still have the file mapped. */
static bool remove_if_stale(void)
{
    int file = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

    if (file < 0)
        return errno == ENOENT;
    bool removed = lock_file(file) && !is_from_this_run(file) && unlink(path) == 0;
    close(file);
    return removed;
}

static int create_at_path(bool may_replace)
{
    const int flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC;
    int file = open(path, flags, 0666);

    if (file < 0 && errno == EEXIST) {
        int objection = output_check_replaceable(path);
        if (objection)
            return -objection;
        if (!may_replace || !remove_if_stale())
            return -EEXIST;
        file = open(path, flags, 0666);
    }
    if (file < 0)
        return -errno;
    if (lock_file(file))
        return file;
    close(file);
    return -EEXIST;
}

int output_create(void)
{
    int file = -EEXIST;

    for (uint64_t attempt = 0; file == -EEXIST && attempt < MAX_ATTEMPTS; attempt++) {
        if (!build_path() || (attempt > 0 && !add_suffix(attempt)))
            return -ENAMETOOLONG;
        /* Only a name that the user chose in full is meant to be used again. Pids come round. */
        file = create_at_path(attempt == 0 && !path_has_pid);
    }
    return file;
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
