#include "attach/plans.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "attach/space.h"
#include "base/memory.h"
#include "front.h"
#include "kprf_plan.h"
#include "kprf_signatures.h"
#include "run/settings.h"

struct planning {
    struct space space;
    const char *folder, *instrument;
    char *pins; /* those with arguments first, as a function gets the first that matches */
    bool has_failed;
};

static bool run_helper(const char *name, const char **arguments, int output)
{
    char *helper = installed_path(name), *none[] = {NULL};
    posix_spawn_file_actions_t actions;
    int status = -1;
    pid_t child;

    arguments[0] = helper;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    int error = posix_spawn(&child, helper, &actions, NULL, (char **)arguments, none);
    if (error)
        complain("cannot run %s: %s", helper, strerror(error));
    else
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    free(helper);
    return status == 0;
}

static int create(const struct planning *planning, uint32_t hash, const char *suffix)
{
    char *name = format_text("%s/%" PRIu32 "%s", planning->folder, hash, suffix);
    int file = open(name, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0444);

    if (file >= 0)
        fchmod(file, 0444);
    free(name);
    return file;
}

/* The user's types are the pattern's last parentheses, and what follows them up to any module. */
static char *request_for(const struct kprf_plan_function *function, const char *texts)
{
    const char *types = strrchr(texts + function->pin, '(');

    return format_text("%" PRIx32 "%.*s", function->start, types ? (int)strcspn(types, "@") : 0,
                       types ? types : "");
}

/* Asks about each function that stays timed. */
static bool describe(const struct planning *planning, const char *file, uint32_t hash,
                     const struct kprf_plan *plan)
{
    const struct kprf_plan_function *functions =
        (const void *)((const char *)plan + plan->functions.offset);
    const char **arguments = allocate(plan->functions.count + 3, sizeof *arguments);
    size_t count = 2;

    arguments[1] = file;
    for (uint32_t i = 0; i < plan->functions.count; i++)
        if (functions[i].pin)
            arguments[count++] =
                request_for(&functions[i], (const char *)plan + plan->texts.offset);
    int output = count > 2 ? create(planning, hash, KPRF_PLAN_SIGNATURES) : -1;
    bool is_done = count == 2 || (output >= 0 && run_helper(KPRF_DESCRIBER, arguments, output));
    close(output);
    while (count > 2)
        free((char *)arguments[--count]);
    free(arguments);
    return is_done;
}

/* The plan is read from a file of our own, as the process can change those in the folder. */
static bool plan_file(const struct planning *planning, const char *path, bool is_program,
                      uint32_t hash, int output)
{
    char *root = format_text("/proc/%d/root", planning->space.living_thread);
    char *file = is_program ? format_text("/proc/%d/exe", planning->space.living_thread)
                            : format_text("%s%s", root, path);
    const char *arguments[] = {NULL,
                               file,
                               root,
                               path,
                               is_program ? "program" : "library",
                               "live",
                               planning->instrument,
                               planning->pins,
                               NULL};
    int own = memfd_create("plan", MFD_CLOEXEC);
    size_t size = run_helper(KPRF_PLANNER, arguments, own) ? (size_t)lseek(own, 0, SEEK_END) : 0;
    void *plan = mmap(NULL, size, PROT_READ, MAP_PRIVATE, own, 0);
    bool is_done = plan != MAP_FAILED && write(output, plan, size) == (ssize_t)size &&
                   (!variable_value("KPRF_ARGS") || describe(planning, file, hash, plan));

    munmap(plan, size);
    close(own);
    free(file);
    free(root);
    return is_done;
}

static int plan_module(Dwfl_Module *module, void **unused, const char *path, Dwarf_Addr start,
                       void *data)
{
    struct planning *planning = data;
    bool is_program = module == dwfl_addrmodule(planning->space.modules, planning->space.entry);
    bool names_modules = strchr(planning->instrument, '@') || strchr(planning->pins, '@');
    uint8_t head[KPRF_PLAN_HASHED];

    (void)unused;
    if (*path != '/' || !(is_program || names_modules) ||
        !space_read(&planning->space, start, head, sizeof head) ||
        memcmp(head, ELFMAG, SELFMAG) != 0)
        return DWARF_CB_OK;
    uint32_t hash = kprf_plan_hash(head, sizeof head);
    int output = create(planning, hash, "");
    if (output >= 0) {
        planning->has_failed |= !plan_file(planning, path, is_program, hash, output);
        close(output);
    } else {
        planning->has_failed |= errno != EEXIST;
    }
    return DWARF_CB_OK;
}

static const char *list_in(const char *variable)
{
    return variable_value(variable) ? variable_value(variable) : "";
}

bool plans_are_wanted(void)
{
    return *list_in("KPRF_INSTRUMENT") || *list_in("KPRF_TIME") || *list_in("KPRF_ARGS");
}

bool plans_write(int32_t pid, const char *folder)
{
    struct planning planning = {
        .folder = folder,
        .instrument = list_in("KPRF_INSTRUMENT"),
        .pins = format_text("%s,%s", list_in("KPRF_ARGS"), list_in("KPRF_TIME"))};

    if (space_open(&planning.space, pid))
        dwfl_getmodules(planning.space.modules, plan_module, &planning, 0);
    else
        planning.has_failed = true;
    space_close(&planning.space);
    free(planning.pins);
    return !planning.has_failed;
}
