#include "attach/plans.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "attach/space.h"
#include "base/memory.h"
#include "front.h"
#include "kprf_plan.h"

struct planning {
    struct space space;
    const char *folder, *instrument, *time;
    bool has_failed;
};

static bool run_planner(const struct planning *planning, const char *path, bool is_program,
                        int output)
{
    char *planner = installed_path(KPRF_PLANNER), *none[] = {NULL};
    char *root = format_text("/proc/%d/root", planning->space.living_thread);
    char *file = is_program ? format_text("/proc/%d/exe", planning->space.living_thread)
                            : format_text("%s%s", root, path);
    const char *arguments[] = {planner,
                               file,
                               root,
                               path,
                               is_program ? "program" : "library",
                               "live",
                               planning->instrument,
                               planning->time,
                               NULL};
    posix_spawn_file_actions_t actions;
    int status = -1;
    pid_t child;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    int error = posix_spawn(&child, planner, &actions, NULL, (char **)arguments, none);
    if (error)
        complain("cannot run %s: %s", planner, strerror(error));
    else
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    free(file);
    free(root);
    free(planner);
    return status == 0;
}

static int plan_module(Dwfl_Module *module, void **unused, const char *path, Dwarf_Addr start,
                       void *data)
{
    struct planning *planning = data;
    bool is_program = module == dwfl_addrmodule(planning->space.modules, planning->space.entry);
    bool names_modules = strchr(planning->instrument, '@') || strchr(planning->time, '@');
    uint8_t head[KPRF_PLAN_HASHED];

    (void)unused;
    if (*path != '/' || !(is_program || names_modules) ||
        !space_read(&planning->space, start, head, sizeof head) ||
        memcmp(head, ELFMAG, SELFMAG) != 0)
        return DWARF_CB_OK;
    char *name = format_text("%s/%" PRIu32, planning->folder, kprf_plan_hash(head, sizeof head));
    int output = open(name, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0444);
    if (output >= 0) {
        fchmod(output, 0444);
        planning->has_failed |= !run_planner(planning, path, is_program, output);
        close(output);
    } else {
        planning->has_failed |= errno != EEXIST;
    }
    free(name);
    return DWARF_CB_OK;
}

bool plans_write(int32_t pid, const char *folder, const char *instrument, const char *time)
{
    struct planning planning = {
        .folder = folder, .instrument = instrument ? instrument : "", .time = time ? time : ""};

    if (space_open(&planning.space, pid))
        dwfl_getmodules(planning.space.modules, plan_module, &planning, 0);
    else
        planning.has_failed = true;
    space_close(&planning.space);
    return !planning.has_failed;
}
