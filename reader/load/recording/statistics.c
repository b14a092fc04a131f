/* The program's own statistics. */
#include "load/recording/recording.h"

void read_statistics(struct recording *recording)
{
    struct records *records = &recording->records;

    for (struct cursor at = records_of(records, KPRF_SECTION_STATS); cursor_next(&at);) {
        const struct kprf_stat_record *record = at.record;
        struct statistic statistic = {records_short_string(records, record->name), 0, record->id,
                                      record->type, record->value};
        if (record->type < KPRF_STAT_TYPE_COUNTER || record->type > KPRF_STAT_TYPE_NANOSECONDS)
            statistic.type = KPRF_STAT_TYPE_GAUGE;
        if (statistic.name)
            profile_add_statistic(recording->profile, &statistic);
    }
}
