#include "record/clear.h"

#include <string.h>

#include "record/arcs.h"
#include "record/spread.h"

static void clear_context(struct kprf_context *context)
{
    context->calls = context->ticks = context->overhead_ticks = 0;
}

static void clear_cut(struct kprf_cut *cut)
{
    *cut = (struct kprf_cut){.context = cut->context, .lent_samples = cut->lent_samples};
}

static void clear_thread(struct kprf_thread *thread, uint64_t now)
{
    spread_flush(thread, false);
    thread->paused_ticks = store_process->paused_ticks;
    thread->suspended_tick = thread->suspended_tick ? now : 0;
    thread->sleep_ticks = thread->max_depth = thread->max_stack_bytes = 0;
    thread->overflows = thread->unwinds = thread->stack_switches = 0;
}

void clear_profile(uint64_t now)
{
    struct store_walk walk;
    void *record;

    store_process->lost_calls = 0;
    for (walk = (struct store_walk){.kind = KPRF_SECTION_CONTEXTS}; (record = store_next(&walk));)
        clear_context(record);
    for (walk = (struct store_walk){.kind = KPRF_SECTION_TALLIES}; (record = store_next(&walk));)
        spread_clear(record);
    for (walk = (struct store_walk){.kind = KPRF_SECTION_CUTS}; (record = store_next(&walk));)
        clear_cut(record);
    for (walk = (struct store_walk){.kind = KPRF_SECTION_THREADS}; (record = store_next(&walk));)
        clear_thread(record, now);
    arcs_clear_all();
    walk = (struct store_walk){.kind = KPRF_SECTION_EVENT_COUNTS};
    for (struct kprf_event_counts *counts; (counts = store_next(&walk));)
        memset(counts->values, 0, walk.section->record_size - sizeof *counts);
}

void clear_lane(const struct lane *lane)
{
    arcs_clear_lane(lane);
    for (size_t i = 0; i < lane->child_capacity; i++)
        if (lane->children[i])
            clear_context(store_at(lane->children[i]));
    for (size_t i = 0; i < lane->known.capacity; i++) {
        const struct known *known = (const struct known *)lane->known.slots[i].value;
        if (!lane->known.slots[i].key)
            continue;
        if (known->spread)
            spread_clear(store_at(known->spread));
        if (known->cut) {
            clear_context(store_at(known->cut->context));
            clear_cut(known->cut);
        }
    }
}
