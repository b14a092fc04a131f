/* The tree says what each callee cost a function. That is divided among the lines that call it: by
 * the sites' own times where they have them, and otherwise by samples. */
#include "model/line_figures.h"

#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "model/sites.h"

/* All calls from one function to another. One within another counts once. */
struct pairing {
    uint32_t caller, callee;
    uint32_t counted_until;
    uint64_t ns;
    struct line_call sum;   /* of its lines, while their `ns` are the sites' */
    uint64_t shared, given; /* the weight and time of the lines that are served */
};

struct collection {
    const struct profile *profile;
    bool folds_inlined; /* frames into the function that holds them */
    struct function_lines *all;
    uint64_t *selves; /* by function */
    struct lookup line_ids, call_ids, pairing_ids;
    struct pairing *pairings;
    uint32_t pairing_count;
};

static enum metric time_of(const struct profile *profile, uint32_t function)
{
    return function_has(profile, profile->time, function) ? profile->time : METRIC_CPU;
}

static bool is_folded(const struct collection *collection, uint32_t function)
{
    return collection->folds_inlined &&
           collection->profile->functions[function].flags & FUNCTION_INLINED;
}

/* `place` has only the fields that tell lines apart. */
static struct line_figure *line_at(struct collection *collection, uint32_t function,
                                   struct line_figure place)
{
    struct function_lines *own = &collection->all[function];
    const uint64_t key[] = {(uint64_t)function << 32 | place.line, (uintptr_t)place.file,
                            (uintptr_t)place.what};
    uint32_t id = lookup_add(&collection->line_ids, key, sizeof key, own->line_count);

    if (id == own->line_count)
        APPEND(own->lines, own->line_count, place);
    return &own->lines[id];
}

static struct line_figure *line_of_call(struct collection *collection, uint32_t function,
                                        const struct line_call *call)
{
    const struct function *callee = &collection->profile->functions[call->callee];
    bool is_code = callee->module != NO_ID || !(callee->flags & FUNCTION_UNINSTRUMENTED);

    return line_at(collection, function,
                   (struct line_figure){call->file, call->line,
                                        .what = call->file || is_code ? NULL : callee->label});
}

static struct pairing *pairing_of(struct collection *collection, uint32_t caller, uint32_t callee)
{
    const uint32_t key[] = {caller, callee};
    uint32_t id = lookup_add(&collection->pairing_ids, key, sizeof key, collection->pairing_count);

    if (id == collection->pairing_count)
        APPEND(collection->pairings, collection->pairing_count,
               (struct pairing){caller, callee, .ns = 0});
    return &collection->pairings[id];
}

static void add_figures(struct line_call *sum, struct line_call part)
{
    sum->calls = plus(sum->calls, part.calls);
    sum->ns = plus(sum->ns, part.ns);
    sum->cpu_ns = plus(sum->cpu_ns, part.cpu_ns);
}

static void add_call(struct collection *collection, uint32_t caller, const struct location *place,
                     struct line_call figures)
{
    struct function_lines *own = &collection->all[caller];
    const uint64_t key[] = {(uint64_t)caller << 32 | figures.callee, (uintptr_t)place->file,
                            place->line};
    uint32_t id = lookup_add(&collection->call_ids, key, sizeof key, own->call_count);

    if (id == own->call_count)
        APPEND(own->calls, own->call_count,
               (struct line_call){figures.callee, place->file, .line = place->line});
    add_figures(&own->calls[id], figures);
    add_figures(&pairing_of(collection, caller, figures.callee)->sum, figures);
}

static void collect_samples(struct collection *collection)
{
    const struct profile *profile = collection->profile;
    uint64_t *totals = spot_totals(profile);
    /* Each spot as a line of the function that it is folded into. */
    struct spot *owners = copy_array(profile->spots, profile->spot_count, sizeof *owners);

    for (uint32_t id = 0; id < profile->spot_count; id++) {
        const struct spot *spot = &profile->spots[id];
        const struct function *function = &profile->functions[spot->function];
        bool has_caller = spot->caller != NO_ID;
        const struct spot *above = &owners[has_caller ? spot->caller : id];
        const struct location *call = location_outermost(profile, above->location);
        if (has_caller && is_folded(collection, spot->function)) {
            owners[id].function = above->function;
            if (!location_is_heading(call, function->file, function->line))
                owners[id].location = above->location;
        } else if (has_caller && call->file) {
            add_call(collection, above->function, call,
                     (struct line_call){spot->function, .cpu_ns = totals[id]});
        }
        if (!spot->cpu_ns)
            continue;
        const struct location *place = location_outermost(profile, owners[id].location);
        struct line_figure *line = line_at(collection, owners[id].function,
                                           (struct line_figure){place->file, .line = place->line});
        line->cpu_ns = plus(line->cpu_ns, spot->cpu_ns);
    }
    free(owners);
    free(totals);
}

static void collect_sites(struct collection *collection)
{
    const struct profile *profile = collection->profile;
    struct sites sites = sites_collect(profile);

    for (const struct site *site = sites.items; site < sites.items + sites.count; site++) {
        bool is_inlined = site->host != NO_ID && site->location != NO_ID;
        uint32_t caller = is_inlined && collection->folds_inlined ? site->host : site->caller;
        add_call(collection, caller,
                 is_inlined && caller != site->host ? &profile->locations[site->location]
                                                    : location_outermost(profile, site->location),
                 (struct line_call){site->callee, .calls = site->calls, .ns = site->ns});
        collection->all[caller].counts_calls = true;
    }
    for (uint32_t id = 0; sites.count && id < profile->function_count; id++)
        collection->all[id].counts_calls |= function_has(profile, METRIC_CALLS, id);
    free(sites.items);
}

static void collect_pairings(struct collection *collection)
{
    const struct profile *profile = collection->profile;
    uint32_t *owners = allocate(profile->context_count, sizeof *owners); /* functions */

    for (uint32_t id = 0; id < profile->function_count; id++)
        collection->selves[id] =
            is_folded(collection, id) ? 0 : function_self(profile, time_of(profile, id), id);
    for (uint32_t id = 0; id < profile->context_count; id++) {
        const struct context *context = &profile->contexts[id];
        uint32_t caller = mapped(owners, context->parent);
        owners[id] = context->function;
        if (caller == NO_ID)
            continue;
        if (is_folded(collection, context->function)) {
            owners[id] = caller;
            collection->selves[caller] = plus(collection->selves[caller],
                                              context_self(profile, time_of(profile, caller), id));
            continue;
        }
        struct pairing *pairing = pairing_of(collection, caller, context->function);
        if (id < pairing->counted_until)
            continue;
        pairing->counted_until = context->end;
        pairing->ns =
            plus(pairing->ns, context_total(profile, time_of(profile, context->function), id));
    }
    free(owners);
    /* What neither samples nor sites have placed goes to an unknown line. */
    for (uint32_t i = 0; i < collection->pairing_count; i++) {
        const struct pairing pairing = collection->pairings[i];
        if (pairing.ns && !pairing.sum.calls && !pairing.sum.ns && !pairing.sum.cpu_ns)
            add_call(collection, pairing.caller, location_outermost(profile, NO_ID),
                     (struct line_call){pairing.callee, .ns = 1});
    }
}

/* A line's weight in its pairing. Given the pairing's sum, the weight of all. */
static uint64_t weight_of(const struct pairing *pairing, const struct line_call *call)
{
    const struct line_call *sum = &pairing->sum;

    if (sum->ns && sum->ns >= pairing->ns / 10 * 9)
        return call->ns;
    if (sum->cpu_ns && (sum->cpu_ns >= pairing->ns / 2 || (!sum->ns && !sum->calls)))
        return call->cpu_ns;
    return sum->ns >= greatest(pairing->ns / 2, 1) || !sum->calls ? call->ns : call->calls;
}

static void divide_callees(struct collection *collection, uint32_t function)
{
    struct function_lines *own = &collection->all[function];

    for (struct line_call *call = own->calls; call < own->calls + own->call_count; call++) {
        struct pairing *pairing = pairing_of(collection, function, call->callee);
        uint64_t before = pairing->given;
        pairing->shared = plus(pairing->shared, weight_of(pairing, call));
        pairing->given = scale(pairing->ns, pairing->shared, weight_of(pairing, &pairing->sum));
        call->ns = minus(pairing->given, before);
        struct line_figure *line = line_of_call(collection, function, call);
        line->total_ns = plus(line->total_ns, call->ns);
        line->calls = plus(line->calls, call->calls);
    }
    for (struct line_call *call = own->calls; call < own->calls + own->call_count; call++) {
        struct line_figure *line = line_of_call(collection, function, call);
        bool is_inlined = collection->profile->functions[call->callee].flags & FUNCTION_INLINED;
        if (!call->calls)
            call->calls = NOT_MEASURED;
        if (!line->calls && !is_inlined && !line->what)
            line->calls = NOT_MEASURED;
    }
}

static void divide_self(struct collection *collection, uint32_t function)
{
    const struct profile *profile = collection->profile;
    struct function_lines *own = &collection->all[function];
    uint64_t self = collection->selves[function], cpu_ns = 0, shared = 0, given = 0;

    for (uint32_t i = 0; i < own->line_count; i++)
        cpu_ns = plus(cpu_ns, own->lines[i].cpu_ns);
    uint64_t covered = time_that_samples_cover(profile, self, cpu_ns);
    for (struct line_figure *line = own->lines; line < own->lines + own->line_count; line++) {
        shared = plus(shared, line->cpu_ns);
        line->self_ns = scale(covered, shared, cpu_ns) - given;
        given += line->self_ns;
    }
    if (self > given)
        line_at(collection, function, (struct line_figure){0})->self_ns += self - given;
}

static int by_place(const void *left, const void *right)
{
    const struct line_figure *a = left, *b = right;

    if (a->file == b->file)
        return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(b->total_ns, a->total_ns);
    return a->file && b->file ? strcmp(a->file, b->file) : COMPARE(b->file, a->file);
}

static int by_callee(const void *left, const void *right)
{
    const struct line_call *a = left, *b = right;

    return a->callee != b->callee ? COMPARE(a->callee, b->callee) : COMPARE(a->line, b->line);
}

static void settle(struct collection *collection, uint32_t function)
{
    const struct profile *profile = collection->profile;
    struct function_lines *own = &collection->all[function];
    uint64_t most = greatest(function_total(profile, time_of(profile, function), function),
                             function_total(profile, METRIC_CPU, function));

    divide_self(collection, function);
    divide_callees(collection, function);
    for (struct line_figure *line = own->lines; line < own->lines + own->line_count; line++) {
        /* A recursive call's time holds that of its own line again. */
        line->total_ns = least(plus(line->total_ns, line->self_ns), most);
        if (!own->counts_calls)
            line->calls = NOT_MEASURED;
    }
    if (own->line_count)
        qsort(own->lines, own->line_count, sizeof *own->lines, by_place);
    if (own->call_count)
        qsort(own->calls, own->call_count, sizeof *own->calls, by_callee);
}

static struct function_lines *collect(const struct profile *profile, bool folds_inlined)
{
    struct collection collection = {
        profile, folds_inlined, .all = allocate(profile->function_count, sizeof *collection.all),
        .selves = allocate(profile->function_count, sizeof *collection.selves)};

    collect_samples(&collection);
    collect_sites(&collection);
    collect_pairings(&collection);
    for (uint32_t id = 0; id < profile->function_count; id++)
        settle(&collection, id);
    lookup_clear(&collection.line_ids);
    lookup_clear(&collection.call_ids);
    lookup_clear(&collection.pairing_ids);
    free(collection.pairings);
    free(collection.selves);
    return collection.all;
}

struct function_lines *line_figures_of_frames(const struct profile *profile)
{
    return collect(profile, false);
}

/* An inlined function has figures only as a frame. */
struct function_lines *line_figures_collect(const struct profile *profile)
{
    struct function_lines *all = collect(profile, true), *frames = NULL;

    for (uint32_t id = 0; id < profile->function_count; id++) {
        if (!(profile->functions[id].flags & FUNCTION_INLINED))
            continue;
        frames = frames ? frames : collect(profile, false);
        struct function_lines empty = all[id];
        all[id] = frames[id];
        frames[id] = empty;
    }
    if (frames)
        line_figures_free(profile, frames);
    return all;
}

void line_figures_free(const struct profile *profile, struct function_lines *all)
{
    for (uint32_t id = 0; id < profile->function_count; id++) {
        free(all[id].lines);
        free(all[id].calls);
    }
    free(all);
}
