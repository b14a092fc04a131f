#include "formats/stacks.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

#define TOO_DEEP_NAME "[deeper frames cut]"

struct walk {
    const struct profile *profile;
    const struct metric_list *metrics;
    uint32_t depth_limit;
    stack_visitor *visit;
    void *data;
    uint32_t *frames;
    /* These three have a row of one value for each metric, for each function. */
    uint64_t *pathless; /* self that no uncut context, and so far no stack, holds */
    uint64_t *cut;      /* self of the cut contexts that are still to come */
    uint64_t *deep;     /* self below the depth limit, under the current context */
};

const char *frame_name(const struct profile *profile, uint32_t frame)
{
    if (frame < profile->function_count)
        return profile->functions[frame].unique_name;
    return frame - profile->function_count == STAND_IN_TOO_DEEP ? TOO_DEEP_NAME
                                                                : UNKNOWN_CALLERS_NAME;
}

static uint64_t *row_of(const struct walk *walk, uint64_t *table, uint32_t function)
{
    return table + (size_t)function * walk->metrics->count;
}

/* Returns whether there was anything to visit. Leaves the values at 0. */
static bool emit(const struct walk *walk, uint32_t depth, uint64_t *values)
{
    bool any = false;

    for (uint32_t i = 0; i < walk->metrics->count; i++)
        any |= values[i] != 0;
    if (any)
        walk->visit(&(struct stack){walk->frames, depth, values}, walk->data);
    memset(values, 0, walk->metrics->count * sizeof *values);
    return any;
}

static void find_pathless(const struct walk *walk)
{
    const struct profile *profile = walk->profile;

    for (uint32_t i = 0; i < walk->metrics->count; i++) {
        enum metric metric = walk->metrics->items[i];
        for (uint32_t id = 0; id < profile->function_count; id++)
            row_of(walk, walk->pathless, id)[i] = function_self(profile, metric, id);
        for (uint32_t id = 0; id < profile->context_count; id++) {
            const struct context *context = &profile->contexts[id];
            uint64_t self = context_self(profile, metric, id);
            uint64_t *pathless = &row_of(walk, walk->pathless, context->function)[i];
            uint64_t *cut = &row_of(walk, walk->cut, context->function)[i];
            if (context->flags & CONTEXT_CUT)
                *cut = plus(*cut, self);
            else
                *pathless = minus(*pathless, self);
        }
    }
}

/* A cut context also holds what other functions did below it, so a function's cut
 * contexts share out no more than the function itself has left. */
static void add_self(const struct walk *walk, uint32_t id, uint64_t *values)
{
    const struct context *context = &walk->profile->contexts[id];
    uint64_t *pathless = row_of(walk, walk->pathless, context->function);
    uint64_t *cut = row_of(walk, walk->cut, context->function);

    for (uint32_t i = 0; i < walk->metrics->count; i++) {
        uint64_t self = context_self(walk->profile, walk->metrics->items[i], id);
        if (context->flags & CONTEXT_CUT) {
            uint64_t own = least(self, scale(pathless[i], self, cut[i]));
            cut[i] = minus(cut[i], self);
            pathless[i] = minus(pathless[i], own);
            self = own;
        }
        values[i] = plus(values[i], self);
    }
}

/* All that lies below the context becomes one stack for each function. */
static void visit_too_deep(const struct walk *walk, uint32_t anchor)
{
    const struct context *contexts = walk->profile->contexts;
    uint32_t depth = contexts[anchor].depth + 1;

    for (uint32_t id = anchor + 1; id < contexts[anchor].end; id++)
        add_self(walk, id, row_of(walk, walk->deep, contexts[id].function));
    walk->frames[depth] = walk->profile->function_count + STAND_IN_TOO_DEEP;
    for (uint32_t id = anchor + 1; id < contexts[anchor].end; id++) {
        walk->frames[depth + 1] = contexts[id].function;
        emit(walk, depth + 2, row_of(walk, walk->deep, contexts[id].function));
    }
}

static void visit_tree(const struct walk *walk)
{
    uint64_t values[METRIC_COUNT] = {0};

    for (uint32_t id = 0; id < walk->profile->context_count;) {
        const struct context *context = &walk->profile->contexts[id];
        walk->frames[context->depth] = context->function;
        add_self(walk, id, values);
        emit(walk, context->depth + 1, values);
        if (context->depth + 1 < walk->depth_limit) {
            id++;
        } else {
            visit_too_deep(walk, id);
            id = context->end;
        }
    }
}

/* Sets the frames to the longest path that leads to every cut, and returns its depth. */
static uint32_t path_to_cuts(const struct walk *walk)
{
    const struct context *contexts = walk->profile->contexts;
    uint32_t first = NO_ID, last = 0;

    for (uint32_t id = 0; id < walk->profile->context_count; id++) {
        if (contexts[id].flags & CONTEXT_CUT) {
            first = first == NO_ID ? id : first;
            last = id;
        }
    }
    uint32_t common = first;
    while (common != NO_ID &&
           (contexts[common].end <= last || contexts[common].depth >= walk->depth_limit))
        common = contexts[common].parent;
    for (uint32_t id = common; id != NO_ID; id = contexts[id].parent)
        walk->frames[contexts[id].depth] = contexts[id].function;
    return common == NO_ID ? 0 : contexts[common].depth + 1;
}

static bool visit_pathless(const struct walk *walk)
{
    uint32_t depth = path_to_cuts(walk);
    bool any = false;

    walk->frames[depth] = walk->profile->function_count + STAND_IN_UNKNOWN_CALLERS;
    for (uint32_t id = 0; id < walk->profile->function_count; id++) {
        walk->frames[depth + 1] = id;
        any |= emit(walk, depth + 2, row_of(walk, walk->pathless, id));
    }
    return any;
}

void stacks_visit(const struct profile *profile, const struct metric_list *metrics,
                  uint32_t depth_limit, stack_visitor *visit, void *data, struct notes *notes)
{
    size_t row_size = metrics->count * sizeof(uint64_t);
    uint32_t depth = 0;

    for (uint32_t id = 0; id < profile->context_count; id++)
        depth = (uint32_t)greatest(depth, profile->contexts[id].depth + 1);
    struct walk walk = {.profile = profile,
                        .metrics = metrics,
                        .depth_limit = depth_limit,
                        .visit = visit,
                        .data = data,
                        .frames = allocate((size_t)depth + 2, sizeof(uint32_t)),
                        .pathless = allocate(profile->function_count, row_size),
                        .cut = allocate(profile->function_count, row_size),
                        .deep = allocate(profile->function_count, row_size)};
    find_pathless(&walk);
    visit_tree(&walk);
    if (depth > depth_limit)
        notes_add(notes, format_text("Paths of up to %u frames are cut at a depth of %u (--depth). "
                                     "Each function below that is listed under " TOO_DEEP_NAME ".",
                                     depth, depth_limit));
    if (visit_pathless(&walk))
        notes_add(notes, copy_text("Calls with no recorded path are under " UNKNOWN_CALLERS_NAME
                                   ". Self values are whole, but callers' totals may lack them."));
    free(walk.frames);
    free(walk.pathless);
    free(walk.cut);
    free(walk.deep);
}
