/* `kprf attach`: records processes that are already running, and reports on them. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "attach/guard.h"
#include "attach/space.h"
#include "base/memory.h"
#include "front.h"
#include "run/folder.h"
#include "run/results.h"
#include "run/settings.h"

static const struct command_help help = {
    .usage = "Usage: kprf attach [OPTION]... PID[,PID]... [SECONDS]\n"
             "Records running processes and their descendants until the time is up or Ctrl-C,\n"
             "and prints a report. They need no rebuild or restart, and are afterwards as they\n"
             "were. Of one that has the runtime already, it takes a window.\n",
    .is_for_pids = true};

/* Of two or more operands, the last is the time. */
static bool parse_operands(struct plan *plan, char **operands)
{
    if (!*operands) {
        complain("attach needs the number of a process, as in: kprf attach 1234 10");
        return false;
    }
    for (char **word = operands; *word; word++) {
        if (word != operands && !word[1])
            return parse_seconds(*word, &plan->seconds);
        if (!pids_parse(&plan->roots.pids, *word)) {
            complain("'%s' is not the number of a process", *word);
            return false;
        }
    }
    return true;
}

static sigset_t block_signals(void)
{
    static const int interruptions[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action;
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < LENGTH(interruptions); i++)
        /* A script's background jobs inherit an ignored SIGINT, and the script may still send it.
         */
        if (interruptions[i] != SIGHUP ||
            (sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler != SIG_IGN))
            sigaddset(&set, interruptions[i]);
    signal(SIGCHLD, SIG_DFL);
    sigaddset(&set, SIGCHLD);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return set;
}

/* Sets the end of a pipe whose closing ends the recording. */
static pid_t start_guard(const struct plan *plan, int *lifeline)
{
    sigset_t all;
    int ends[2];
    pid_t pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;

    if (pid < 0) {
        complain("cannot start a process: %s", strerror(errno));
        return 0;
    }
    close(ends[pid ? 0 : 1]);
    *lifeline = ends[1];
    if (pid)
        return pid;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "attach-guard");
    close(STDOUT_FILENO);
    open("/dev/null", O_WRONLY);
    _exit((int)guard_run(plan, ends[0]));
}

static pid_t start_window(const struct plan *plan, bool has_choices)
{
    char *self = installed_path("bin/kprf"), *list = NULL, *output = folder_path_for("window");
    char *seconds = format_text("%f", plan->seconds > 0 ? plan->seconds : LONGEST_SECONDS);
    char number[16];
    pid_t pid = 0;

    for (size_t i = 0; i < plan->spared.count; i++) {
        snprintf(number, sizeof number, "%d", plan->spared.items[i]);
        list_append(&list, ",", number);
    }
    if (!plan->is_quiet || has_choices)
        complain("pid %s has the runtime already, so this is a window%s", list,
                 has_choices ? ", with the settings that it started with" : "");
    char *arguments[] = {self,
                         "window",
                         list,
                         seconds,
                         "-o",
                         output,
                         plan->roots.no_children ? "--no-children" : NULL,
                         NULL};
    int error = posix_spawn(&pid, self, NULL, NULL, arguments, environ);
    if (error)
        complain("cannot run %s: %s", self, strerror(error));
    free(seconds);
    free(output);
    free(list);
    free(self);
    return pid;
}

/* False if both failed. */
static bool await_helpers(pid_t guard, int lifeline, pid_t window, const sigset_t *signals)
{
    bool has_recorded = false;

    while (guard || window) {
        int number = sigwaitinfo(signals, NULL), status;
        if (number > 0 && number != SIGCHLD) {
            if (window)
                kill(window, SIGTERM);
            close(lifeline);
            lifeline = -1;
        }
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            has_recorded |= WIFEXITED(status) && (WEXITSTATUS(status) == STATUS_DONE ||
                                                  WEXITSTATUS(status) == 128 + SIGTERM);
            guard = ended == guard ? 0 : guard;
            window = ended == window ? 0 : window;
        }
    }
    return has_recorded;
}

/* Then its profile is that of another attach, which may have been killed. */
static bool has_been_attached(int32_t pid)
{
    struct space space;
    bool has_library = space_open(&space, pid) && space_module(&space, KPRF_ATTACH_LIBRARY);

    space_close(&space);
    return has_library;
}

/* Whether some process of the trees has no runtime yet. */
static bool spare_the_profiled(struct plan *plan)
{
    struct family profiled = family_now(&plan->roots);
    struct pids all = family_pids(&plan->roots);

    for (size_t i = 0; i < profiled.count; i++)
        if (!has_been_attached(profiled.members[i].pid))
            APPEND(plan->spared.items, plan->spared.count, profiled.members[i].pid);
    family_free(&profiled);
    free(all.items);
    return all.count > plan->spared.count;
}

static bool record(struct plan *plan, bool has_choices)
{
    sigset_t signals = block_signals(), none;
    int lifeline = -1;
    pid_t guard = spare_the_profiled(plan) ? start_guard(plan, &lifeline) : 0;
    pid_t window = plan->spared.count ? start_window(plan, has_choices) : 0;
    bool has_recorded = await_helpers(guard, lifeline, window, &signals);

    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
        continue;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    return has_recorded;
}

int command_attach(int argc, char **argv)
{
    static struct kprf_order wishes;
    struct settings settings;
    struct results results;
    enum status status = settings_parse(&settings, &help, argc, argv);
    struct plan plan = {
        .roots.no_children = settings.no_children, .is_quiet = settings.quiet, .wishes = &wishes};

    if (!settings.operands)
        return (int)status;
    if (!parse_operands(&plan, settings.operands))
        return STATUS_USAGE;
    wishes.traces_allocations = settings.traces_allocations;
    wishes.no_children = settings.no_children;
    if (!results_prepare(&results, &settings))
        return STATUS_FAILED;
    bool has_recorded = record(&plan, settings.has_choices);
    free(plan.roots.pids.items);
    free(plan.spared.items);
    return has_recorded && results_report(&results, STDOUT_FILENO) ? STATUS_DONE : STATUS_FAILED;
}
