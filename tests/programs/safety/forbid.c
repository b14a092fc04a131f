/* Usage: forbid SYSTEM_CALL COMMAND...
 * Runs the command under a filter that kills it for that call, as systemd's filters do. */
#include <seccomp.h>
#include <unistd.h>

int main(int count, char **words)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

    if (count < 3 ||
        seccomp_rule_add(filter, SCMP_ACT_KILL_PROCESS, seccomp_syscall_resolve_name(words[1]),
                         0) ||
        seccomp_load(filter) != 0)
        return 2;
    execvp(words[2], words + 2);
    return 127;
}
