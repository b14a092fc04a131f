/* Usage: permit "SYSTEM_CALL..." COMMAND...
 * Runs the command under a filter that kills it for any other call. libc tries clone3 first. */
#include <errno.h>
#include <seccomp.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **words)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);

    if (count < 3 || seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0))
        return 2;
    for (char *name; (name = strsep(&words[1], " \n"));)
        seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(name), 0);
    if (seccomp_load(filter) != 0)
        return 2;
    execvp(words[2], words + 2);
    return 127;
}
