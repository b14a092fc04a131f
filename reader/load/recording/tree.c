/* Gives each context record its place in the profile, and counts calls. */
#include <stdlib.h>

#include "load/recording/recording.h"

#define WITHOUT_FUNCTION (KPRF_CONTEXT_EXCLUDED | KPRF_CONTEXT_DROPPED | KPRF_CONTEXT_IDLE)

/* No run makes this many calls or lasts this many ticks. */
#define IMPOSSIBLY_MANY (UINT64_C(1) << 60)

static const struct place nowhere = {NO_ID, NO_ID, NO_ID};

enum progress { UNSEEN, WAITING, PLACED };

/* A record that waits for its parent's place. */
struct waiting {
    const struct kprf_context *record;
    uint32_t index;
};

struct placer {
    struct recording *recording;
    unsigned char *progress; /* enum progress, by record */
    struct waiting *chain;   /* with room for all */
    uint32_t placed;
};

bool has_own_function(const struct kprf_context *context)
{
    return context->function && !(context->flags & WITHOUT_FUNCTION);
}

static bool is_called_by_head(struct recording *recording, struct place parent,
                              const struct kprf_context *record, uint32_t function)
{
    struct cursor caller;

    if (parent.function != function ||
        !records_find(&recording->records, KPRF_SECTION_CONTEXTS, record->parent, &caller))
        return false;
    uint32_t index = records_index_of(&recording->records, KPRF_SECTION_FUNCTIONS,
                                      ((const struct kprf_context *)caller.record)->function);
    return index != NO_ID && !recording->pieces[index].is_part;
}

static struct place place_under(struct recording *recording, struct place parent,
                                const struct waiting *waiting)
{
    const struct kprf_context *record = waiting->record;

    if (parent.tree == NO_ID || !has_own_function(record))
        return parent;
    uint32_t index =
        records_index_of(&recording->records, KPRF_SECTION_FUNCTIONS, record->function);
    if (index == NO_ID)
        return nowhere;
    struct place place = {parent.tree, NO_ID, recording->functions[index]};
    struct piece *piece = &recording->pieces[index];
    if (piece->is_part && is_called_by_head(recording, parent, record, place.function)) {
        piece->continues_calls = recording->continues[waiting->index] = true;
        return parent;
    }
    piece->begins_calls = true;
    if (!(record->flags & KPRF_CONTEXT_DETACHED))
        place.context =
            profile_context(recording->profile, place.tree, parent.context, place.function);
    return place;
}

static struct place top_of(struct recording *recording, kprf_ref thread)
{
    uint32_t index = records_index_of(&recording->records, KPRF_SECTION_THREADS, thread);

    return index == NO_ID ? nowhere : (struct place){recording->trees[index], NO_ID, NO_ID};
}

static struct lineage lineage_under(struct lineage parent, const struct waiting *waiting)
{
    uint32_t flags = waiting->record->flags;
    bool is_timed = has_own_function(waiting->record) && !(flags & KPRF_CONTEXT_COUNTED);

    return (struct lineage){is_timed ? waiting->index : parent.timed, parent.timed,
                            parent.is_unsure || flags & KPRF_CONTEXT_UNSURE};
}

/* Climbs to the nearest record that has a place, then places all on the way back down. */
static bool place_with_ancestors(struct placer *placer, struct cursor at)
{
    struct recording *recording = placer->recording;
    struct place place = nowhere;
    struct lineage lineage = {NO_ID, NO_ID, false};
    uint32_t length = 0;

    while (placer->progress[at.index] == UNSEEN) {
        const struct kprf_context *record = at.record;
        placer->progress[at.index] = WAITING;
        placer->chain[length++] = (struct waiting){record, at.index};
        if (!record->parent || record->flags & KPRF_CONTEXT_DETACHED) {
            place = top_of(recording, at.section->owner);
            break;
        }
        if (!records_find(&recording->records, KPRF_SECTION_CONTEXTS, record->parent, &at))
            break;
        if (placer->progress[at.index] == WAITING)
            return FAIL(recording->problem, "corrupt: its call tree has a cycle");
        if (placer->progress[at.index] == PLACED) {
            place = recording->places[at.index];
            lineage = recording->lineages[at.index];
        }
    }
    while (length--) {
        const struct waiting *waiting = &placer->chain[length];
        place = recording->places[waiting->index] = place_under(recording, place, waiting);
        lineage = recording->lineages[waiting->index] = lineage_under(lineage, waiting);
        recording->top_down[placer->placed++] = waiting->index;
        placer->progress[waiting->index] = PLACED;
    }
    return true;
}

struct place place_of(struct recording *recording, kprf_ref context)
{
    uint32_t index = records_index_of(&recording->records, KPRF_SECTION_CONTEXTS, context);

    return index == NO_ID ? nowhere : recording->places[index];
}

void charge_place(struct recording *recording, struct place place, enum metric metric,
                  uint64_t amount)
{
    amount = least(amount, NUMBER_MAX);
    if (place.context != NO_ID)
        profile_charge(recording->profile, metric, place.context, amount);
    else if (place.function != NO_ID && amount)
        profile_add_loose_value(
            recording->profile,
            &(struct loose_value){place.tree, place.function, metric, (int64_t)amount, amount, 0});
}

static void count_calls(struct recording *recording, const struct cursor *at)
{
    const struct kprf_context *record = at->record;
    struct place place = recording->places[at->index];
    struct profile *profile = recording->profile;

    if (record->flags & KPRF_CONTEXT_DROPPED)
        profile->losses.calls = plus(profile->losses.calls, record->calls);
    if (record->flags & KPRF_CONTEXT_TRUNCATED && place.context != NO_ID)
        profile->contexts[place.context].flags |= CONTEXT_CUT;
    if (!has_own_function(record) || place.function == NO_ID || recording->continues[at->index])
        return;
    if (recording->lineages[at->index].is_unsure && place.context != NO_ID)
        profile->contexts[place.context].flags |= CONTEXT_CALLS_ESTIMATED;
    if (record->flags & KPRF_CONTEXT_COUNTED &&
        !(profile->functions[place.function].flags & FUNCTION_UNINSTRUMENTED))
        profile->functions[place.function].flags |= FUNCTION_COUNTED;
    charge_place(recording, place, METRIC_CALLS, record->calls);
    if (place.context == NO_ID)
        profile->losses.contexts = plus(profile->losses.contexts, record->calls);
    if (profile->time_basis == TIME_CPU)
        charge_hooks(recording, place, hook_cost_of(recording, record), 0, record->calls);
}

static void count_calls_below_cuts(struct recording *recording)
{
    for (struct cursor at = records_of(&recording->records, KPRF_SECTION_CUTS); cursor_next(&at);) {
        const struct kprf_cut *cut = at.record;
        struct place place = place_of(recording, cut->context);
        if (place.function != NO_ID && cut->calls_made)
            profile_add_loose_value(recording->profile,
                                    &(struct loose_value){place.tree, place.function, METRIC_CALLS,
                                                          .calls_made = cut->calls_made});
    }
}

static bool place_all(struct placer *placer)
{
    struct recording *recording = placer->recording;

    for (struct cursor at = records_of(&recording->records, KPRF_SECTION_CONTEXTS);
         cursor_next(&at);) {
        const struct kprf_context *record = at.record;
        if (!place_with_ancestors(placer, at))
            return false;
        if (record->flags & KPRF_CONTEXT_IDLE)
            continue;
        if (record->calls >= IMPOSSIBLY_MANY || record->ticks >= IMPOSSIBLY_MANY)
            return FAIL(recording->problem, "corrupt: a count or time in it is impossibly large");
        count_calls(recording, &at);
    }
    return true;
}

bool read_tree(struct recording *recording)
{
    uint32_t count = recording->records.sets[KPRF_SECTION_CONTEXTS].count;
    struct placer placer = {recording, allocate(count, 1), allocate(count, sizeof(struct waiting)),
                            0};

    recording->places = allocate(count, sizeof *recording->places);
    recording->lineages = allocate(count, sizeof *recording->lineages);
    recording->top_down = allocate(count, sizeof *recording->top_down);
    recording->continues = allocate(count, sizeof *recording->continues);
    bool done = place_all(&placer);
    free(placer.progress);
    free(placer.chain);
    if (done)
        count_calls_below_cuts(recording);
    return done;
}
