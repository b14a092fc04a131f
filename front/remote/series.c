#include "remote/series.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "command/registry.h"

#define NS_PER_MS 1000000

struct written {
    char *path;
    struct stat status;
};

/* The shortest ending that picks the same format, so that ".pb.gz" stays whole. NULL if the path
 * names a folder. */
static const char *extension_of(const char *path)
{
    enum format format = format_of_file(path);
    struct stat status;

    if (format == FORMAT_COUNT || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
        return NULL;
    for (const char *at = path + strlen(path); at > path && *--at != '/';)
        if (*at == '.' && format_of_file(at) == format)
            return at;
    return path + strlen(path);
}

bool series_open(struct series *series, const char *output, uint64_t keep)
{
    const char *extension = extension_of(output);

    *series =
        (struct series){.stem = extension ? format_text("%.*s", (int)(extension - output), output)
                                          : format_text("%s/window", output),
                        .extension = extension ? extension : ".kPrf2",
                        .keep = keep};
    char *copy = format_text("%s-", series->stem), *folder = dirname(copy);
    bool exists = mkdir(folder, 0777) == 0 || errno == EEXIST;
    if (!exists)
        complain("cannot make %s: %s", folder, strerror(errno));
    free(copy);
    return exists;
}

void series_free(struct series *series)
{
    for (size_t i = 0; i < series->count; i++)
        free(series->files[i].path);
    free(series->files);
    free(series->stem);
}

/* In UTC, so that names sort by age. */
char *series_name(const struct series *series, uint64_t start_unix_ns)
{
    for (uint64_t ms = start_unix_ns / NS_PER_MS;; ms++) {
        char moment[32];
        struct stat status;
        struct tm parts;
        strftime(moment, sizeof moment, "%Y%m%d-%H%M%S",
                 gmtime_r(&(time_t){(time_t)(ms / 1000)}, &parts));
        char *path = format_text("%s-%s-%03u%s", series->stem, moment, (unsigned)(ms % 1000),
                                 series->extension);
        if (lstat(path, &status) != 0)
            return path;
        free(path);
    }
}

/* Whatever has taken its name since is not ours. */
static void remove_if_ours(const struct written *file)
{
    struct stat now;

    if (lstat(file->path, &now) == 0 && now.st_ino == file->status.st_ino &&
        timespec_ns(now.st_mtim) == timespec_ns(file->status.st_mtim) && unlink(file->path) != 0)
        complain("cannot remove %s: %s", file->path, strerror(errno));
}

void series_add(struct series *series, const char *path)
{
    struct stat status;

    if (!series->keep || lstat(path, &status) != 0)
        return;
    APPEND(series->files, series->count, (struct written){copy_text(path), status});
    if (series->count <= series->keep)
        return;
    remove_if_ours(series->files);
    free(series->files->path);
    memmove(series->files, series->files + 1, --series->count * sizeof *series->files);
}
