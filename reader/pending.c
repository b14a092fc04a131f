/* Weak stand-ins for entry points whose own files are still to come. */
#include "load/load.h"
#include "registry.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define WEAK __attribute__((weak))
#define MISSING(name)                    \
    {                                    \
        complain(#name " is not built"); \
        return STATUS_FAILED;            \
    }
#define SHOW(name) \
    WEAK enum status name(const struct profile *p, const struct options *o, FILE *f) MISSING(name)
#define RUN(name) WEAK enum status name(const struct options *o, FILE *f) MISSING(name)
#define LOAD(name)                                                                    \
    WEAK bool name(struct profile *p, const struct image *i, const struct options *o, \
                   struct problem *problem)                                           \
    {                                                                                 \
        return FAIL(problem, #name " is not built");                                  \
    }

SHOW(view_flat)
SHOW(view_tree)
SHOW(view_callers) SHOW(view_threads) SHOW(view_modules) SHOW(view_lines) SHOW(view_alloc)
    SHOW(view_info) SHOW(view_suggest) SHOW(view_processes) SHOW(view_stats) RUN(view_diff)
        RUN(view_merge) RUN(view_top) SHOW(format_html) SHOW(format_folded) SHOW(format_pprof)
            SHOW(format_callgrind) LOAD(load_merged) LOAD(load_classic)

                WEAK char *find_profile_of_pid(int32_t pid, struct problem *problem)
{
    problem_set(problem, "--pid is not built");
    return NULL;
}

WEAK int main(void) MISSING(main)
