/* Charges the events of KPRF_COUNTERS to the context that is innermost as they happen. */
#include "base/clock.h"
#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"
#include "base/message.h"
#include "features/counters/events.h"
#include "threads/threads.h"

/* A hook that took less than this had no page fault. */
#define SHORTEST_FAULT_NS 400

extern HIDDEN struct feature path_counts_feature;

struct meter {
    struct event_group group;
    struct map counts;        /* by context */
    unsigned scaled, starved; /* as the profile knows them */
    uint64_t read_ns;
};

static struct kprf_event *records[EVENT_COUNT];
static enum kprf_event_source sources[EVENT_COUNT];
static unsigned wanted, recorded;
static bool has_opened;

static struct meter **meter_of(struct thread *thread)
{
    return thread_state(thread, &path_counts_feature);
}

static void configure(void)
{
    struct span rest = span_of(config.counters ? config.counters : ""), word;

    while (span_next(&rest, ",", &word)) {
        word = span_trim(word);
        unsigned event = events_find(word);
        wanted |= event;
        if (word.length && !event)
            message_say("KPRF_COUNTERS: leaving out \"%.*s\", which is none of %s",
                        SPAN_ARGUMENTS(word), events_all_names());
    }
}

static void start(void)
{
    const struct pool shape = {
        .kind = KPRF_SECTION_EVENTS, .record_size = sizeof **records, .rank = STORE_NAMES};
    struct kprf_section *section = wanted ? store_section(&shape, EVENT_COUNT) : NULL;

    recorded = section ? wanted : 0;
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
    FOR_EACH_EVENT (number, events) {
        records[number]->gaps += sources[number] != KPRF_EVENT_UNAVAILABLE;
        if (!records[number]->reason && group->reasons[number])
            records[number]->reason = store_string(group->reasons[number]);
    }
    lock_release();
}

/* An event stays n/a until some thread's has had time on the PMU, since 0 would be a wrong count.
 * A thread that is still waiting for that is a gap. */
static void publish(struct meter *meter, unsigned starved)
{
    const struct event_group *group = &meter->group;

    lock_write();
    note_gaps(group, starved & ~meter->starved);
    FOR_EACH_EVENT (number, meter->starved & ~starved)
        records[number]->gaps -= sources[number] != KPRF_EVENT_UNAVAILABLE;
    FOR_EACH_EVENT (number, (group->by_perf | group->by_rusage) & ~starved)
        records[number]->source = sources[number];
    FOR_EACH_EVENT (number, group->scaled)
        records[number]->scaled = 1;
    meter->scaled = group->scaled;
    meter->starved = starved;
    lock_release();
}

static enum kprf_event_source source_of(const struct event_group *group, unsigned bit)
{
    if (group->by_perf & bit)
        return group->user_only & bit ? KPRF_EVENT_PERF_USER_ONLY : KPRF_EVENT_PERF;
    return group->by_rusage & bit ? KPRF_EVENT_RUSAGE : KPRF_EVENT_UNAVAILABLE;
}

/* The first thread settles which events the profile has. */
static void open_meter(struct thread *thread)
{
    struct meter *meter = recorded ? heap_alloc(sizeof *meter) : NULL;

    if (!meter)
        return;
    events_open(&meter->group, recorded);
    FOR_EACH_EVENT (number, has_opened ? 0 : recorded)
        sources[number] = source_of(&meter->group, 1U << number);
    has_opened = true;
    note_gaps(&meter->group, recorded & ~(meter->group.by_perf | meter->group.by_rusage));
    publish(meter, events_never_ran(&meter->group));
    *meter_of(thread) = meter;
    thread->lane->is_charged = true;
}

static void close_meter(struct thread *thread)
{
    struct meter *meter = *meter_of(thread);

    if (!meter)
        return;
    thread->lane->is_charged = false;
    *meter_of(thread) = NULL;
    events_close(&meter->group, false);
    map_free(&meter->counts);
    heap_free(meter, sizeof *meter);
}

static void drop_after_fork(bool is_intact)
{
    for (struct thread *thread = threads_first(); is_intact && thread; thread = thread->next)
        if (*meter_of(thread))
            events_close(&(*meter_of(thread))->group, true);
}

static void take(struct meter *meter, uint64_t counts[static EVENT_COUNT])
{
    unsigned lost = events_take(&meter->group, counts), starved = events_never_ran(&meter->group);

    meter->read_ns = clock_ns(CLOCK_MONOTONIC);
    if (lost)
        note_gaps(&meter->group, lost);
    if (meter->group.scaled != meter->scaled || starved != meter->starved)
        publish(meter, starved);
}

static struct kprf_event_counts *add_counts(struct meter *meter, kprf_ref context)
{
    const uint64_t blank[1 + EVENT_COUNT] = {context};
    size_t size = sizeof(uint64_t) * (1 + (size_t)__builtin_popcount(recorded));

    lock_write();
    struct kprf_event_counts *counts = store_add(KPRF_SECTION_EVENT_COUNTS, blank, size);
    if (counts)
        map_put(&meter->counts, context, (uintptr_t)counts);
    lock_release();
    return counts;
}

static bool charge(struct lane *lane)
{
    struct meter *meter = *meter_of(lane->thread);
    kprf_ref context = lane->top->target.context;
    uint64_t taken[EVENT_COUNT], any = 0;

    if (!meter)
        return true;
    take(meter, taken);
    for (unsigned number = 0; number < EVENT_COUNT; number++)
        any |= taken[number];
    if (!any || !context || !lane->is_recording)
        return true;
    struct kprf_event_counts *known = (void *)map_get(&meter->counts, context);
    struct kprf_event_counts *counts = known ? known : add_counts(meter, context);
    for (unsigned number = 0, column = 0; counts && number < EVENT_COUNT; number++)
        if (recorded >> number & 1)
            counts->values[column++] += taken[number];
    return known != NULL;
}

static void skip(struct lane *lane)
{
    uint64_t ignored[EVENT_COUNT];

    if (*meter_of(lane->thread))
        take(*meter_of(lane->thread), ignored);
}

/* Once the kernel has written a page of the profile to disk, our next write to it is a fault. To
 * read the events again after every hook would double their cost. */
static void settle(struct lane *lane)
{
    const struct meter *meter = *meter_of(lane->thread);

    if (meter && clock_ns(CLOCK_MONOTONIC) - meter->read_ns >= SHORTEST_FAULT_NS)
        skip(lane);
}

struct feature path_counts_feature = {.configure = configure,
                                      .start = start,
                                      .thread_begin = open_meter,
                                      .thread_end = close_meter,
                                      .charge = charge,
                                      .skip = skip,
                                      .settle = settle,
                                      .fork = drop_after_fork,
                                      .thread_state_size = sizeof(struct meter *)};
