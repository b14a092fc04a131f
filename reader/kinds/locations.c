/* Places in the source. They are read along with the records that name them. */
#include "model/kind.h"

const struct kind location_kind = {
    .name = "locations",
    KEPT_IN(locations, location_count),
    .merged_section = 308,
    .fields = FIELDS(ID(location, module, module, KEY | OPTIONAL),
                     ID(location, inlined_at, location, KEY | OPTIONAL),
                     TEXT(location, file, KEY | OPTIONAL), NUMBER(location, line, KEY),
                     TEXT(location, symbol, KEY | OPTIONAL),
                     TEXT(location, definition_file, KEY | OPTIONAL),
                     NUMBER(location, definition_line, KEY), NUMBER(location, address, FIRST)),
    .only_if_named = true,
};

/* What merged files held before they had locations and spots. */
struct hot_line {
    uint32_t tree, function;
    const char *file;
    uint32_t line;
    uint64_t cpu_ns;
};

static uint32_t add_hot_line(struct profile *profile, const void *record)
{
    const struct hot_line *old = record;
    const struct location location = {profile->functions[old->function].module, NO_ID, old->file,
                                      .line = old->line};

    return profile_add_spot(
        profile, &(struct spot){old->tree, old->function, NO_ID,
                                old->file ? profile_add_location(profile, &location) : NO_ID, NO_ID,
                                old->cpu_ns});
}

const struct kind hot_line_kind = {
    .name = "hot lines",
    .merged_section = 271,
    .fields = FIELDS(ID(hot_line, tree, tree, KEY), ID(hot_line, function, function, KEY),
                     TEXT(hot_line, file, KEY | OPTIONAL), NUMBER(hot_line, line, KEY),
                     NUMBER(hot_line, cpu_ns, SUM)),
    .add = add_hot_line,
};
