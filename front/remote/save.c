#include "remote/save.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

static const char *objection_to(const char *path, int source)
{
    struct stat old, live;

    if (strcmp(path, "-") == 0)
        return isatty(STDOUT_FILENO) ? "a profile is binary, and that is a terminal" : NULL;
    if (stat(path, &old) == 0) {
        if (fstat(source, &live) == 0 && live.st_dev == old.st_dev && live.st_ino == old.st_ino)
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

bool save_is_possible(const char *path, int source)
{
    const char *objection = objection_to(path, source);

    if (objection)
        complain("cannot write %s: %s", path, objection);
    return !objection;
}

static bool write_and_close(FILE *file, const struct image *image)
{
    if (!file)
        return false;
    bool is_whole = fwrite(image->bytes, 1, image->size, file) == image->size;
    return fclose(file) == 0 && is_whole;
}

/* Readers of a directory pass over a draft with such a name. */
static bool replace_file(const char *path, const struct image *image)
{
    char *draft = format_text("%s.%x.part", path, (unsigned)getpid());
    umask(umask(0) | S_IRWXG | S_IRWXO); /* it holds the command line */
    bool done = write_and_close(fopen(draft, "wxe"), image) && rename(draft, path) == 0;
    int cause = errno;

    if (!done && cause != EEXIST)
        unlink(draft);
    free(draft);
    errno = cause;
    return done;
}

bool save_image(const char *path, const struct image *image)
{
    char *real = realpath(path, NULL);
    struct stat old;
    bool done;

    signal(SIGXFSZ, SIG_IGN);
    if (strcmp(path, "-") == 0)
        done = write_and_close(stdout, image);
    else if (stat(path, &old) == 0 && !S_ISREG(old.st_mode))
        done = write_and_close(fopen(path, "we"), image);
    else
        done = replace_file(real ? real : path, image);
    if (!done)
        complain("cannot write %s: %s", path, strerror(errno));
    free(real);
    return done;
}
