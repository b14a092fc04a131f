#include "code/helper.h"

#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/sandbox.h"
#include "base/text.h"

#define STACK_SIZE ((size_t)32 * 1024)
#define AS_VFORK (CLONE_VM | CLONE_VFORK)
#define ALLOWS(number, ...) sandbox_allows(number, (const long[SYSTEM_ARGUMENTS]){__VA_ARGS__})

/* libc's, past our wrapper. */
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

struct errand {
    const char *program, *const *arguments;
    char path[PATH_MAX];
    int output;
    struct helper_answer answer;
    _Alignas(16) char stacks[2][STACK_SIZE];
};

uint64_t helper_cpu_ns;

struct helper_answer helper_read(int file)
{
    struct helper_answer answer = {.failure = "kprf's helper program failed"};
    struct stat status;
    void *bytes = fstat(file, &status) == 0
                      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0)
                      : MAP_FAILED;

    if (bytes != MAP_FAILED) {
        answer.bytes = bytes;
        answer.size = (size_t)status.st_size;
    }
    return answer;
}

/* With an empty environment, so that it does not load the runtime. */
static int become_helper(void *data)
{
    struct errand *errand = data;
    const char *const none[] = {NULL};

    if (errand->output == STDOUT_FILENO || syscall(SYS_dup3, errand->output, STDOUT_FILENO, 0) >= 0)
        syscall(SYS_execve, errand->path, errand->arguments, none);
    return 1;
}

/* A child that has called exec ends with SIGCHLD, and any wait would find it. So the helper is the
 * child of this one, which has descriptors of its own and ends unseen. */
static int run_helper(void *data)
{
    struct errand *errand = data;
    const uint64_t default_action[4] = {0};
    int status = -1;

    syscall(SYS_rt_sigaction, SIGCHLD, default_action, NULL, sizeof(uint64_t));
    if ((errand->output = (int)syscall(SYS_memfd_create, "kprf-answer", 0)) < 0)
        return 1;
    long child = __clone(become_helper, errand->stacks[1] + STACK_SIZE, AS_VFORK | SIGCHLD, errand);
    if (child > 0 && syscall(SYS_wait4, child, &status, 0, NULL) == child && status == 0)
        errand->answer = helper_read(errand->output);
    return 0;
}

static bool has_helper_above(struct errand *errand, struct span folder)
{
    text_format(errand->path, sizeof errand->path, "%.*s/../%s", SPAN_ARGUMENTS(folder),
                errand->program);
    return stat(errand->path, &(struct stat){0}) == 0;
}

/* It is installed with the runtime's library. A program that has the archive goes by PATH. */
static bool find_helper(struct errand *errand)
{
    struct image own;
    bool has_image = image_find((uintptr_t)runtime_text_start, true, &own);
    const char *slash = has_image ? strrchr(own.name, '/') : NULL;

    if (slash && has_helper_above(errand, (struct span){own.name, (size_t)(slash - own.name)}))
        return true;
    for (const char *rest = secure_getenv("PATH"); rest && *rest; rest += *rest == ':') {
        struct span folder = {rest, strcspn(rest, ":")};

        rest += folder.length;
        if (*folder.start == '/' && has_helper_above(errand, folder))
            return true;
    }
    return false;
}

/* The program's file may have been replaced by now. If the loader was run by name, it is that. */
const char *helper_path_of(const struct module *module, char buffer[static HELPER_PATH_SIZE])
{
    text_format(buffer, HELPER_PATH_SIZE, "/proc/%lu/exe", (uint64_t)getpid());
    return module->is_program && getauxval(AT_BASE) && stat(buffer, &(struct stat){0}) == 0
               ? buffer
               : module->path;
}

/* Returns what went wrong if there is no answer. */
static const char *ask(struct errand *errand)
{
    const uint64_t all = UINT64_MAX;
    uint64_t mask;
    struct rusage usage;

    if (!find_helper(errand))
        return "kprf's libexec folder was not found; put kprf in PATH";
    if (!ALLOWS(SYS_clone, AS_VFORK) || !ALLOWS(SYS_execve, 0) || !ALLOWS(SYS_wait4, 0) ||
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof all) != 0)
        return "a filter forbids starting kprf's helper program";
    long child = __clone(run_helper, errand->stacks[0] + STACK_SIZE, AS_VFORK, errand);
    if (child > 0 && syscall(SYS_wait4, child, NULL, __WCLONE, &usage) == child)
        atomic_add(&helper_cpu_ns, clock_ns_of(usage.ru_utime) + clock_ns_of(usage.ru_stime));
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof all);
    return child > 0 ? "kprf's helper program failed" : "no process can be started for it";
}

struct helper_answer helper_run(const char *program, const char *const arguments[])
{
    struct errand *errand =
        mmap(NULL, sizeof *errand, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (errand == MAP_FAILED)
        return (struct helper_answer){.failure = "there is no memory for it"};
    errand->program = program;
    errand->arguments = arguments;
    const char *failure = ask(errand);
    const struct helper_answer answer = {errand->answer.bytes, errand->answer.size, failure};
    munmap(errand, sizeof *errand);
    return answer;
}
