/* Usage: pretend_pmu CPU COMMAND...
 * Runs a command on a made-up PMU, whose every hardware event is really page faults, counted only
 * on that CPU. On any other, the events wait for their turn as they do on a busy PMU.
 * An event that names a PMU, as on a hybrid CPU, counts on the CPU numbered that PMU's type less
 * 100. The list of PMUs is read from ./sys. */
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __x86_64__

static void pretend(pid_t child, unsigned long cpu)
{
    struct user_regs_struct registers;

    ptrace(PTRACE_GETREGS, child, 0, &registers);
    if (registers.orig_rax == SYS_openat) {
        long start = ptrace(PTRACE_PEEKDATA, child, registers.rsi, 0);
        registers.rsi += memcmp(&start, "/sys/bus", sizeof start) == 0;
    }
    if (registers.orig_rax == SYS_perf_event_open) {
        uint64_t type_and_size = (uint64_t)ptrace(PTRACE_PEEKDATA, child, registers.rdi, 0);
        uint64_t pmu = (uint64_t)ptrace(PTRACE_PEEKDATA, child, registers.rdi + 8, 0) >> 32;
        if ((uint32_t)type_and_size == PERF_TYPE_HARDWARE) {
            ptrace(PTRACE_POKEDATA, child, registers.rdi, type_and_size | PERF_TYPE_SOFTWARE);
            ptrace(PTRACE_POKEDATA, child, registers.rdi + 8, (long)PERF_COUNT_SW_PAGE_FAULTS);
            registers.rdx = pmu ? pmu - 100 : cpu;
        }
    }
    ptrace(PTRACE_SETREGS, child, 0, &registers);
}

int main(int argc, char **argv)
{
    pid_t child = argc > 2 ? fork() : -1;
    int status = 0;

    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execvp(argv[2], argv + 2);
        return 127;
    }
    for (int is_entry = 1; waitpid(child, &status, 0) > 0 && WIFSTOPPED(status);) {
        long signal = WSTOPSIG(status);

        ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
        if (signal == (SIGTRAP | 0x80) && is_entry)
            pretend(child, strtoul(argv[1], NULL, 10));
        is_entry ^= signal == (SIGTRAP | 0x80);
        ptrace(PTRACE_SYSCALL, child, 0, (signal & 0x7f) == SIGTRAP ? 0 : signal);
    }
    return child > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

#endif
