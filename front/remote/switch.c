/* `kprf start`, `stop` and `reset`. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "front.h"
#include "remote/target.h"

#define PATIENCE_MS 1000

static const char usage[] =
    "Usage: kprf start|stop|reset [--no-children] PID...\n"
    "Makes running processes and their descendants record, pause, or clear what they have\n"
    "recorded, as kprf_start, kprf_stop and kprf_reset do. A process gets no signal: one that is\n"
    "asleep sleeps on, and acts on the request when it wakes. Only its user and root may ask.\n"
    "\n"
    "  --no-children   leave out the descendants\n";

struct request {
    struct target target;
    uint64_t number;
};

static void leave_request(struct kprf_remote *remote, const char *command)
{
    if (strcmp(command, "reset") == 0)
        __atomic_store_n(&remote->wants_reset, 1, __ATOMIC_SEQ_CST);
    else
        __atomic_store_n(&remote->wanted_switch,
                         strcmp(command, "start") == 0 ? KPRF_SWITCH_START : KPRF_SWITCH_STOP,
                         __ATOMIC_SEQ_CST);
}

/* Leaves the roots empty if there is nothing to do. */
static enum status parse(struct roots *roots, int argc, char **argv)
{
    static const struct option flags[] = {
        {"no-children", no_argument, NULL, 'n'}, {"help", no_argument, NULL, 'h'}, {0}};
    int flag;

    while ((flag = getopt_long(argc, argv, ":h", flags, NULL)) == 'n')
        roots->no_children = true;
    if (flag == 'h')
        return fputs(usage, stdout) < 0 ? STATUS_FAILED : STATUS_DONE;
    if (flag != -1 || optind == argc) {
        complain("%s needs the number of a process, as in: kprf %s 1234", argv[0], argv[0]);
        return STATUS_USAGE;
    }
    for (; optind < argc; optind++) {
        if (!pids_parse(&roots->pids, argv[optind])) {
            complain("'%s' is not the number of a process", argv[optind]);
            return STATUS_USAGE;
        }
    }
    return STATUS_DONE;
}

static bool reach(struct target *target, const struct member *member, struct problem *problem)
{
    if (!target_reach(target, member, problem))
        return false;
    if (target->process->state == KPRF_STATE_RUNNING)
        return true;
    target_close(target);
    return FAIL(problem, "its profile is finished, by kprf_terminate or as the process is ending");
}

/* Descendants come and go, so only a named process's end is a failure. One sleeper is spoken of. */
static bool await_answers(const struct request *requests, size_t count, const struct roots *roots,
                          const char *command)
{
    const struct target *sleeper = NULL;
    size_t sleepers = 0;
    bool has_all = true;

    for (size_t i = 0; i < count; i++) {
        const struct target *target = &requests[i].target;
        if (target_await(target, requests[i].number, sleeper ? 0 : PATIENCE_MS))
            continue;
        if (target_is_alive(target)) {
            sleeper = sleeper ? sleeper : target;
            sleepers++;
        } else if (pids_have(&roots->pids, target->pid)) {
            complain("pid %d ended, or began another program, before it could %s", target->pid,
                     command);
            has_all = false;
        }
    }
    if (sleeper)
        complain("pid %d %s; the request waits, and it will %s at its next call or wake-up%s",
                 sleeper->pid, target_excuse(sleeper), command,
                 sleepers > 1 ? ". Others have yet to answer too" : "");
    return has_all;
}

int command_switch(int argc, char **argv)
{
    struct roots roots = {0};
    struct family family;
    struct problem problem;
    enum status status = parse(&roots, argc, argv);
    size_t count = 0;

    if (status != STATUS_DONE || !roots.pids.count) {
        free(roots.pids.items);
        return (int)status;
    }
    bool has_all = family_find(&family, &roots);
    struct request *requests = allocate(family.count, sizeof *requests);
    for (const struct member *member = family.members; member < family.members + family.count;
         member++) {
        struct request *request = &requests[count];
        if (reach(&request->target, member, &problem)) {
            leave_request(request->target.remote, argv[0]);
            request->number = target_ask(&request->target);
            count++;
        } else if (pids_have(&roots.pids, member->pid) || getpgid(member->pid) >= 0) {
            complain("pid %d: %s", member->pid, problem.text);
            has_all = false;
        }
    }
    has_all &= await_answers(requests, count, &roots, argv[0]);
    free(requests);
    family_free(&family);
    free(roots.pids.items);
    return has_all ? STATUS_DONE : STATUS_FAILED;
}
