/* Turns the inputs on the command line into a list of files. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/pattern.h"
#include "load/family.h"
#include "load/find.h"
#include "load/image.h"

/* A file that cannot be opened counts if its name says so, as it must not go missing silently. */
bool file_is_profile(const char *path)
{
    char start[KPRF_MAGIC_SIZE];
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return pattern_matches("*.kPrf2", path);
    ssize_t size = read(descriptor, start, sizeof start);
    close(descriptor);
    return size > 0 && has_our_magic(start, (size_t)size);
}

bool file_is_anothers(const char *path)
{
    struct stat status;

    return access(path, R_OK) != 0 && stat(path, &status) == 0 && status.st_uid != getuid();
}

/* kprf_dump and -o write a draft first, and rename it once it is whole. */
static int is_no_draft(const struct dirent *entry)
{
    return !pattern_matches("*.*.part,.kprf-report-*", entry->d_name);
}

static bool add_folder(struct paths *paths, const char *folder, const char *prefix)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_no_draft, versionsort);

    if (count < 0) {
        complain("%s: %s", folder, strerror(errno));
        return false;
    }
    size_t others = 0;
    for (int i = 0; i < count; i++) {
        char *path = format_text("%s%s", prefix, entries[i]->d_name);
        bool is_profile = file_is_profile(path), is_closed = is_profile && file_is_anothers(path);
        others += is_closed;
        if (is_profile && !is_closed)
            APPEND(paths->items, paths->count, path);
        else
            free(path);
        free(entries[i]);
    }
    free(entries);
    if (others)
        complain("%s: leaving out %zu of the profiles, which only their owners may read", folder,
                 others);
    return true;
}

bool paths_add(struct paths *paths, const char *input)
{
    size_t before = paths->count;
    struct stat status;

    if (stat(input, &status) != 0 || !S_ISDIR(status.st_mode)) {
        APPEND(paths->items, paths->count, copy_text(input));
        return true;
    }
    char *prefix = format_text("%s%s", input, input[strlen(input) - 1] == '/' ? "" : "/");
    bool listed = add_folder(paths, input, prefix);
    free(prefix);
    if (listed && paths->count == before)
        complain("%s: no profile in this directory", input);
    return paths->count > before;
}

static uint64_t modified_ns(const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return 0;
    return timespec_ns(status.st_mtim);
}

/* NULL if there is none. */
static const char *newest_of(const struct paths *paths)
{
    const char *newest = NULL;
    uint64_t newest_ns = 0;

    for (size_t i = 0; i < paths->count; i++) {
        uint64_t ns = modified_ns(paths->items[i]);
        if (ns >= newest_ns) {
            newest = paths->items[i];
            newest_ns = ns;
        }
    }
    return newest;
}

/* The last run of `kprf run` counts as one, with all its processes. */
static bool add_newest(struct paths *paths)
{
    struct paths here = {0};
    bool listed = add_folder(&here, ".", "");

    if (access(RUN_FOLDER "/", R_OK) == 0)
        add_folder(&here, RUN_FOLDER, RUN_FOLDER "/");
    const char *newest = newest_of(&here);
    if (newest && strchr(newest, '/'))
        add_folder(paths, RUN_FOLDER, RUN_FOLDER "/");
    else if (newest)
        APPEND(paths->items, paths->count, copy_text(newest));
    else if (listed)
        complain("no profile in this directory; name one, or record one with `kprf run COMMAND`");
    paths_free(&here);
    return paths->count > 0;
}

static bool add_processes(struct paths *paths, const struct roots *roots)
{
    struct family family;
    bool has_all = family_find(&family, roots);

    for (size_t i = 0; i < family.count; i++)
        APPEND(paths->items, paths->count, copy_text(family.members[i].path));
    family_free(&family);
    return has_all;
}

bool paths_add_inputs(struct paths *paths, const struct options *options)
{
    if (!options->roots.pids.count && !options->input_count)
        return add_newest(paths);
    bool all_found = !options->roots.pids.count || add_processes(paths, &options->roots);
    for (size_t i = 0; i < options->input_count; i++)
        all_found &= paths_add(paths, options->inputs[i]);
    return all_found;
}

void paths_free(struct paths *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        free(paths->items[i]);
    free(paths->items);
    *paths = (struct paths){0};
}
