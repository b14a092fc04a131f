#include "load/inlined.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/build.h"
#include "model/filter.h"

static bool has_inlined_code(const struct profile *profile)
{
    for (uint32_t id = 0; id < profile->location_count; id++)
        if (profile->locations[id].inlined_at != NO_ID)
            return true;
    return false;
}

/* It is not finished, has the same trees, and lacks the contexts that have no figure. */
static struct profile *copy_of(const struct profile *profile)
{
    struct profile *copy = profile_new();
    struct problem problem;

    profile_add(copy, profile, &(struct sum_options){.split = SPLIT_BY_THREAD}, &problem);
    copy->time = profile->time;
    return copy;
}

static struct profile *expanded(struct profile *sum)
{
    profile_expand_inlines(sum);
    struct profile *copy = copy_of(sum);

    profile_free(sum);
    profile_finish(copy);
    return copy;
}

static uint32_t count_unmatched(const struct profile *profile, const char *globs)
{
    char *parts = copy_text(globs ? globs : "");
    uint32_t count = 0;

    for (char *rest = *parts ? parts : NULL; rest;) {
        const char *glob = strsep(&rest, ",");
        bool is_matched = false;
        for (uint32_t id = 0; id < profile->function_count && !is_matched; id++)
            is_matched = function_matches(&profile->functions[id], glob) ||
                         function_matches(&profile->functions[id], globs);
        count += !is_matched;
    }
    free(parts);
    return count;
}

static uint32_t count_missing(const struct profile *profile, const struct options *options)
{
    return count_unmatched(profile, options->name) + count_unmatched(profile, options->subject);
}

struct profile *finish_with_inlined(struct profile *sum, const struct options *options)
{
    /* Ranges over processes are made while summing, of whole functions. */
    bool may_expand = !options->no_inline && !options->view.ranges && has_inlined_code(sum);

    if (may_expand && options->with_inline)
        return expanded(sum);
    profile_finish(sum);
    uint32_t missing = may_expand ? count_missing(sum, options) : 0;
    if (!missing)
        return sum;
    struct profile *other = expanded(copy_of(sum));
    bool is_better = count_missing(other, options) < missing;
    profile_free(is_better ? sum : other);
    return is_better ? other : sum;
}
