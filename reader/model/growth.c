#include "model/growth.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/filter.h"

uint32_t *alloc_owners(const struct profile *profile, const char *wrappers)
{
    uint32_t *owners = allocate(profile->context_count, sizeof *owners);
    bool *is_wrapper = allocate(profile->function_count, sizeof *is_wrapper);

    for (uint32_t id = 0; wrappers && id < profile->function_count; id++)
        is_wrapper[id] = function_matches(&profile->functions[id], wrappers);
    for (uint32_t id = 0; id < profile->context_count; id++) {
        const struct context *context = &profile->contexts[id];
        owners[id] = is_wrapper[context->function] && context->parent != NO_ID
                         ? owners[context->parent]
                         : id;
    }
    free(is_wrapper);
    return owners;
}

static uint32_t highest_process(const struct profile *profile, uint32_t kind)
{
    const struct alloc_level *highest = NULL;

    for (uint32_t i = 0; i < profile->alloc_level_count; i++) {
        const struct alloc_level *level = &profile->alloc_levels[i];
        if (level->kind == kind && (!highest || level->bytes > highest->bytes))
            highest = level;
    }
    return highest ? highest->process : NO_ID;
}

static int by_time_and_function(const void *first, const void *second)
{
    const struct alloc_level *a = first, *b = second;

    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->function, b->function);
}

/* The levels of one process and kind, with one for each moment and owner. */
static uint32_t gather_levels(const struct profile *profile, uint32_t process, uint32_t kind,
                              const char *wrappers, struct alloc_level *levels)
{
    uint32_t *owners = alloc_owners(profile, wrappers), count = 0, kept = 0;

    for (uint32_t i = 0; i < profile->alloc_level_count; i++) {
        struct alloc_level level = profile->alloc_levels[i];
        if (level.context != NO_ID)
            level.function = profile->contexts[owners[level.context]].function;
        if (level.process == process && level.kind == kind)
            levels[count++] = level;
    }
    free(owners);
    qsort(levels, count, sizeof *levels, by_time_and_function);
    for (uint32_t i = 0; i < count; i++) {
        if (kept && by_time_and_function(&levels[kept - 1], &levels[i]) == 0)
            levels[kept - 1].bytes = plus(levels[kept - 1].bytes, levels[i].bytes);
        else
            levels[kept++] = levels[i];
    }
    return kept;
}

static uint32_t place_among_holders(const struct growth *growth, uint32_t function)
{
    uint32_t place = 0;

    while (place < growth->holder_count && growth->holders[place] != function)
        place++;
    return place;
}

static void choose_holders(struct growth *growth, const struct alloc_level *levels, uint32_t count)
{
    while (growth->holder_count < GROWTH_HOLDERS) {
        const struct alloc_level *most = NULL;
        for (const struct alloc_level *level = levels; level < levels + count; level++)
            if (level->function != NO_ID && (!most || level->bytes > most->bytes) &&
                place_among_holders(growth, level->function) == growth->holder_count)
                most = level;
        if (!most)
            return;
        growth->holders[growth->holder_count++] = most->function;
    }
}

struct growth growth_of(const struct profile *profile, uint32_t kind, const char *wrappers)
{
    struct growth growth = {.process = highest_process(profile, kind)};
    struct alloc_level *levels = allocate(profile->alloc_level_count, sizeof *levels);
    uint32_t count = gather_levels(profile, growth.process, kind, wrappers, levels);

    choose_holders(&growth, levels, count);
    for (uint32_t i = 0; i < count; i++) {
        if (i == 0 || levels[i].time_ns != levels[i - 1].time_ns)
            APPEND(growth.points, growth.point_count,
                   (struct growth_point){.time_ns = levels[i].time_ns});
        struct growth_point *point = &growth.points[growth.point_count - 1];
        uint32_t place = place_among_holders(&growth, levels[i].function);
        if (levels[i].function == NO_ID)
            point->bytes = levels[i].bytes;
        else if (place < growth.holder_count)
            point->held[place] = levels[i].bytes;
        if (point->bytes > growth.points[growth.peak].bytes)
            growth.peak = growth.point_count - 1;
    }
    free(levels);
    return growth;
}
