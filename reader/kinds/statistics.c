/* The program's own statistics. */
#include "load/recording/window.h"

static void read_statistics(struct recording *recording)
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

/* A reset leaves statistics alone. All but counters are levels, which keep their last value. */
static void subtract_counters(struct window *window)
{
    for (struct cursor at = records_of(&window->later, KPRF_SECTION_STATS); cursor_next(&at);) {
        struct kprf_stat_record *now = changeable(&at);
        const struct kprf_stat_record *then =
            record_at(&window->earlier, KPRF_SECTION_STATS, ref_of(&at));
        if (then && now->type == KPRF_STAT_TYPE_COUNTER)
            now->value = (int64_t)((uint64_t)now->value - (uint64_t)then->value);
    }
}

const struct kind statistic_kind = {
    .name = "statistics",
    .sections = SECTIONS({KPRF_SECTION_STATS, 64, NULL}),
    .read = read_statistics,
    .subtract = subtract_counters,
    KEPT_IN(statistics, statistic_count),
    .merged_section = 261,
    .fields = FIELDS(TEXT(statistic, name, FIRST), ID(statistic, process, process, FIRST),
                     NUMBER(statistic, id, FIRST), NUMBER(statistic, type, FIRST),
                     NUMBER(statistic, value, FIRST)),
};
