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

/* Takes over the profile. The result is not finished. */
static struct profile *with_frames(struct profile *profile)
{
    profile_expand_inlines(profile);
    struct profile *copy = profile_copy(profile, SPLIT_BY_THREAD, NULL);

    profile_free(profile);
    return copy;
}

/* Takes over both. Either may have an inlined function to which the other gave nothing. */
static struct profile *joined(struct profile *split, struct profile *pooled)
{
    for (uint32_t id = 0; id < split->function_count; id++)
        if (split->functions[id].flags & FUNCTION_INLINED)
            profile_add_function(pooled, &split->functions[id]);
    struct profile *both = profile_copy(split, SPLIT_BY_THREAD, pooled);

    profile_free(split);
    profile_finish(pooled);
    both->pooled = pooled;
    return both;
}

static struct profile *expanded(struct profile *sum, const struct options *options)
{
    bool shows_both = options->format == FORMAT_HTML && sum->tree_count > 1;
    struct profile *pooled = shows_both ? with_frames(profile_copy(sum, SPLIT_NONE, NULL)) : NULL;
    struct profile *result = pooled ? joined(with_frames(sum), pooled) : with_frames(sum);

    profile_finish(result);
    return result;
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
        return expanded(sum, options);
    profile_finish(sum);
    uint32_t missing = may_expand ? count_missing(sum, options) : 0;
    if (!missing)
        return sum;
    struct profile *other = expanded(profile_copy(sum, SPLIT_BY_THREAD, NULL), options);
    bool is_better = count_missing(other, options) < missing;
    profile_free(is_better ? sum : other);
    return is_better ? other : sum;
}
