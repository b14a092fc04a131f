#include "extras/charger.h"

#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"
#include "extras/events.h"

struct charger {
    struct event_group group;
    struct map counts; /* by context */
};

static struct kprf_event *records[EVENT_COUNT];
static unsigned recorded;
static bool has_opened;

void charger_start(void)
{
    const struct pool shape = {
        .kind = KPRF_SECTION_EVENTS, .record_size = sizeof **records, .rank = STORE_NAMES};
    struct kprf_section *section = config.counters ? store_section(&shape, EVENT_COUNT) : NULL;

    recorded = section ? config.counters : 0;
    has_opened = false;
    for (unsigned number = 0; number < EVENT_COUNT; number++) {
        if (section && recorded >> number & 1) {
            records[number] = store_record(section, section->count);
            records[number]->name = store_string(events_name(number));
            store_release(&section->count, section->count + 1);
        }
    }
}

static void note_gaps(const struct event_group *group, unsigned events)
{
    lock_write();
    for (unsigned number = 0; number < EVENT_COUNT; number++) {
        if (!(events >> number & 1))
            continue;
        records[number]->gaps += records[number]->source != KPRF_EVENT_UNAVAILABLE;
        if (!records[number]->reason && group->reasons[number])
            records[number]->reason = store_string(group->reasons[number]);
    }
    lock_release();
}

static enum kprf_event_source source_of(const struct event_group *group, unsigned bit)
{
    if (group->by_perf & bit)
        return group->user_only & bit ? KPRF_EVENT_PERF_USER_ONLY : KPRF_EVENT_PERF;
    return group->by_rusage & bit ? KPRF_EVENT_RUSAGE : KPRF_EVENT_UNAVAILABLE;
}

/* The first thread settles which events the profile has. */
void charger_open(struct lane *lane)
{
    struct charger *charger = recorded ? heap_alloc(sizeof *charger) : NULL;

    if (!charger)
        return;
    events_open(&charger->group, recorded);
    for (unsigned number = 0; !has_opened && number < EVENT_COUNT; number++)
        if (recorded >> number & 1)
            records[number]->source = source_of(&charger->group, 1U << number);
    has_opened = true;
    note_gaps(&charger->group, recorded & ~(charger->group.by_perf | charger->group.by_rusage));
    lane->charger = charger;
}

void charger_close(struct lane *lane)
{
    struct charger *charger = lane->charger;

    if (!charger)
        return;
    lane->charger = NULL;
    events_close(&charger->group, false);
    map_free(&charger->counts);
    heap_free(charger, sizeof *charger);
}

void charger_drop_after_fork(struct lane *lane)
{
    if (lane->charger)
        events_close(&lane->charger->group, true);
}

static void take(struct event_group *group, uint64_t counts[static EVENT_COUNT])
{
    unsigned was_scaled = group->scaled, lost = events_take(group, counts);

    if (lost)
        note_gaps(group, lost);
    for (unsigned number = 0; group->scaled != was_scaled && number < EVENT_COUNT; number++)
        if (group->scaled >> number & 1)
            records[number]->scaled = 1;
}

static struct kprf_event_counts *add_counts(struct charger *charger, kprf_ref context)
{
    const uint64_t blank[1 + EVENT_COUNT] = {context};
    size_t size = sizeof(uint64_t) * (1 + (size_t)__builtin_popcount(recorded));

    lock_write();
    struct kprf_event_counts *counts = store_add(KPRF_SECTION_EVENT_COUNTS, blank, size);
    if (counts)
        map_put(&charger->counts, context, (uintptr_t)counts);
    lock_release();
    return counts;
}

bool charger_charge(struct lane *lane)
{
    struct charger *charger = lane->charger;
    kprf_ref context = lane->top->target.context;
    uint64_t taken[EVENT_COUNT], any = 0;

    if (!charger)
        return true;
    take(&charger->group, taken);
    for (unsigned number = 0; number < EVENT_COUNT; number++)
        any |= taken[number];
    if (!any || !context || !lane->is_recording)
        return true;
    struct kprf_event_counts *known = (void *)map_get(&charger->counts, context);
    struct kprf_event_counts *counts = known ? known : add_counts(charger, context);
    for (unsigned number = 0, column = 0; counts && number < EVENT_COUNT; number++)
        if (recorded >> number & 1)
            counts->values[column++] += taken[number];
    return known != NULL;
}

void charger_skip(struct lane *lane)
{
    uint64_t ignored[EVENT_COUNT];

    if (lane->charger)
        take(&lane->charger->group, ignored);
}
