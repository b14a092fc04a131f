/* `kprf run`: records a command, and reports on it. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "front.h"
#include "run/child.h"
#include "run/folder.h"
#include "run/program.h"
#include "run/settings.h"

#define REPORT_ROWS "20"
/* The names of more files might not fit on a command line. */
#define MOST_NAMED_FILES 4000

struct run {
    struct settings settings;
    struct program program;
    const char *folder; /* NULL if KPRF_FILE names the profiles */
};

/* Otherwise a file that we open would become the closed stream. The program still finds it closed.
 */
static void occupy_closed_streams(void)
{
    int file;

    do
        file = open("/dev/null", O_RDWR | O_CLOEXEC);
    while (file >= 0 && file <= STDERR_FILENO);
    if (file >= 0)
        close(file);
}

/* A program that has the runtime gets it too, for its children. The later copy defers to the first.
 */
static bool preload(const void *data)
{
    const struct run *run = data;

    return run->program.is_foreign ||
           program_preload(run->settings.traces_allocations ? "libkprf-alloc.so" : "libkprf.so");
}

static void print_report(const struct run *run, const struct paths *paths)
{
    char *reader = installed_path("bin/kprf-report");
    char *fixed[] = {reader, "--limit", REPORT_ROWS, "--"};
    char **arguments = allocate(LENGTH(fixed) + paths->count + 1, sizeof *arguments);
    posix_spawn_file_actions_t actions;
    pid_t pid;

    memcpy(arguments, fixed, sizeof fixed);
    if (run->folder && paths->count > MOST_NAMED_FILES)
        arguments[LENGTH(fixed)] = (char *)run->folder;
    else
        memcpy(arguments + LENGTH(fixed), paths->items, paths->count * sizeof *arguments);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    int error = posix_spawn(&pid, reader, &actions, NULL, arguments, environ);
    if (error)
        complain("cannot run %s: %s", reader, strerror(error));
    else
        waitpid(pid, NULL, 0);
    posix_spawn_file_actions_destroy(&actions);
    free(arguments);
    free(reader);
}

static void explain_no_profile(const struct run *run)
{
    const char *mode = variable_value("KPRF_MODE");

    if (run->program.obstacle || strcasecmp(mode, "off") == 0)
        return;
    if (strcasecmp(mode, "light") == 0 || variable_value("KPRF_SAMPLE_HZ"))
        complain("%s left no profile", run->settings.command[0]);
    else
        complain("%s left no profile: mode %s needs a program that was built with kprf-cc, while "
                 "mode light samples any program",
                 run->settings.command[0], mode);
}

static void say_where(const struct run *run, const struct recordings *found)
{
    const char *place = run->folder ? run->folder : found->paths.items[0];
    bool is_default = strcmp(place, RUN_FOLDER) == 0;

    if (found->running)
        complain("%zu of the processes %s still running and recording", found->running,
                 found->running == 1 ? "is" : "are");
    complain("saved in %s%s; for more: kprf report tree|waits|threads%s%s", place,
             !run->folder && found->paths.count > 1 ? " and beside it" : "", is_default ? "" : " ",
             is_default ? "" : place);
}

static void report(const struct run *run, uint64_t since_unix_ns)
{
    struct recordings found = folder_find_recordings(variable_value("KPRF_FILE"), since_unix_ns);

    /* Nobody may be reading standard error, and the exit status must still be the program's. */
    signal(SIGPIPE, SIG_IGN);
    if (!found.paths.count) {
        explain_no_profile(run);
    } else if (!run->settings.quiet) {
        (void)!write(STDERR_FILENO, "\n", 1);
        print_report(run, &found.paths);
        say_where(run, &found);
    }
    paths_free(&found.paths);
}

/* The program's children may start in other directories. */
static void anchor_file_pattern(void)
{
    const char *pattern = variable_value("KPRF_FILE");

    if (pattern[0] != '/')
        folder_set_pattern(".", pattern);
}

int command_run(int argc, char **argv)
{
    struct run run;
    struct timespec start;
    int status = (int)settings_parse(&run.settings, argc, argv);

    if (!run.settings.command)
        return status;
    occupy_closed_streams();
    if ((status = program_find(&run.program, run.settings.command[0])))
        return status;
    run.folder = run.settings.folder           ? run.settings.folder
                 : variable_value("KPRF_FILE") ? NULL
                                               : RUN_FOLDER;
    if (!run.folder)
        anchor_file_pattern();
    else if (!folder_prepare(run.folder))
        return STATUS_FAILED;
    /* It runs all the same: the user asked for that, and its children may be recorded. */
    if (run.program.obstacle)
        complain("%s %s", run.settings.command[0], run.program.obstacle);
    if (!variable_value("KPRF_MODE"))
        setenv("KPRF_MODE", "light", true);
    if (!variable_value("KPRF_WAITS"))
        setenv("KPRF_WAITS", "1", true);
    clock_gettime(CLOCK_REALTIME, &start);
    if (child_run(run.program.path, run.settings.command, preload, &run, &status))
        report(&run, timespec_ns(start));
    free(run.program.path);
    child_imitate_end(status);
}
