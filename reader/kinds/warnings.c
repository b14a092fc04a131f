/* What every report says, the runtime's notices included. */
#include "kprf_format/notices.h"

#include "load/recording/window.h"

static void read_notices(struct recording *recording)
{
    struct records *records = &recording->records;

    for (struct cursor at = records_of(records, KPRF_SECTION_NOTICES); cursor_next(&at);) {
        const char *text =
            records_short_string(records, ((const struct kprf_notice *)at.record)->text);

        if (text)
            profile_warn(recording->profile, "%s", text);
    }
}

const struct kind warning_kind = {
    .name = "warnings",
    .sections = SECTIONS({KPRF_SECTION_NOTICES, 8, NULL}),
    .read = read_notices,
    KEPT_IN(warnings, warning_count),
    .merged_section = 257,
    .fields = FIELDS({FIELD_TEXT, KEY, .size = sizeof(const char *)}),
};
