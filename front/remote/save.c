#include "remote/save.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "command/output.h"
#include "command/registry.h"
#include "formats/merged.h"
#include "load/inlined.h"

static const struct view *first_view_in(enum format format)
{
    const struct view *view = views;

    while (!(view->formats >> format & 1))
        view++;
    return view;
}

struct options save_options(const char *path)
{
    struct options options = options_default();
    enum format format = format_of_file(path);

    options.output = strcmp(path, "-") == 0 ? NULL : path;
    options.format = format == FORMAT_COUNT ? FORMAT_MERGED : format;
    options.view = first_view_in(options.format)->traits;
    options.with_inline = options.format == FORMAT_HTML || options.format == FORMAT_PPROF;
    return options;
}

static bool is_followed(const struct stat *file, const struct follower *follower)
{
    struct stat live;

    for (size_t i = 0; i < follower->count; i++)
        if (fstat(follower->processes[i].target.file, &live) == 0 && live.st_dev == file->st_dev &&
            live.st_ino == file->st_ino)
            return true;
    return false;
}

static const char *objection_to(const char *path, const struct follower *follower)
{
    struct stat old;

    if (strcmp(path, "-") == 0)
        return isatty(STDOUT_FILENO) ? "a profile is binary, and that is a terminal" : NULL;
    if (stat(path, &old) == 0) {
        if (is_followed(&old, follower))
            return "that is the running profile itself";
        if (S_ISDIR(old.st_mode))
            return strerror(EISDIR);
        if (access(path, W_OK) != 0)
            return strerror(errno);
        if (!S_ISREG(old.st_mode))
            return NULL;
    }
    char *copy = copy_text(path);
    int cause = access(dirname(copy), W_OK) == 0 ? 0 : errno;
    free(copy);
    return cause ? strerror(cause) : NULL;
}

bool save_is_possible(const char *path, const struct follower *follower)
{
    const char *objection = objection_to(path, follower);

    if (objection)
        complain("cannot write %s: %s", path, objection);
    return !objection;
}

bool save_image(const char *path, const struct image *image)
{
    struct options options = save_options(path);
    enum status status;
    FILE *out = output_open(&options, &status);

    if (out)
        fwrite(image->bytes, 1, image->size, out);
    return out && output_close(out, status) == STATUS_DONE;
}

bool save_sum(const struct options *options, struct profile *sum)
{
    show_function *export = formats[options->format].show;
    enum status status;
    FILE *out = output_open(options, &status);

    if (out && options->format == FORMAT_MERGED) {
        merged_write(sum, out);
    } else if (out) {
        sum = finish_with_inlined(sum, options);
        status = (export ? export : first_view_in(options->format)->show)(sum, options, out);
    }
    profile_free(sum);
    return out && output_close(out, status) == STATUS_DONE;
}
