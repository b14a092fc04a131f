/* Samples, events, allocations and statistics. */
#include "subtract/copies.h"

static void subtract_sample(struct kprf_sample *now, const struct kprf_sample *then)
{
    TAKE_OFF(now, then, samples);
    TAKE_OFF(now, then, signals);
}

static void subtract_events(struct copies *copies)
{
    for (struct cursor at = records_of(&copies->after.records, KPRF_SECTION_EVENT_COUNTS);
         cursor_next(&at);) {
        struct kprf_event_counts *now = changeable(&at);
        const struct kprf_event_counts *then = earlier(copies, &at);
        size_t count = (at.section->record_size - sizeof *now) / sizeof *now->values;
        for (size_t i = 0; then && i < count; i++)
            TAKE_OFF(now, then, values[i]);
    }
}

/* Live bytes become the growth during the window. The peak is that growth at the process's peak if
 * this fell in the window, and otherwise at the window's end. */
static void subtract_allocations(struct copies *copies)
{
    for (struct cursor at = records_of(&copies->after.records, KPRF_SECTION_ALLOC_SITES);
         cursor_next(&at);) {
        struct kprf_alloc_site *now = changeable(&at);
        const struct kprf_alloc_site *then = earlier(copies, &at);
        if (!then)
            continue;
        TAKE_OFF(now, then, count);
        TAKE_OFF(now, then, bytes);
        TAKE_OFF(now, then, live_bytes);
        now->peak_bytes = minus(now->peak_bytes, then->live_bytes);
    }
    for (struct cursor at = records_of(&copies->after.records, KPRF_SECTION_ALLOC_KINDS);
         cursor_next(&at);) {
        struct kprf_alloc_kind *now = changeable(&at);
        const struct kprf_alloc_kind *then = earlier(copies, &at);
        if (!then)
            continue;
        TAKE_OFF(now, then, live_bytes);
        now->peak_bytes = minus(now->peak_bytes, then->live_bytes);
        if (now->peak_number == then->peak_number) {
            now->peak_number++;
            now->peak_bytes = now->live_bytes;
        }
    }
}

/* A reset leaves statistics alone. All but counters are levels, which keep their last value. */
static void subtract_counters(struct copies *copies)
{
    for (struct cursor at = records_of(&copies->after.records, KPRF_SECTION_STATS);
         cursor_next(&at);) {
        struct kprf_stat_record *now = changeable(&at);
        const struct kprf_stat_record *then =
            record_at(&copies->before, KPRF_SECTION_STATS, ref_of(&at));
        if (then && now->type == KPRF_STAT_TYPE_COUNTER)
            now->value = (int64_t)((uint64_t)now->value - (uint64_t)then->value);
    }
}

void subtract_sums(struct copies *copies)
{
    SUBTRACT_EACH(copies, KPRF_SECTION_SAMPLES, subtract_sample);
    subtract_events(copies);
    subtract_allocations(copies);
    subtract_counters(copies);
}
