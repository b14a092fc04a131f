/* kprf: one command for recording, steering and reporting. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/problem.h"
#include "front.h"

static const char usage[] =
    "Usage: kprf COMMAND [ARGUMENT]...\n"
    "A function profiler for C and C++.\n"
    "\n"
    "  run [OPTION]... PROGRAM...   record a program and its children, and print a report\n"
    "  attach PID [SECONDS]         record a process that is already running, and report\n"
    "  report [VIEW] [OPTION]...    show the last run, or other profiles (kprf-report)\n"
    "  cc COMPILER [ARGUMENT]...    compile for exact counts (kprf-cc)\n"
    "  start PID                    make a running process record\n"
    "  stop PID                     pause its recording\n"
    "  reset PID                    clear what it has recorded\n"
    "  window PID SECONDS -o FILE   write a profile of its next seconds\n"
    "  serve --listen ADDRESS PID   serve it to Prometheus and pprof\n"
    "\n"
    "Examples:\n"
    "  kprf run xz -k big.tar       any program, from samples of its stacks\n"
    "  kprf attach 1234 10          ten seconds of a server and its workers\n"
    "  kprf cc gcc -O2 -g prog.c -o prog && kprf run ./prog\n"
    "  kprf report tree             the last run's call paths\n"
    "  kprf report diff             the last run against the one before\n"
    "\n"
    "Each command takes --help. More: man kprf\n";

char *installed_path(const char *name)
{
    char *prefix = realpath("/proc/self/exe", NULL);

    if (!prefix) {
        complain("cannot find kprf's own files, as /proc/self/exe is missing: %s", strerror(errno));
        exit(STATUS_FAILED);
    }
    for (int level = 0; level < 2 && strrchr(prefix, '/'); level++)
        *strrchr(prefix, '/') = '\0';
    char *path = format_text("%s/%s", prefix, name);
    free(prefix);
    return path;
}

bool is_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static int become_sibling(int argc, char **argv)
{
    char *name = format_text("bin/kprf-%s", argv[0]);

    (void)argc;
    argv[0] = installed_path(name);
    free(name);
    execv(argv[0], argv);
    complain("cannot run %s: %s", argv[0], strerror(errno));
    return STATUS_NOT_FOUND;
}

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", command_run},       {"report", become_sibling}, {"cc", become_sibling},
    {"start", command_switch},  {"stop", command_switch},   {"reset", command_switch},
    {"window", command_window}, {"serve", become_sibling},  {"attach", command_attach},
};

static int run_command(int argc, char **argv)
{
    for (size_t i = 0; i < LENGTH(commands); i++)
        if (strcmp(argv[0], commands[i].name) == 0)
            return commands[i].run(argc, argv);
    complain("'%s' is not a command: use run, attach, report, cc, start, stop, reset, window or "
             "serve. A "
             "program "
             "goes after `kprf run`, and a view after `kprf report`",
             argv[0]);
    return STATUS_USAGE;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "");
    if (argc < 2) {
        fputs(usage, stderr);
        return STATUS_USAGE;
    }
    if (strcmp(argv[1], "help") == 0 && argc > 2)
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    if (is_help(argv[1]) || strcmp(argv[1], "help") == 0)
        return fputs(usage, stdout) < 0;
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0)
        return puts("kprf " KPRF_VERSION) < 0;
    return run_command(argc - 1, argv + 1);
}
