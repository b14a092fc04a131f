#include "model/filter.h"

#include <string.h>

#include "base/pattern.h"

bool function_matches(const struct function *function, const char *pattern)
{
    if (pattern_matches(pattern, function->name) || pattern_matches(pattern, function->label) ||
        pattern_matches(pattern, function->symbol))
        return true;
    for (const char *rest = function->bare_name;; rest += strlen("::")) {
        if (pattern_matches(pattern, rest))
            return true;
        if (!(rest = strstr(rest, "::")))
            return false;
    }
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
    return options->full_names ? profile->functions[id].name : profile->functions[id].label;
}

const char *no_match_hint(const struct options *options)
{
    if (!options->name && !options->module)
        return NULL;
    return "Nothing matches. A glob must match a whole name: for a part, write '*part*'.";
}
