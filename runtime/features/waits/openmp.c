#include "features/waits/openmp.h"

#include <string.h>

static bool has_tasks;

bool openmp_barriers_only_wait(void)
{
    return !load_relaxed(&has_tasks);
}

static bool starts_with(const char *name, const char *start)
{
    return strncmp(name, start, strlen(start)) == 0;
}

bool openmp_notice_import(const char *name)
{
    if (!starts_with(name, "GOMP_") && !starts_with(name, "__kmpc_"))
        return false;
    has_tasks |= strstr(name, "_task") != NULL;
    return true;
}
