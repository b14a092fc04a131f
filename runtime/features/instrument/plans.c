#include "features/instrument/plans.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/aside.h"
#include "base/attached.h"
#include "base/config.h"
#include "base/text.h"
#include "code/exclude.h"
#include "code/helper.h"

const char *plans_folder;

struct fetching {
    const struct module *module;
    struct helper_answer answer;
};

/* The loader's lock lets one thread at a time get here. */
static int read_ready_plan(void *data)
{
    static char path[PATH_MAX];
    struct fetching *fetching = data;
    uint32_t name = kprf_plan_hash((const uint8_t *)fetching->module->start, KPRF_PLAN_HASHED);

    text_format(path, sizeof path, "%s/%lu", plans_folder, (uint64_t)name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno;
    fetching->answer = helper_read(file);
    close(file);
    return 0;
}

static struct helper_answer ask_planner(const struct module *module)
{
    char path[HELPER_PATH_SIZE];
    const char *const arguments[] = {"kprf-planner",
                                     helper_path_of(module, path),
                                     "",
                                     module->path,
                                     module->is_program ? "program" : "library",
                                     "new",
                                     config.instrument ? config.instrument : "",
                                     exclude_all_pins(),
                                     NULL};

    return helper_run(KPRF_PLANNER, arguments);
}

const struct kprf_plan *plans_get(const struct module *module, const char **failure)
{
    struct fetching fetching = {module, {.failure = "it was not there when kprf attached"}};

    if (!attached.is_late)
        fetching.answer = ask_planner(module);
    else if (plans_folder)
        aside_run(read_ready_plan, &fetching);
    const struct kprf_plan *plan = fetching.answer.bytes;
    size_t size = fetching.answer.size;
    *failure = fetching.answer.failure;
    if (size >= sizeof *plan && plan->magic == KPRF_PLAN_MAGIC && plan->size == size)
        return plan;
    if (plan)
        munmap((void *)plan, size);
    return NULL;
}
