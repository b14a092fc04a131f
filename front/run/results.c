#include "run/results.h"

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
#include "run/folder.h"

#define REPORT_ROWS "20"
/* The names of more files might not fit on a command line. */
#define MOST_NAMED_FILES 4000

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

/* The program's children may start in other directories. */
static void anchor_file_pattern(void)
{
    const char *pattern = variable_value("KPRF_FILE");

    if (pattern[0] != '/')
        folder_set_pattern(".", pattern);
}

bool results_prepare(struct results *results, const struct settings *settings)
{
    struct timespec now;

    occupy_closed_streams();
    clock_gettime(CLOCK_REALTIME, &now);
    *results = (struct results){settings->folder, timespec_ns(now), .is_quiet = settings->quiet};
    if (!results->folder && !variable_value("KPRF_FILE"))
        results->folder = RUN_FOLDER;
    if (!variable_value("KPRF_MODE"))
        setenv("KPRF_MODE", "light", true);
    if (!variable_value("KPRF_WAITS"))
        setenv("KPRF_WAITS", "1", true);
    if (!results->folder)
        anchor_file_pattern();
    return !results->folder || folder_prepare(results->folder);
}

static void print_report(const struct results *results, const struct paths *paths, int output)
{
    char *reader = installed_path("bin/kprf-report");
    char *fixed[] = {reader, "--limit", REPORT_ROWS, "--"};
    char **arguments = allocate(LENGTH(fixed) + paths->count + 1, sizeof *arguments);
    posix_spawn_file_actions_t actions;
    pid_t pid;

    memcpy(arguments, fixed, sizeof fixed);
    if (results->folder && paths->count > MOST_NAMED_FILES)
        arguments[LENGTH(fixed)] = (char *)results->folder;
    else
        memcpy(arguments + LENGTH(fixed), paths->items, paths->count * sizeof *arguments);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    int error = posix_spawn(&pid, reader, &actions, NULL, arguments, environ);
    if (error)
        complain("cannot run %s: %s", reader, strerror(error));
    else
        waitpid(pid, NULL, 0);
    posix_spawn_file_actions_destroy(&actions);
    free(arguments);
    free(reader);
}

static void say_where(const struct results *results, const struct recordings *found)
{
    const char *place = results->folder ? results->folder : found->paths.items[0];
    bool is_default = strcmp(place, RUN_FOLDER) == 0;

    if (found->running)
        complain("%zu of the processes %s still running and recording", found->running,
                 found->running == 1 ? "is" : "are");
    complain("saved in %s%s; for more: kprf report tree|waits|threads%s%s", place,
             !results->folder && found->paths.count > 1 ? " and beside it" : "",
             is_default ? "" : " ", is_default ? "" : place);
}

bool results_report(const struct results *results, int output)
{
    /* In a folder the names tell this run's own, also if our clock is faked. */
    struct recordings found = folder_find_recordings(variable_value("KPRF_FILE"),
                                                     results->folder ? 0 : results->since_unix_ns);
    bool has_any = found.paths.count;

    if (results->kill_monotonic_ns)
        folder_note_kill(&found.paths, results->kill_monotonic_ns);
    /* Nobody may be reading standard error, and the exit status must still be the program's. */
    signal(SIGPIPE, SIG_IGN);
    if (has_any && !results->is_quiet) {
        (void)!write(STDERR_FILENO, "\n", 1);
        print_report(results, &found.paths, output);
        say_where(results, &found);
    }
    paths_free(&found.paths);
    return has_any;
}
