#include "model/filter.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/pattern.h"
#include "names/demangle.h"

#define MOST_SUGGESTIONS 8

static bool matches_in_any_scope(const char *pattern, const char *bare_name)
{
    for (const char *rest = bare_name;; rest += strlen("::")) {
        if (pattern_matches(pattern, rest))
            return true;
        if (!(rest = strstr(rest, "::")))
            return false;
    }
}

/* Folded code answers to the name of each of its functions. */
static bool matches_a_twin(const struct function *function, const char *pattern)
{
    char *symbols = format_text("%s %s", function->symbol, function->twins);
    bool found = false;

    for (char *rest = symbols; rest && !found;) {
        const char *symbol = strsep(&rest, " ");
        char *name = demangle(symbol, NAME_WHOLE), *bare_name = demangle(symbol, NAME_BARE);
        found = pattern_matches(pattern, symbol) || pattern_matches(pattern, name) ||
                matches_in_any_scope(pattern, bare_name);
        free(name);
        free(bare_name);
    }
    free(symbols);
    return found;
}

bool function_matches(const struct function *function, const char *pattern)
{
    return pattern_matches(pattern, function->name) || pattern_matches(pattern, function->label) ||
           pattern_matches(pattern, function->symbol) ||
           matches_in_any_scope(pattern, function->bare_name) ||
           (function->symbol && function->twins && matches_a_twin(function, pattern));
}

bool module_is_chosen(const struct profile *profile, const struct options *options, uint32_t id)
{
    return !options->module ||
           (id != NO_ID && (pattern_matches(options->module, module_name(profile, id)) ||
                            pattern_matches(options->module, profile->modules[id].path)));
}

bool function_is_chosen(const struct profile *profile, const struct options *options, uint32_t id)
{
    const struct function *function = &profile->functions[id];

    return (!options->name || function_matches(function, options->name)) &&
           module_is_chosen(profile, options, function->module);
}

const char *function_title(const struct profile *profile, const struct options *options,
                           uint32_t id)
{
    return options->full_names ? profile->functions[id].unique_name : profile->functions[id].label;
}

const char *no_match_hint(const struct options *options)
{
    if (!options->name && !options->module)
        return NULL;
    if (options->min_share > 0)
        return "Nothing that matches has the share of --min-share. Lower it, or leave it out.";
    return "Nothing matches. A glob must match a whole name: for a part, write '*part*'.";
}

void complain_of_name(const struct profile *profile, const char *name)
{
    char *near = NULL;

    for (uint32_t id = 0, found = 0; id < profile->function_count && found < MOST_SUGGESTIONS; id++)
        if (strcasestr(profile->functions[id].label, name)) {
            list_append(&near, ", ", profile->functions[id].label);
            found++;
        }
    complain("no function matches '%s'%s%s", name, near ? "; near it are: " : "", near ? near : "");
    free(near);
}
