/* Gives each function its whole name, and the shortest label that tells it from all others. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/indexes.h"
#include "names/demangle.h"

/* Ways to tell functions with one label apart, in the order in which they are tried. */
enum refinement {
    BY_PARAMETERS,
    BY_TEMPLATE_ARGUMENTS,
    BY_WHOLE_NAME,
    BY_CLONE,
    BY_FILE,
    BY_MODULE,
    BY_ADDRESS,
    BY_ID,
    REFINEMENTS,
};

static const char *keep(struct profile *profile, char *text)
{
    const char *kept = profile_text(profile, text);

    free(text);
    return kept;
}

static char *name_at(const struct profile *profile, const struct function *function,
                     enum name_detail detail)
{
    const char *module = module_name(profile, function->module);

    if (function->symbol && function->flags & FUNCTION_REGION)
        return copy_text(function->symbol);
    if (function->symbol)
        return demangle(function->symbol, detail);
    if (!function->address)
        return format_text("[%s]", module ? module : "unknown");
    return format_text("%s%s0x%" PRIx64, module ? module : "", module ? "+" : "",
                       function->address);
}

static char *with_note(const char *label, const char *note)
{
    return note && *note ? format_text("%s [%s]", label, note) : copy_text(label);
}

static char *refine(const struct profile *profile, uint32_t id, enum refinement refinement)
{
    const struct function *function = &profile->functions[id];
    bool has_symbol = function->symbol && !(function->flags & FUNCTION_REGION);

    switch (refinement) {
    case BY_PARAMETERS:
        return name_at(profile, function, NAME_WITH_PARAMETERS);
    case BY_TEMPLATE_ARGUMENTS:
        return name_at(profile, function, NAME_WITH_TEMPLATES);
    case BY_WHOLE_NAME:
        return copy_text(function->name);
    case BY_CLONE:
        return with_note(function->label,
                         has_symbol ? function->symbol + symbol_stem_length(function->symbol) : "");
    case BY_FILE:
        return with_note(function->label, function->file ? basename(function->file) : NULL);
    case BY_MODULE:
        return with_note(function->label, module_name(profile, function->module));
    case BY_ADDRESS:
        return format_text("%s [0x%" PRIx64 "]", function->label, function->address);
    default:
        return format_text("%s [#%" PRIu32 "]", function->label, id);
    }
}

/* Keeps the longer labels only if they tell some of the group apart. */
static void refine_group(struct profile *profile, const uint32_t *ids, uint32_t count,
                         enum refinement refinement)
{
    const char **labels = allocate(count, sizeof *labels);
    bool differ = false;

    for (uint32_t i = 0; i < count; i++) {
        labels[i] = keep(profile, refine(profile, ids[i], refinement));
        differ |= labels[i] != labels[0];
    }
    for (uint32_t i = 0; differ && i < count; i++)
        profile->functions[ids[i]].label = labels[i];
    free(labels);
}

static int compare_labels(const void *left, const void *right, void *data)
{
    const struct function *functions = data;

    return COMPARE((uintptr_t)functions[*(const uint32_t *)left].label,
                   (uintptr_t)functions[*(const uint32_t *)right].label);
}

/* Returns false if no two labels were alike. */
static bool refine_all(struct profile *profile, uint32_t *ids, enum refinement refinement)
{
    const struct function *functions = profile->functions;
    uint32_t count = profile->function_count;
    bool any_alike = false;

    qsort_r(ids, count, sizeof *ids, compare_labels, profile->functions);
    for (uint32_t start = 0, end = 0; start < count; start = end) {
        while (end < count && functions[ids[end]].label == functions[ids[start]].label)
            end++;
        if (end - start > 1) {
            refine_group(profile, ids + start, end - start, refinement);
            any_alike = true;
        }
    }
    return any_alike;
}

void profile_name_functions(struct profile *profile)
{
    uint32_t *ids = allocate(profile->function_count, sizeof *ids);

    for (uint32_t id = 0; id < profile->function_count; id++) {
        struct function *function = &profile->functions[id];
        function->name = keep(profile, name_at(profile, function, NAME_WHOLE));
        function->bare_name = keep(profile, name_at(profile, function, NAME_BARE));
        function->label = function->bare_name;
        ids[id] = id;
    }
    for (enum refinement refinement = 0; refinement < REFINEMENTS; refinement++)
        if (!refine_all(profile, ids, refinement))
            break;
    free(ids);
}
