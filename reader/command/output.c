#include "command/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "command/registry.h"
#include "load/load.h"

#define MOST_LINKS 40

static const char *shown_name = "standard output";
static char *final_path;
static char *volatile temporary_path;

static void remove_temporary(void)
{
    if (temporary_path)
        unlink(temporary_path);
}

static void remove_and_die(int signal_number)
{
    remove_temporary();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void remove_temporary_at_any_end(void)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGTERM, SIGPIPE};
    const struct sigaction action = {.sa_handler = remove_and_die};
    static bool is_arranged;
    struct sigaction old;

    if (is_arranged)
        return;
    is_arranged = true;
    atexit(remove_temporary);
    for (size_t i = 0; i < LENGTH(signals); i++)
        if (sigaction(signals[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
}

static int folder_length(const char *path)
{
    return (int)(basename(path) - path);
}

/* Returns where symbolic links lead, even if nothing is there yet. Returns NULL for a name of an
 * open descriptor, such as /dev/stdout: the file behind that must not be swapped for another. */
static char *follow_links(const char *start)
{
    char *path = copy_text(start), target[PATH_MAX];

    for (int links = 0; links < MOST_LINKS; links++) {
        if (strncmp(path, "/proc/", strlen("/proc/")) == 0 ||
            strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0)
            break;
        ssize_t length = readlink(path, target, sizeof target);
        if (length <= 0)
            return path;
        char *next = format_text("%.*s%.*s", *target == '/' ? 0 : folder_length(path), path,
                                 (int)length, target);
        free(path);
        path = next;
    }
    free(path);
    return NULL;
}

static int open_beside(const struct stat *old, bool is_private)
{
    char *path = format_text("%.*s.kprf-report-XXXXXX", folder_length(final_path), final_path);
    mode_t mask = umask(0);

    umask(mask);
    remove_temporary_at_any_end();
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0) {
        free(path);
        return -1;
    }
    temporary_path = path;
    fchmod(descriptor, old ? old->st_mode & 0777 : (is_private ? 0600 : 0666) & ~mask);
    return descriptor;
}

static FILE *open_file(const char *path, bool is_private)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    int descriptor;

    if (!exists || S_ISREG(old.st_mode))
        final_path = follow_links(path);
    if (!final_path)
        descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
    else if (exists && access(path, W_OK) != 0)
        descriptor = -1;
    else
        descriptor = open_beside(exists ? &old : NULL, is_private);
    return descriptor < 0 ? NULL : fdopen(descriptor, "w");
}

FILE *output_open(const struct options *options, enum status *status)
{
    FILE *out = stdout;

    signal(SIGXFSZ, SIG_IGN);
    *status = STATUS_USAGE;
    if (options->output) {
        shown_name = options->output;
        if (options->format != FORMAT_MERGED && file_is_profile(options->output)) {
            complain("%s is a profile, which -o would overwrite with a report", shown_name);
            return NULL;
        }
        /* A profile holds whole command lines. */
        out = open_file(options->output, options->format == FORMAT_MERGED);
    }
    if (!out) {
        complain("cannot write %s: %s", shown_name, strerror(errno));
        *status = STATUS_FAILED;
        return NULL;
    }
    if (formats[options->format].binary && isatty(fileno(out))) {
        complain("%s output is binary, so it is not sent to a terminal; use -o FILE",
                 formats[options->format].name);
        return NULL;
    }
    *status = STATUS_DONE;
    return out;
}

/* stdio keeps no cause for a write that failed earlier, but the same fault meets the next. */
static int write_error(FILE *out)
{
    if (fflush(out) != 0)
        return errno;
    if (ferror(out))
        return write(fileno(out), "\n", 1) < 0 ? errno : EIO;
    return temporary_path && fsync(fileno(out)) != 0 && errno != EINVAL ? errno : 0;
}

enum status output_close(FILE *out, enum status status)
{
    bool is_wanted = status == STATUS_DONE || (status != STATUS_USAGE && ftello(out) > 0);
    int error = write_error(out);
    char *path = temporary_path;

    if (fclose(out) != 0 && !error)
        error = errno;
    if (path && is_wanted && !error && rename(path, final_path) != 0)
        error = errno;
    if (!is_wanted || error)
        remove_temporary();
    temporary_path = NULL;
    free(path);
    free(final_path);
    final_path = NULL;
    if (!error)
        return status;
    complain("cannot write %s: %s", shown_name, strerror(error));
    return STATUS_FAILED;
}
