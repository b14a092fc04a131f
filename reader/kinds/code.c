/* Modules, their segments, and functions. */
#include "load/recording/window.h"

/* A module is the same by its build-id, or lacking one by its path. */
static uint32_t add_module(struct profile *profile, const void *record)
{
    const struct module *module = record;
    bool has_id = module->build_id && *module->build_id;
    const char *key[] = {has_id ? profile_text(profile, module->build_id) : NULL,
                         has_id ? NULL : profile_text(profile, module->path ? module->path : "")};

    return profile_store_as(profile, KIND_module, module, key, sizeof key);
}

const struct kind module_kind = {
    .name = "modules",
    .sections = SECTIONS({KPRF_SECTION_MODULES, 64, NULL}, {KPRF_SECTION_SYMBOLS, 24, NULL}),
    .read = read_modules,
    KEPT_IN(modules, module_count),
    .merged_section = 258,
    .fields = FIELDS(TEXT(module, path, SHORT), TEXT(module, build_id, SHORT),
                     NUMBER(module, flags, FIRST), NUMBER(module, bias, FIRST),
                     NUMBER(module, built_unix_ns, FIRST_KNOWN | LATER)),
    .add = add_module,
};

const struct kind segment_kind = {
    .name = "segments",
    .sections = SECTIONS({KPRF_SECTION_SEGMENTS, 32, NULL}),
    KEPT_IN(segments, segment_count),
    .merged_section = 259,
    .fields = FIELDS(ID(segment, module, module, KEY), NUMBER(segment, permissions, FIRST),
                     NUMBER(segment, address, KEY), NUMBER(segment, size, FIRST),
                     NUMBER(segment, file_offset, FIRST)),
};

static void add_ranges(struct function *sum, const struct function *part)
{
    for (size_t kind = 0; part->process_count && kind < RANGE_KINDS; kind++) {
        struct range *range = &sum->ranges[kind];
        const struct range *other = &part->ranges[kind];
        if (!sum->process_count || other->min < range->min) {
            range->min = other->min;
            range->min_process = other->min_process;
        }
        if (!sum->process_count || other->max > range->max) {
            range->max = other->max;
            range->max_process = other->max_process;
        }
    }
    sum->process_count += part->process_count;
}

/* A function is the same by module and address, and lacking a build-id or an address by symbol too.
 * An inlined one has no address, and goes by its definition as well. Its `timed_calls` and `spread`
 * come from timings alone. */
static uint32_t add_function(struct profile *profile, const void *record)
{
    const struct function *function = record;
    bool is_inlined = function->flags & FUNCTION_INLINED;
    bool address_suffices = function->address && function->module != NO_ID &&
                            *profile->modules[function->module].build_id;
    const uint64_t key[] = {function->module,
                            function->address,
                            address_suffices ? 0
                                             : (uintptr_t)profile_text(profile, function->symbol),
                            function->flags & (FUNCTION_REGION | FUNCTION_WAIT | FUNCTION_INLINED),
                            is_inlined ? (uintptr_t)profile_text(profile, function->file) : 0,
                            is_inlined ? function->line : 0};
    const struct function identity = {function->symbol, function->twins, .module = function->module,
                                      .address = function->address,
                                      .flags = function->flags & ~(uint32_t)FUNCTION_ESTIMATED};
    uint32_t id = profile_store_as(profile, KIND_function, &identity, key, sizeof key);
    struct function *sum = &profile->functions[id];

    if (!sum->file) {
        sum->file = profile_text(profile, function->file);
        sum->line = function->line;
    }
    /* It is uninstrumented only if it is so everywhere. */
    sum->flags &= function->flags | ~(uint32_t)FUNCTION_UNINSTRUMENTED;
    sum->flags |= identity.flags & ~(uint32_t)FUNCTION_UNINSTRUMENTED;
    sum->hook_ns = plus(sum->hook_ns, function->hook_ns);
    sum->saving_ns = plus(sum->saving_ns, function->saving_ns);
    if (profile->has_ranges)
        add_ranges(sum, function);
    return id;
}

static bool replay_function(struct profile *profile, const void *record, bool is_extended)
{
    const struct function *function = record;

    for (size_t kind = 0; kind < RANGE_KINDS; kind++)
        if (function->ranges[kind].min > function->ranges[kind].max ||
            function->ranges[kind].max > NUMBER_MAX)
            return false;
    uint32_t id = add_function(profile, function);
    if (!is_extended)
        profile_add_timing(profile, &(struct timing){NO_ID, id, .spread = function->spread});
    return function->process_count <= profile->process_count;
}

static const struct kind bin_kind = {
    .name = "bins",
    .size = sizeof(struct histogram_bin),
    .merged_section = 265,
    .fields = FIELDS(NUMBER(histogram_bin, ns, FIRST), NUMBER(histogram_bin, calls, FIRST)),
};

#define PLAIN(member) NUMBER(function, member, FIRST)
#define RANGE(kind)                                             \
    PLAIN(ranges[kind].min), PLAIN(ranges[kind].max),           \
        ID(function, ranges[kind].min_process, process, FIRST), \
        ID(function, ranges[kind].max_process, process, FIRST)

const struct kind function_kind = {
    .name = "functions",
    .sections = SECTIONS({KPRF_SECTION_FUNCTIONS, 16, NULL}),
    .read = read_functions,
    KEPT_IN(functions, function_count),
    .merged_section = 264,
    .fields =
        FIELDS(TEXT(function, symbol, OPTIONAL), TEXT(function, file, OPTIONAL), PLAIN(line),
               ID(function, module, module, OPTIONAL), PLAIN(flags), PLAIN(process_count),
               OWNED(function, spread.bins, spread.bin_count, &bin_kind), PLAIN(spread.measured),
               PLAIN(spread.incomplete), PLAIN(address), PLAIN(hook_ns), PLAIN(saving_ns),
               PLAIN(spread.min), PLAIN(spread.max), PLAIN(spread.self_min), PLAIN(spread.self_max),
               RANGE(RANGE_CALLS), RANGE(RANGE_SELF), RANGE(RANGE_TOTAL), RANGE(RANGE_RAW_SELF),
               RANGE(RANGE_RAW_TOTAL), TEXT(function, twins, OPTIONAL | LATER)),
    .only_if_named = true,
    .add = add_function,
    .replay = replay_function,
};
