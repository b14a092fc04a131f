#include "serve/profiles.h"

#include "base/numbers.h"

bool shape_cpu(struct pprof_shape *shape, const struct profile *profile, struct problem *problem)
{
    uint64_t period = 0;

    for (uint32_t i = 0; i < profile->process_count; i++)
        period = greatest(period, profile->processes[i].sample_period_ns);
    *shape = (struct pprof_shape){
        .metrics = {{METRIC_CPU, METRIC_CPU}, .count = 2, .chosen = 1},
        .types = {{"samples", "count", period}, {"cpu", "nanoseconds", 0}},
        .period_type = {"cpu", "nanoseconds", 0},
        .period = period,
    };
    return period || FAIL(problem, "the process takes no CPU samples: run it in `light` mode, or "
                                   "with KPRF_SAMPLE_HZ");
}

/* Go's inuse_objects is missing, as the runtime counts live bytes but not live blocks. */
bool shape_heap(struct pprof_shape *shape, const struct profile *profile, struct problem *problem)
{
    *shape = (struct pprof_shape){
        .metrics = {{METRIC_ALLOC_COUNT, METRIC_ALLOC_BYTES, METRIC_LEAKED_BYTES},
                    .count = 3,
                    .chosen = 2},
        .types = {{"alloc_objects", "count", 0},
                  {"alloc_space", "bytes", 0},
                  {"inuse_space", "bytes", 0}},
        .period_type = {"space", "bytes", 0},
        .period = 1,
    };
    for (uint32_t i = 0; i < profile->alloc_kind_count; i++)
        shape->period = greatest(shape->period, profile->alloc_kinds[i].interval);
    return profile->alloc_kind_count ||
           FAIL(problem, "the process's allocations are not traced: use `kprf run --alloc`");
}

bool shape_allocations(struct pprof_shape *shape, const struct profile *profile,
                       struct problem *problem)
{
    bool is_traced = shape_heap(shape, profile, problem);

    shape->metrics.chosen = 1;
    return is_traced;
}
