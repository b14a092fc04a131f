/* `kprf start`, `stop` and `reset`. */
#include <stdio.h>
#include <string.h>

#include "front.h"
#include "remote/target.h"

#define PATIENCE_MS 1000

static const char usage[] =
    "Usage: kprf start|stop|reset PID\n"
    "Makes a running process record, pause, or clear what it has recorded, as kprf_start,\n"
    "kprf_stop and kprf_reset do. The process gets no signal: one that is asleep sleeps on,\n"
    "and acts on the request when it wakes. Only its user and root may ask.\n";

static void leave_request(struct kprf_remote *remote, const char *command)
{
    if (strcmp(command, "reset") == 0)
        __atomic_store_n(&remote->wants_reset, 1, __ATOMIC_SEQ_CST);
    else
        __atomic_store_n(&remote->wanted_switch,
                         strcmp(command, "start") == 0 ? KPRF_SWITCH_START : KPRF_SWITCH_STOP,
                         __ATOMIC_SEQ_CST);
}

int command_switch(int argc, char **argv)
{
    struct target target;

    if (argc == 2 && is_help(argv[1]))
        return fputs(usage, stdout) < 0;
    if (argc != 2) {
        complain("%s needs the number of one process, as in: kprf %s 1234", argv[0], argv[0]);
        return STATUS_USAGE;
    }
    enum status status = target_open(&target, argv[1]);
    if (status != STATUS_DONE)
        return (int)status;
    leave_request(target.remote, argv[0]);
    if (target_await(&target, target_ask(&target), PATIENCE_MS))
        return STATUS_DONE;
    if (!target_is_alive(&target)) {
        complain("pid %d ended, or began another program, before it could %s", target.pid, argv[0]);
        return STATUS_FAILED;
    }
    complain("pid %d %s; the request waits, and it will %s at its next call or wake-up", target.pid,
             target_excuse(&target), argv[0]);
    return STATUS_DONE;
}
