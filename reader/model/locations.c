#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/pattern.h"
#include "model/model.h"

/* Standard deviations of the sampling noise. */
#define CLEAR_EXCESS 3

#define SYSTEM_MODULES "/lib/*,/lib64/*,/usr/lib/*,/usr/lib64/*"
#define SYSTEM_SOURCES                                                                         \
    "/usr/include/*,/usr/local/include/*,/usr/lib/*,*/include/c++/*,*/sysroot/*,*/lib/gcc/*,"  \
    "*/lib/clang/*,/rustc/*,/rust/deps/*,/usr/src/rustc-*,*/lib/rustlib/*,*/cargo/registry/*," \
    "*/.cargo/registry/*"

const struct location *location_outermost(const struct profile *profile, uint32_t location)
{
    static const struct location unknown = {.module = NO_ID, .inlined_at = NO_ID};
    const struct location *found = location == NO_ID ? &unknown : &profile->locations[location];

    for (const struct location *inner = found, *call; inner->inlined_at != NO_ID; inner = call) {
        call = &profile->locations[inner->inlined_at];
        if (!location_is_heading(call, inner->definition_file, inner->definition_line))
            found = call;
    }
    return found;
}

bool location_is_heading(const struct location *call, const char *file, uint32_t line)
{
    return file && call->file == file && call->line == line;
}

static bool is_own(const struct profile *profile, const struct location *location)
{
    const struct module *module =
        location->module == NO_ID ? NULL : &profile->modules[location->module];

    return location->file && !pattern_matches(SYSTEM_SOURCES, location->file) &&
           (!module || module->flags & KPRF_MODULE_MAIN ||
            !pattern_matches(SYSTEM_MODULES, module->path));
}

uint32_t *spot_own_locations(const struct profile *profile)
{
    uint32_t *by_location = allocate(profile->location_count, sizeof *by_location);
    uint32_t *by_spot = allocate(profile->spot_count, sizeof *by_spot);

    for (uint32_t id = 0; id < profile->location_count; id++) {
        const struct location *location = &profile->locations[id];
        by_location[id] =
            is_own(profile, location) ? id : mapped(by_location, location->inlined_at);
    }
    for (uint32_t id = 0; id < profile->spot_count; id++) {
        by_spot[id] = mapped(by_location, profile->spots[id].location);
        if (by_spot[id] == NO_ID)
            by_spot[id] = mapped(by_spot, profile->spots[id].caller);
    }
    free(by_location);
    return by_spot;
}

uint64_t *spot_totals(const struct profile *profile)
{
    uint64_t *totals = allocate(profile->spot_count, sizeof *totals);

    for (uint32_t id = profile->spot_count; id--;) {
        const struct spot *spot = &profile->spots[id];
        totals[id] = plus(totals[id], spot->cpu_ns);
        if (spot->caller != NO_ID)
            totals[spot->caller] = plus(totals[spot->caller], totals[id]);
    }
    return totals;
}

uint64_t time_that_samples_cover(const struct profile *profile, uint64_t ns, uint64_t cpu_ns)
{
    double noise = sqrt((double)cpu_ns * (double)profile->processes[0].sample_period_ns);

    return (double)minus(ns, cpu_ns) > CLEAR_EXCESS * noise ? cpu_ns : ns;
}
