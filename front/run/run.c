/* `kprf run`: records a command, and reports on it. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/numbers.h"

#include "front.h"
#include "run/child.h"
#include "run/ledger.h"
#include "run/program.h"
#include "run/results.h"

static const struct command_help help = {
    .usage = "Usage: kprf run [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
             "Records a program and its children, and prints a report on standard error.\n"
             "Input, output, signals and the exit status are the program's.\n"};

struct run {
    struct settings settings;
    struct program program;
};

/* A program that has the runtime gets it too, for its children. The later copy defers to the first.
 */
static bool preload(const void *data)
{
    const struct run *run = data;

    return run->program.is_foreign ||
           program_preload(run->settings.traces_allocations ? "libkprf-alloc.so" : "libkprf.so");
}

static void explain_no_profile(const struct run *run)
{
    const char *mode = variable_value("KPRF_MODE");

    if (run->program.obstacle || strcasecmp(mode, "off") == 0)
        return;
    if (strcasecmp(mode, "light") == 0 || variable_value("KPRF_SAMPLE_HZ"))
        complain("%s left no profile", run->settings.operands[0]);
    else
        complain("%s left no profile: mode %s needs a program that was built with kprf-cc, while "
                 "mode light samples any program",
                 run->settings.operands[0], mode);
}

/* Writing a core takes time that was not the program's. */
static uint64_t moment_of_kill(int status)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return WIFSIGNALED(status) && !WCOREDUMP(status) ? timespec_ns(now) : 0;
}

int command_run(int argc, char **argv)
{
    struct run run;
    struct results results;
    int status = (int)settings_parse(&run.settings, &help, argc, argv);
    char **command = run.settings.operands;

    if (!command)
        return status;
    if (!*command) {
        complain("run needs a command to record, as in: kprf run ./prog");
        return STATUS_USAGE;
    }
    if ((status = program_find(&run.program, *command)))
        return status;
    if (!results_prepare(&results, &run.settings))
        return STATUS_FAILED;
    /* It runs all the same: the user asked for that, and its children may be recorded. */
    if (run.program.obstacle)
        complain("%s %s", *command, run.program.obstacle);
    ledger_open(results.folder && !run.settings.traces_allocations && !run.program.is_foreign);
    bool has_started = child_run(run.program.path, command, preload, &run, &status);
    results.kill_monotonic_ns = moment_of_kill(status);
    ledger_close(preload, &run);
    if (has_started && !results_report(&results, STDERR_FILENO))
        explain_no_profile(&run);
    free(run.program.path);
    child_imitate_end(status);
}
