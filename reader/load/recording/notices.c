/* What the runtime wants every report to say. */
#include "kprf_format/notices.h"

#include "load/recording/recording.h"

void read_notices(struct recording *recording)
{
    struct records *records = &recording->records;

    records_expect(records, KPRF_SECTION_NOTICES, sizeof(struct kprf_notice));
    for (struct cursor at = records_of(records, KPRF_SECTION_NOTICES); cursor_next(&at);) {
        const char *text =
            records_short_string(records, ((const struct kprf_notice *)at.record)->text);

        if (text)
            profile_warn(recording->profile, "%s", text);
    }
}
