#include "programs.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* bin/kprf-cc is a link to here: mk/launcher.mk says why. */
#define TOOLS_FOLDER "/libexec/kprf/tools"

/* Unlike /proc/self/exe, this is there in a bare chroot too. */
const char *programs_own_path(void)
{
    return (const char *)getauxval(AT_EXECFN);
}

const char *programs_prefix(void)
{
    char *path = realpath(programs_own_path(), NULL);

    if (!path)
        fail(EXIT_FAILURE, "cannot find its own file %s: %s", programs_own_path(), strerror(errno));
    char *folder = dirname(path);
    if (!MATCHES(folder, "*" TOOLS_FOLDER))
        return dirname(folder);
    folder[strlen(folder) - strlen(TOOLS_FOLDER)] = 0;
    return folder;
}

bool programs_is_executable(const char *path)
{
    struct stat file;

    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

static bool is_ourselves(const char *path)
{
    struct stat file, own;

    return stat(path, &file) == 0 && stat(programs_own_path(), &own) == 0 &&
           file.st_dev == own.st_dev && file.st_ino == own.st_ino;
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
        dup2(ends[end != STDIN_FILENO], end);
        if (end != STDIN_FILENO)
            dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO + STDERR_FILENO - end);
        programs_become(command);
    }
    close(ends[end != STDIN_FILENO]);
    FILE *stream = fdopen(ends[end == STDIN_FILENO], end == STDIN_FILENO ? "w" : "r");
    if (!stream)
        fail_to_run(command, errno);
    return stream;
}

const char *programs_output(const struct words *command, int descriptor)
{
    pid_t child;
    FILE *stream = start(command, descriptor, &child);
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

static int wait_for(pid_t child)
{
    int status;

    if (waitpid(child, &status, 0) < 0)
        return EXIT_FAILURE;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int programs_finish(FILE *stream, pid_t child)
{
    fclose(stream);
    return wait_for(child);
}

int programs_run(const struct words *command)
{
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();

    if (child < 0)
        fail_to_run(command, errno);
    if (child == 0)
        programs_become(command);
    return wait_for(child);
}

static char *scratch_folder;
static pid_t scratch_owner;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_scratch_folder(void)
{
    if (getpid() == scratch_owner)
        nftw(scratch_folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

const char *programs_scratch_folder(void)
{
    const char *parent = getenv("TMPDIR");

    scratch_folder = text_of("%s/kprf-cc.XXXXXX", parent && *parent ? parent : "/tmp");
    if (!mkdtemp(scratch_folder))
        fail(EXIT_FAILURE, "cannot make %s: %s", scratch_folder, strerror(errno));
    scratch_owner = getpid();
    atexit(remove_scratch_folder);
    return scratch_folder;
}

void programs_become(const struct words *command)
{
    execvp(command->items[0], (char *const *)command->items);
    fail_to_run(command, errno);
}
