#include "programs.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Unlike /proc/self/exe, this is there in a bare chroot too. */
static const char *own_path(void)
{
    return (const char *)getauxval(AT_EXECFN);
}

const char *programs_prefix(void)
{
    char *path = realpath(own_path(), NULL);

    if (!path)
        fail(EXIT_FAILURE, "cannot find its own file %s: %s", own_path(), strerror(errno));
    return dirname(dirname(path));
}

bool programs_is_executable(const char *path)
{
    struct stat file;

    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

static bool is_ourselves(const char *path)
{
    struct stat file, own;

    return stat(path, &file) == 0 && stat(own_path(), &own) == 0 && file.st_dev == own.st_dev &&
           file.st_ino == own.st_ino;
}

const char *programs_find(const char *name, const char *folders, bool *is_hidden)
{
    if (strchr(name, '/'))
        return programs_is_executable(name) ? name : NULL;
    while (folders) {
        int length = (int)strcspn(folders, ":");
        const char *path = text_of("%.*s%s/%s", length, folders, length ? "" : ".", name);

        folders = folders[length] ? folders + length + 1 : NULL;
        if (!programs_is_executable(path))
            continue;
        if (!is_ourselves(path))
            return path;
        if (is_hidden)
            *is_hidden = true;
    }
    return NULL;
}

static _Noreturn void fail_to_run(const struct words *command, int error)
{
    fail(error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN, "cannot run %s: %s",
         command->items[0], strerror(error));
}

/* Starts the command with a pipe as its descriptor `end`, and returns our end of the pipe. */
static FILE *start(const struct words *command, int end, pid_t *child)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0 || (*child = fork()) < 0)
        fail_to_run(command, errno);
    if (*child == 0) {
        dup2(ends[end], end);
        if (end == STDOUT_FILENO)
            dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
        programs_become(command);
    }
    close(ends[end]);
    FILE *stream = fdopen(ends[!end], end == STDOUT_FILENO ? "r" : "w");
    if (!stream)
        fail_to_run(command, errno);
    return stream;
}

const char *programs_output(const struct words *command)
{
    pid_t child;
    FILE *stream = start(command, STDOUT_FILENO, &child);
    const char *output = read_all(stream, NULL);

    programs_finish(stream, child);
    return output;
}

FILE *programs_start_fed(const struct words *command, pid_t *child)
{
    signal(SIGCHLD, SIG_DFL);
    FILE *stream = start(command, STDIN_FILENO, child);

    /* A command that stops reading has failed, and its own message says why. */
    signal(SIGPIPE, SIG_IGN);
    return stream;
}

int programs_finish(FILE *stream, pid_t child)
{
    int status;

    fclose(stream);
    if (waitpid(child, &status, 0) < 0)
        return EXIT_FAILURE;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void programs_become(const struct words *command)
{
    execvp(command->items[0], (char *const *)command->items);
    fail_to_run(command, errno);
}
