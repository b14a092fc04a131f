/* Usage: confined prctl|syscall|library|worker|strict [SYSTEM CALL]...
 * Allows itself only write, exit_group and the calls named, on pain of death. Then it makes
 * enough calls on new paths for the profile to grow, and prints their number. */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define DEPTH 12

static volatile long calls;
static char **words;

static void right(int depth);

NOINLINE static void left(int depth)
{
    if (depth) {
        left(depth - 1);
        right(depth - 1);
    }
    calls++;
}

NOINLINE static void right(int depth)
{
    if (depth) {
        right(depth - 1);
        left(depth - 1);
    }
    calls++;
}

/* For long enough to meet a sampler. */
NOINLINE static void spin(void)
{
    for (volatile int i = 0; i < 10000000; i++)
        continue;
}

static int is(const char *way)
{
    return strcmp(words[1], way) == 0;
}

static void *confine(void *unused)
{
    static struct sock_filter rules[BPF_MAXINSNS];
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
    int file = memfd_create("filter", 0);

    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SYS_write, 1, SCMP_A0(SCMP_CMP_LE, STDERR_FILENO, 0));
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SYS_exit_group, 0);
    for (char **name = words + 2; *name; name++)
        seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(*name), 0);
    seccomp_export_bpf(filter, file);
    const struct sock_fprog program = {
        (unsigned short)((size_t)pread(file, rules, sizeof rules, 0) / sizeof *rules), rules};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    /* The kernel refuses these two, so they must change nothing. */
    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, 8);
    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){1, rules});
    if (is("strict")    ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT)
        : is("library") ? seccomp_load(filter)
        : is("syscall") ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program)
                        : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
        exit(2);
    return unused;
}

static void *in_thread(void *unused)
{
    left(DEPTH);
    return unused;
}

static void run_thread(void *(*function)(void *))
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, function, NULL) != 0 || pthread_join(thread, NULL) != 0)
        exit(3);
}

static void run_child(void)
{
    int status;

    if (fork() == 0) {
        left(1);
        _exit(0);
    }
    if (wait(&status) < 0 || status != 0)
        exit(4);
}

int main(int count, char **arguments)
{
    static char buffer[BUFSIZ];
    void *library = getenv("BUSY") ? dlopen("libm.so.6", RTLD_NOW) : NULL;

    words = arguments;
    if (count < 2 || setvbuf(stdout, buffer, _IOFBF, sizeof buffer) != 0)
        return 1;
    if (is("worker"))
        run_thread(confine);
    else
        confine(NULL);
    left(DEPTH);
    spin();
    if (library) {
        run_thread(in_thread);
        run_child();
        dlclose(library);
    }
    printf("%ld\n", calls);
    if (is("strict"))
        syscall(SYS_exit, fflush(stdout));
    return 0;
}
