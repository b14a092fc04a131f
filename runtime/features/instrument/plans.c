#include "features/instrument/plans.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/aside.h"
#include "base/attached.h"
#include "base/config.h"
#include "base/text.h"
#include "code/exclude.h"

#define LONGEST_PATH 128

const char *plans_folder;

struct fetching {
    char path[LONGEST_PATH];
    struct helper_answer answer;
};

static int read_file(void *data)
{
    struct fetching *fetching = data;
    int file = open(fetching->path, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return errno;
    fetching->answer = helper_read(file);
    close(file);
    return 0;
}

struct helper_answer plans_read_ready(const struct module *module, const char *suffix)
{
    struct fetching fetching = {.answer.failure = "it was not there when kprf attached"};
    uint64_t name = kprf_plan_hash((const uint8_t *)module->start, KPRF_PLAN_HASHED);

    if (plans_folder &&
        text_format(fetching.path, sizeof fetching.path, "%s/%lu%s", plans_folder, name, suffix))
        aside_run(read_file, &fetching);
    return fetching.answer;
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
    const struct helper_answer answer =
        attached.is_late ? plans_read_ready(module, "") : ask_planner(module);
    const struct kprf_plan *plan = answer.bytes;
    size_t size = answer.size;

    *failure = answer.failure;
    if (size >= sizeof *plan && plan->magic == KPRF_PLAN_MAGIC && plan->size == size)
        return plan;
    if (plan)
        munmap((void *)plan, size);
    return NULL;
}
