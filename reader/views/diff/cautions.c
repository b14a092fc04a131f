/* What a reader must know before trusting a comparison. */
#include <string.h>

#include "base/memory.h"
#include "print/summary.h"
#include "views/diff/comparison.h"

/* Such a function is called by its address, which another build gives to something else. */
static bool has_nameless_function_of_another_build(const struct profile *own,
                                                   const struct profile *other)
{
    struct lookup builds = {0};
    bool found = false;

    for (uint32_t i = 0; i < other->module_count; i++)
        lookup_add(&builds, other->modules[i].build_id, strlen(other->modules[i].build_id), i);
    for (uint32_t id = 0; !found && id < own->function_count; id++) {
        const struct function *function = &own->functions[id];
        if (function->symbol || !function->address || function->module == NO_ID)
            continue;
        const char *build = own->modules[function->module].build_id;
        found = lookup_find(&builds, build, strlen(build)) == LOOKUP_MISSING;
    }
    lookup_clear(&builds);
    return found;
}

static double processes_per_run(const struct side *side)
{
    return (double)side->sum->process_count / side->run_count;
}

char **comparison_cautions(const struct comparison *comparison)
{
    const struct side *sides = comparison->sides;
    const struct profile *before = sides[OLD].sum, *after = sides[NEW].sum;
    const struct change *whole = &comparison->whole.self;
    char **cautions = NULL;
    size_t count = 0;

    for (int i = 0; i < SIDES; i++) {
        char **warnings = summary_warnings(sides[i].sum);
        for (char **warning = warnings; *warning; warning++)
            APPEND(cautions, count, format_text("%s: %s", i == OLD ? "Old" : "New", *warning));
        summary_warnings_free(warnings);
        if (sides[i].metric == sides[i].sum->time &&
            overhead_weight(sides[i].sum) == OVERHEAD_DOMINANT &&
            !count_processes_in(sides[i].sum, KPRF_MODE_LIGHT))
            APPEND(cautions, count,
                   format_text("%s: Overhead is so heavy that self times are unreliable. Record "
                               "both sides with KPRF_MODE=light.",
                               i == OLD ? "Old" : "New"));
    }
    if (!whole->exact && strcmp(profile_mode_name(before), profile_mode_name(after)) != 0)
        APPEND(cautions, count,
               format_text("The sides were recorded in different modes, %s and %s, which can show "
                           "as a change.",
                           profile_mode_name(before), profile_mode_name(after)));
    if (processes_per_run(&sides[OLD]) != processes_per_run(&sides[NEW]))
        APPEND(
            cautions, count,
            format_text("Processes in a run: %.4g old, %.4g new. A merged file counts as one run.",
                        processes_per_run(&sides[OLD]), processes_per_run(&sides[NEW])));
    if (has_nameless_function_of_another_build(before, after) ||
        has_nameless_function_of_another_build(after, before))
        APPEND(cautions, count,
               copy_text("Some functions have no name, so they cannot be matched across builds; "
                         "--debug-dir can supply the symbols."));
    if (whole->noise == NOT_MEASURED && !whole->exact)
        APPEND(cautions, count,
               copy_text("With one run a side the noise is not known: give each side a directory "
                         "of five runs or more."));
    APPEND(cautions, count, NULL);
    return cautions;
}
