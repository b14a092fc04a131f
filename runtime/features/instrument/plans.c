#include "features/instrument/plans.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/aside.h"
#include "base/attached.h"
#include "base/config.h"
#include "base/sandbox.h"
#include "base/text.h"

#define STACK_SIZE ((size_t)32 * 1024)
#define AS_VFORK (CLONE_VM | CLONE_VFORK)
#define ALLOWS(number, ...) sandbox_allows(number, (const long[SYSTEM_ARGUMENTS]){__VA_ARGS__})

/* libc's, past our wrapper. */
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

const char *plans_folder;

struct errand {
    const struct module *module;
    char path[PATH_MAX], program[64];
    int output;
    const struct kprf_plan *plan;
    _Alignas(16) char stacks[2][STACK_SIZE];
};

static const struct kprf_plan *map_plan(int file)
{
    struct stat status;

    if (fstat(file, &status) != 0 || (size_t)status.st_size < sizeof(struct kprf_plan))
        return NULL;
    const struct kprf_plan *plan =
        mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (plan == MAP_FAILED)
        return NULL;
    if (plan->magic == KPRF_PLAN_MAGIC && plan->size == (uint64_t)status.st_size)
        return plan;
    munmap((void *)plan, (size_t)status.st_size);
    return NULL;
}

static int read_ready_plan(void *data)
{
    struct errand *errand = data;
    uint32_t name = kprf_plan_hash((const uint8_t *)errand->module->start, KPRF_PLAN_HASHED);

    text_format(errand->path, sizeof errand->path, "%s/%lu", plans_folder, (uint64_t)name);
    int file = open(errand->path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno;
    errand->plan = map_plan(file);
    close(file);
    return 0;
}

/* With an empty environment, so that it does not load the runtime. */
static int become_planner(void *data)
{
    struct errand *errand = data;
    const struct module *module = errand->module;
    const char *const none[] = {NULL};
    const char *const arguments[] = {"kprf-planner",
                                     errand->program[0] ? errand->program : module->path,
                                     "",
                                     module->path,
                                     module->is_program ? "program" : "library",
                                     "new",
                                     config.instrument ? config.instrument : "",
                                     config.time ? config.time : "",
                                     NULL};

    if (errand->output == STDOUT_FILENO || syscall(SYS_dup3, errand->output, STDOUT_FILENO, 0) >= 0)
        syscall(SYS_execve, errand->path, arguments, none);
    return 1;
}

/* A child that has called exec ends with SIGCHLD, and any wait would find it. So the planner is the
 * child of this one, which has descriptors of its own and ends unseen. */
static int run_planner(void *data)
{
    struct errand *errand = data;
    const uint64_t default_action[4] = {0};
    int status = -1;

    syscall(SYS_rt_sigaction, SIGCHLD, default_action, NULL, sizeof(uint64_t));
    if ((errand->output = (int)syscall(SYS_memfd_create, "kprf-plan", 0)) < 0)
        return 1;
    long child =
        __clone(become_planner, errand->stacks[1] + STACK_SIZE, AS_VFORK | SIGCHLD, errand);
    if (child > 0 && syscall(SYS_wait4, child, &status, 0, NULL) == child && status == 0)
        errand->plan = map_plan(errand->output);
    return 0;
}

static bool has_planner_above(struct errand *errand, struct span folder)
{
    text_format(errand->path, sizeof errand->path, "%.*s/../" KPRF_PLANNER, SPAN_ARGUMENTS(folder));
    return stat(errand->path, &(struct stat){0}) == 0;
}

/* It is installed with the runtime's library. A program that has the archive goes by PATH. */
static bool find_planner(struct errand *errand)
{
    struct image own;
    bool has_image = image_find((uintptr_t)runtime_text_start, true, &own);
    const char *slash = has_image ? strrchr(own.name, '/') : NULL;

    if (slash && has_planner_above(errand, (struct span){own.name, (size_t)(slash - own.name)}))
        return true;
    for (const char *rest = secure_getenv("PATH"); rest && *rest; rest += *rest == ':') {
        struct span folder = {rest, strcspn(rest, ":")};

        rest += folder.length;
        if (*folder.start == '/' && has_planner_above(errand, folder))
            return true;
    }
    return false;
}

/* The program's file may have been replaced by now. If the loader was run by name, it is that. */
static void find_program(struct errand *errand)
{
    text_format(errand->program, sizeof errand->program, "/proc/%lu/exe", (uint64_t)getpid());
    if (!errand->module->is_program || !getauxval(AT_BASE) ||
        stat(errand->program, &(struct stat){0}) != 0)
        errand->program[0] = '\0';
}

static const char *ask_planner(struct errand *errand)
{
    const uint64_t all = UINT64_MAX;
    uint64_t mask;

    if (!find_planner(errand))
        return "kprf's " KPRF_PLANNER " was not found";
    find_program(errand);
    if (!ALLOWS(SYS_clone, AS_VFORK) || !ALLOWS(SYS_execve, 0) || !ALLOWS(SYS_wait4, 0) ||
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof all) != 0)
        return "a filter forbids starting the planner";
    long child = __clone(run_planner, errand->stacks[0] + STACK_SIZE, AS_VFORK, errand);
    if (child > 0)
        syscall(SYS_wait4, child, NULL, __WCLONE, NULL);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof all);
    return child > 0 ? "the planner failed" : "no process can be started for the planner";
}

const struct kprf_plan *plans_get(const struct module *module, const char **failure)
{
    struct errand *errand =
        mmap(NULL, sizeof *errand, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    *failure = "there is no memory for it";
    if (errand == MAP_FAILED)
        return NULL;
    errand->module = module;
    *failure = "it was not there when kprf attached";
    if (!attached.is_late)
        *failure = ask_planner(errand);
    else if (plans_folder)
        aside_run(read_ready_plan, errand);
    const struct kprf_plan *plan = errand->plan;
    munmap(errand, sizeof *errand);
    return plan;
}
