/* The labels, arguments and results of single calls. They are read with the timeline. */
#include "kprf_format/details.h"

#include <regex.h>

#include "model/kind.h"

/* It goes into JSON as it stands. */
static bool is_number(const char *text)
{
    static regex_t number;
    static bool is_compiled;

    if (!is_compiled)
        is_compiled = regcomp(&number, "^-?(0|[1-9][0-9]*)(\\.[0-9]+)?(e[-+][0-9]+)?$",
                              REG_EXTENDED | REG_NOSUB) == 0;
    return is_compiled && regexec(&number, text, 0, NULL, 0) == 0;
}

static bool replay_detail(struct profile *profile, const void *record, bool is_extended)
{
    const struct detail *detail = record;
    const struct timeline *timeline = &profile->timeline;
    uint32_t count = timeline->detail_count;

    (void)is_extended;
    return detail->call < timeline->tracks[detail->track].call_count &&
           detail->kind < DETAIL_KINDS && detail->form < VALUE_FORMS &&
           (detail->form != VALUE_NUMBER || is_number(detail->value)) &&
           (!count || details_compare(&timeline->details[count - 1], detail) <= 0) &&
           profile_put(profile, KIND_detail, detail) != NO_ID;
}

const struct kind detail_kind = {
    .name = "details of calls",
    .sections = SECTIONS({KPRF_SECTION_OPEN_DETAILS, 512, NULL}),
    KEPT_IN(timeline.details, timeline.detail_count),
    .merged_section = 316,
    .fields = FIELDS(ID(detail, track, track, FIRST), NUMBER(detail, call, FIRST),
                     NUMBER(detail, kind, FIRST), NUMBER(detail, form, FIRST),
                     TEXT(detail, name, SHORT), TEXT(detail, value, SHORT)),
    .replay = replay_detail,
};
