/* Gives each function its whole name, and the shortest label that tells it from all others. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/indexes.h"
#include "names/demangle.h"

/* A longer label of a demangled name loses its middle. Notes such as a file's name come on top. */
#define LONGEST_LABEL 160
#define KEPT_AT_END 60

/* Ways to tell functions with one label apart, in the order in which they are tried. Those up to
 * NAME_WHOLE are the levels of enum name_detail. */
enum refinement {
    BY_PARAMETERS = NAME_WITH_PARAMETERS,
    BY_SUFFIX = NAME_WHOLE + 1,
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

/* Folded code may have run as any of its functions, so it is "one or another". */
static char *name_of_symbols(const struct function *function, enum name_detail detail)
{
    if (!function->twins)
        return demangle(function->symbol, detail);
    char *symbols = format_text("%s %s", function->symbol, function->twins), *names = NULL;
    struct lookup seen = {0};
    uint32_t count = 0;

    for (char *rest = symbols; rest; count++) {
        char *name = demangle(strsep(&rest, " "), detail);
        if (lookup_add(&seen, name, strlen(name), count) == count)
            list_append(&names, " or ", name);
        free(name);
    }
    lookup_clear(&seen);
    free(symbols);
    return names;
}

static char *name_at(const struct profile *profile, const struct function *function,
                     enum name_detail detail)
{
    const char *module = module_name(profile, function->module);

    if (function->symbol && function->flags & FUNCTION_REGION)
        return copy_text(function->symbol);
    if (function->symbol && function->flags & FUNCTION_INLINED)
        return demangle_inlined(function->symbol, detail);
    if (function->symbol)
        return name_of_symbols(function, detail);
    if (!function->address)
        return format_text("[%s]", module ? module : "unknown");
    return format_text("%s%s0x%" PRIx64, module ? module : "", module ? "+" : "",
                       function->address);
}

static bool is_inside_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

static char *label_at(const struct profile *profile, const struct function *function,
                      enum name_detail detail)
{
    char *name = name_at(profile, function, detail);
    size_t length = strlen(name), head = LONGEST_LABEL - KEPT_AT_END;

    if (length <= LONGEST_LABEL || !function->symbol || strcmp(name, function->symbol) == 0)
        return name;
    const char *tail = name + length - KEPT_AT_END;
    while (head && is_inside_character(name[head]))
        head--;
    while (is_inside_character(*tail))
        tail++;
    char *label = format_text("%.*s..%s", (int)head, name, tail);
    free(name);
    return label;
}

static char *with_note(const char *label, const char *note)
{
    return note && *note ? format_text("%s [%s]", label, note) : copy_text(label);
}

static char *refine(const struct profile *profile, uint32_t id, const char *label,
                    enum refinement refinement)
{
    const struct function *function = &profile->functions[id];
    bool has_symbol = function->symbol && !(function->flags & FUNCTION_REGION);

    switch (refinement) {
    case BY_SUFFIX:
        return with_note(label,
                         has_symbol ? function->symbol + symbol_stem_length(function->symbol) : "");
    case BY_FILE:
        return with_note(label, function->file ? basename(function->file) : NULL);
    case BY_MODULE:
        return with_note(label, module_name(profile, function->module));
    case BY_ADDRESS:
        if (function->flags & FUNCTION_INLINED)
            return format_text("%s [line %" PRIu32 "]", label, function->line);
        return format_text("%s [0x%" PRIx64 "]", label, function->address);
    case BY_ID:
        return format_text("%s [#%" PRIu32 "]", label, id);
    default:
        return label_at(profile, function, (enum name_detail)refinement);
    }
}

/* Keeps the longer labels only if they tell some of the group apart. */
static void refine_group(struct profile *profile, const char **labels, const uint32_t *ids,
                         uint32_t count, enum refinement refinement)
{
    const char **longer = allocate(count, sizeof *longer);
    bool differ = false;

    for (uint32_t i = 0; i < count; i++) {
        longer[i] = keep(profile, refine(profile, ids[i], labels[ids[i]], refinement));
        differ |= longer[i] != longer[0];
    }
    for (uint32_t i = 0; differ && i < count; i++)
        labels[ids[i]] = longer[i];
    free(longer);
}

/* Equal texts share an address. */
static int compare_labels(const void *left, const void *right, void *data)
{
    const char *const *labels = data;

    return COMPARE((uintptr_t)labels[*(const uint32_t *)left],
                   (uintptr_t)labels[*(const uint32_t *)right]);
}

/* Lengthens the labels, one for each function, until no two are alike. Inlined functions have a
 * mark of their own, so `inlined` takes either them or the others. */
static void tell_apart(struct profile *profile, const char **labels, enum refinement refinement,
                       uint32_t inlined)
{
    uint32_t count = 0, *ids = allocate(profile->function_count, sizeof *ids);
    bool any_alike = true;

    for (uint32_t id = 0; id < profile->function_count; id++)
        if ((profile->functions[id].flags & FUNCTION_INLINED) == inlined)
            ids[count++] = id;
    for (; any_alike && refinement < REFINEMENTS; refinement++) {
        any_alike = false;
        qsort_r(ids, count, sizeof *ids, compare_labels, labels);
        for (uint32_t start = 0, end = 0; start < count; start = end) {
            while (end < count && labels[ids[end]] == labels[ids[start]])
                end++;
            if (end - start > 1) {
                refine_group(profile, labels, ids + start, end - start, refinement);
                any_alike = true;
            }
        }
    }
    free(ids);
}

void profile_name_functions(struct profile *profile)
{
    const char **labels = allocate(profile->function_count, sizeof *labels);
    const char **names = allocate(profile->function_count, sizeof *names);

    for (uint32_t id = 0; id < profile->function_count; id++) {
        struct function *function = &profile->functions[id];
        names[id] = function->name = keep(profile, name_at(profile, function, NAME_WHOLE));
        function->bare_name = keep(profile, name_at(profile, function, NAME_BARE));
        labels[id] = keep(profile, label_at(profile, function, NAME_SHORT));
    }
    for (uint32_t inlined = 0; inlined <= FUNCTION_INLINED; inlined += FUNCTION_INLINED) {
        tell_apart(profile, labels, BY_PARAMETERS, inlined);
        tell_apart(profile, names, BY_SUFFIX, inlined);
    }
    for (uint32_t id = 0; id < profile->function_count; id++) {
        profile->functions[id].label = labels[id];
        profile->functions[id].unique_name = names[id];
    }
    free(labels);
    free(names);
}
