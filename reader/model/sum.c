/* Adds one profile to another, leaving out what is empty or not chosen. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/pattern.h"
#include "model/indexes.h"

/* What a map holds, besides NO_ID for what is left out, until the record has an id in the sum. */
#define WANTED (NO_ID - 1)
#define UNNAMED (NO_ID - 2)

struct addition {
    struct profile *sum;
    const struct profile *part;
    const struct sum_options *options;
    uint32_t *maps[KINDS + 1]; /* by kind, from the ids of the part to those of the sum */
    char **roots;              /* by tree of the part, with `has_roots` */
};

bool thread_is_chosen(const struct thread *thread, const char *pattern)
{
    char tid[16];

    sprintf(tid, "%d", thread->tid);
    return !pattern || pattern_matches(pattern, thread->name) || pattern_matches(pattern, tid);
}

static bool choose_trees(struct addition *addition, struct problem *problem)
{
    const struct profile *part = addition->part;
    const char *pattern = addition->options->thread;
    uint32_t *trees = addition->maps[KIND_tree];

    memset(trees, 0xff, part->tree_count * sizeof *trees);
    for (uint32_t i = 0; i < part->thread_count; i++)
        if (thread_is_chosen(&part->threads[i], pattern))
            trees[part->threads[i].tree] = WANTED;
    for (uint32_t i = 0; i < part->thread_count; i++) {
        const struct thread *thread = &part->threads[i];
        if (trees[thread->tree] == WANTED && !thread_is_chosen(thread, pattern))
            return FAIL(problem, "its threads called '%s' were merged, so choose them by name",
                        thread->name);
    }
    return true;
}

static void number_trees(struct addition *addition)
{
    struct lookup *by_name = &addition->sum->indexes->by_key[KIND_tree];
    enum split split = addition->options->split;
    uint32_t unused = addition->sum->tree_count;

    for (uint32_t i = 0; i < addition->part->thread_count; i++) {
        const struct thread *thread = &addition->part->threads[i];
        uint32_t *tree = &addition->maps[KIND_tree][thread->tree];
        if (*tree != WANTED)
            continue;
        if (split == SPLIT_BY_NAME)
            *tree = lookup_add(by_name, thread->name, strlen(thread->name), unused);
        else
            *tree = split == SPLIT_BY_THREAD ? unused : 0;
        unused += *tree == unused;
    }
}

/* Whether a timing is lost as threads were chosen, and the file does not say whose it is. */
static bool is_unassignable(const struct addition *addition, const struct timing *timing)
{
    return timing->tree == NO_ID && addition->options->thread;
}

static void choose_records(struct addition *addition)
{
    const struct profile *part = addition->part;
    const char *kinds = addition->options->alloc_kind;

    for (uint32_t i = 0; kinds && i < part->alloc_kind_count; i++)
        if (!pattern_matches(kinds, part->alloc_kinds[i].name))
            addition->maps[KIND_alloc_kind][i] = NO_ID;
    for (uint32_t i = 0; i < part->timing_count; i++)
        if (is_unassignable(addition, &part->timings[i]))
            addition->maps[KIND_timing][i] = NO_ID;
}

static void mark_unknown_spreads(struct addition *addition)
{
    for (uint32_t i = 0; i < addition->part->timing_count; i++) {
        const struct timing *timing = &addition->part->timings[i];
        uint32_t function = addition->maps[KIND_function][timing->function];
        if (is_unassignable(addition, timing) && function < UNNAMED)
            addition->sum->functions[function].flags |= FUNCTION_SPREAD_UNKNOWN;
    }
}

/* Where the map says what has become of the record that a field names; NULL if it names none. */
static uint32_t *fate_of(const struct addition *addition, const void *record,
                         const struct field *field)
{
    uint32_t id = field->type == FIELD_ID ? AT(uint32_t, record, field->offset) : NO_ID;

    return id == NO_ID ? NULL : &addition->maps[field->names][id];
}

/* A record is left out with whatever it names. */
static uint32_t judge(const struct addition *addition, const struct kind *kind, const void *record)
{
    bool is_wanted = !kind->only_if_named;

    for (const struct field *field = kind->fields; is_field(field); field++) {
        const uint32_t *fate = fate_of(addition, record, field);
        if (fate && *fate == NO_ID)
            return NO_ID;
        is_wanted |= field->traits & SUM && field_value(record, field);
    }
    return is_wanted ? WANTED : UNNAMED;
}

static void want_named(struct addition *addition, const struct kind *kind, const void *record)
{
    for (const struct field *field = kind->fields; is_field(field); field++) {
        uint32_t *fate = fate_of(addition, record, field);
        if (fate && *fate == UNNAMED && !(field->traits & WEAK))
            *fate = WANTED;
        for (uint32_t i = 0; field->owns && i < field_value(record, field); i++)
            want_named(addition, field->owns, owned_item(record, field, i));
    }
}

static bool map_metric(const struct addition *addition, uint32_t *metric)
{
    if (*metric < METRIC_FIRST_EVENT)
        return true;
    uint32_t event = *metric - METRIC_FIRST_EVENT;
    event = event < addition->part->event_count ? addition->maps[KIND_event][event] : NO_ID;
    *metric = METRIC_FIRST_EVENT + event;
    return event < UNNAMED;
}

/* Gives a record the ids of the sum, and copies of its arrays. False if the sum lacks something
 * that it names. */
static bool map_ids(const struct addition *addition, const struct kind *kind, void *record)
{
    bool is_whole = true;

    for (const struct field *field = kind->fields; is_field(field); field++) {
        const uint32_t *fate = fate_of(addition, record, field);
        if (fate)
            is_whole &= (AT(uint32_t, record, field->offset) = *fate) < UNNAMED;
        if (field->type == FIELD_METRIC)
            is_whole &= map_metric(addition, member_at(record, field->offset));
        if (!field->owns)
            continue;
        void **items = member_at(record, field->items);
        *items = copy_array(*items, field_value(record, field), field->owns->size);
        for (uint32_t i = 0; i < field_value(record, field); i++)
            is_whole &= map_ids(addition, field->owns, owned_item(record, field, i));
    }
    return is_whole;
}

/* In a merged file, threads of different programs may share a tree. */
static void name_roots(struct addition *addition)
{
    const struct profile *part = addition->part;

    addition->roots = allocate(part->tree_count, sizeof *addition->roots);
    for (const struct thread *thread = part->threads; thread < part->threads + part->thread_count;
         thread++) {
        char **root = &addition->roots[thread->tree],
             *name = command_name(part->processes[thread->process].command);
        if (*root && strcmp(*root, name) != 0) {
            free(name);
            name = copy_text("[several commands]");
        }
        free(*root);
        *root = name;
    }
}

/* The record is a context that has the ids of the sum. */
static void put_under_root(const struct addition *addition, uint32_t id, void *record)
{
    const struct context *context = &addition->part->contexts[id];
    const struct field *parent = record_kinds[KIND_context]->fields;

    if (context->parent == NO_ID && addition->roots[context->tree])
        AT(uint32_t, record, parent->offset) =
            command_root(addition->sum, addition->maps[KIND_tree][context->tree],
                         addition->roots[context->tree]);
}

/* A record names only earlier ones. So being left out spreads forwards, and being wanted back. */
static void add_records(struct addition *addition, void *record)
{
    const struct profile *part = addition->part;

    for (enum kind_id kind = 0; kind < KINDS; kind++)
        for (uint32_t id = 0, count = kind_count(part, kind); id < count; id++) {
            uint32_t *fate = &addition->maps[kind][id];
            bool exists = *fate != NO_ID && kind_get(part, kind, id, record);
            *fate = exists ? judge(addition, record_kinds[kind], record) : NO_ID;
        }
    for (enum kind_id kind = KINDS; kind--;)
        for (uint32_t id = kind_count(part, kind); id--;)
            if (addition->maps[kind][id] == WANTED && kind_get(part, kind, id, record))
                want_named(addition, record_kinds[kind], record);
    for (enum kind_id kind = 0; kind < KINDS; kind++)
        for (uint32_t id = 0, count = kind_count(part, kind); id < count; id++) {
            uint32_t *fate = &addition->maps[kind][id];
            if (*fate != WANTED || !kind_get(part, kind, id, record))
                continue;
            bool is_whole = map_ids(addition, record_kinds[kind], record);
            if (is_whole && kind == KIND_context && addition->roots)
                put_under_root(addition, id, record);
            *fate = is_whole ? profile_put(addition->sum, kind, record) : NO_ID;
            record_free(record_kinds[kind], record);
        }
}

static bool add(struct profile *sum, const struct profile *part, const struct sum_options *options,
                struct problem *problem)
{
    struct addition addition = {sum, part, options, {0}, NULL};
    union any_record record;

    for (enum kind_id kind = 0; kind <= KIND_tree; kind++)
        addition.maps[kind] = allocate(kind_count(part, kind), sizeof(uint32_t));
    bool chosen = choose_trees(&addition, problem);
    if (chosen) {
        sum->has_ranges = (sum->has_ranges || !sum->process_count) && options->ranges &&
                          part->has_ranges && !options->thread;
        number_trees(&addition);
        choose_records(&addition);
        if (options->has_roots)
            name_roots(&addition);
        add_records(&addition, &record);
        mark_unknown_spreads(&addition);
    }
    for (enum kind_id kind = 0; kind <= KIND_tree; kind++)
        free(addition.maps[kind]);
    for (uint32_t tree = 0; addition.roots && tree < part->tree_count; tree++)
        free(addition.roots[tree]);
    free(addition.roots);
    return chosen;
}

/* Each function's range within a single process is just its value. */
static void set_own_ranges(struct profile *profile)
{
    profile_total_functions(profile);
    for (uint32_t id = 0; id < profile->function_count; id++) {
        const uint64_t values[RANGE_KINDS] = {
            [RANGE_CALLS] = function_self(profile, METRIC_CALLS, id),
            [RANGE_SELF] = function_self(profile, METRIC_TIME, id),
            [RANGE_TOTAL] = function_total(profile, METRIC_TIME, id),
            [RANGE_RAW_SELF] = function_self(profile, METRIC_RAW_TIME, id),
            [RANGE_RAW_TOTAL] = function_total(profile, METRIC_RAW_TIME, id),
        };
        profile->functions[id].process_count = 1;
        for (size_t kind = 0; kind < RANGE_KINDS; kind++)
            profile->functions[id].ranges[kind] = (struct range){values[kind], values[kind], 0, 0};
    }
    profile->has_ranges = true;
}

bool profile_add(struct profile *sum, const struct profile *part, const struct sum_options *options,
                 struct problem *problem)
{
    if (sum->process_count && sum->time_basis != part->time_basis)
        return FAIL(problem, "its time basis is %s, which cannot be added to the %s of the others",
                    time_basis_name(part->time_basis), time_basis_name(sum->time_basis));
    if (!options->ranges || part->process_count != 1)
        return add(sum, part, options, problem);

    struct sum_options choice = *options, rest = {.split = options->split, .ranges = true};
    struct profile *process = profile_new();
    choice.ranges = false;
    bool added = add(process, part, &choice, problem);
    if (added) {
        set_own_ranges(process);
        added = add(sum, process, &rest, problem);
    }
    profile_free(process);
    return added;
}

struct profile *profile_copy(const struct profile *profile, enum split split,
                             const struct profile *ids_from)
{
    struct profile *copy = profile_new();
    struct problem problem;

    for (uint32_t id = 0; ids_from && id < ids_from->module_count; id++)
        profile_add_module(copy, &ids_from->modules[id]);
    for (uint32_t id = 0; ids_from && id < ids_from->function_count; id++) {
        struct function without_figures = ids_from->functions[id];
        without_figures.hook_ns = without_figures.saving_ns = 0;
        profile_add_function(copy, &without_figures);
    }
    add(copy, profile, &(struct sum_options){.split = split}, &problem);
    copy->time = profile->time;
    return copy;
}
