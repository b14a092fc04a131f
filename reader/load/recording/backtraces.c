/* Gives code that has no context record its place: a lone address, or a chain of machine frames. */
#include <string.h>

#include "kprf_format/samples.h"
#include "load/recording/recording.h"
#include "names/demangle.h"

#define UNKNOWN_CALLERS "[unknown callers]"

/* What a struct kprf_backtrace stands for, worked out when it is first needed. */
struct machine_frame {
    uint32_t function; /* NO_ID if its time is its caller's */
    uint32_t flags;    /* enum kprf_backtrace_flag */
    bool is_known, is_part;
};

static bool is_instrumented(const struct recording *recording, uint32_t function)
{
    return function != NO_ID &&
           !(recording->profile->functions[function].flags & FUNCTION_UNINSTRUMENTED);
}

bool same_stem(const char *symbol, const char *other)
{
    size_t length = symbol ? symbol_stem_length(symbol) : 0;

    return symbol && other && length == symbol_stem_length(other) &&
           strncmp(symbol, other, length) == 0;
}

/* Below a cut there is no tree to hang a leaf on. */
struct place leaf_under(struct recording *recording, struct place place, uint32_t function)
{
    if (place.context != NO_ID || place.function == NO_ID)
        place.context = profile_context(recording->profile, place.tree, place.context, function);
    place.function = function;
    return place;
}

/* An instrumented function runs for a moment outside its own context, before its entry hook and
 * after its exit hook; and an inlined one has its host's addresses. */
static struct place place_of_instrumented(struct recording *recording, struct place place,
                                          uint32_t function)
{
    if (place.function == NO_ID)
        return leaf_under(recording, place, function);
    if (place.function == function || place.context == NO_ID)
        return place;
    uint32_t child = profile_find_context(recording->profile, place.tree, place.context, function);
    return child == NO_ID ? place : (struct place){place.tree, child, function};
}

static uint32_t function_named(struct recording *recording, struct mapping *mapping,
                               const struct symbol *symbol)
{
    uint32_t function = function_of_symbol(recording, mapping, symbol);

    return function == NO_ID ? add_uninstrumented(recording, mapping, symbol) : function;
}

struct place place_of_code(struct recording *recording, struct place place, struct mapping *mapping,
                           uint64_t address)
{
    struct symbol symbol;
    bool is_open = place.function != NO_ID;

    if (!mapping || !symbol_at(recording, mapping, address - mapping->record->bias, &symbol)) {
        if (is_open && mapping && mapping->has_unnamed)
            return place;
        return leaf_under(recording, place, add_uninstrumented(recording, mapping, NULL));
    }
    if (is_open && same_stem(symbol.name, recording->profile->functions[place.function].symbol))
        return place;
    uint32_t function = function_named(recording, mapping, &symbol);
    return is_instrumented(recording, function) ? place_of_instrumented(recording, place, function)
                                                : leaf_under(recording, place, function);
}

static void identify(struct recording *recording, const struct kprf_backtrace *record,
                     struct machine_frame *frame)
{
    struct mapping *mapping = mapping_at(recording, record->module, record->address);
    uint64_t address = mapping ? record->address - mapping->record->bias : 0;
    struct symbol symbol;

    *frame = (struct machine_frame){NO_ID, record->flags, .is_known = true};
    if (mapping && symbol_at(recording, mapping, address, &symbol)) {
        frame->is_part = symbol_clone_kind(symbol.name) == CLONE_PART;
        if (!(record->flags & KPRF_BACKTRACE_JUMPED_TO) || !strstr(symbol.name, ".cold"))
            frame->function = function_named(recording, mapping, &symbol);
    } else if (mapping && !(record->flags & KPRF_BACKTRACE_INEXACT)) {
        frame->function = function_without_symbol(recording, mapping, address);
    } else if (!mapping || !mapping->has_unnamed) {
        frame->function = add_uninstrumented(recording, mapping, NULL);
    }
}

void expect_backtraces(struct recording *recording)
{
    struct records *records = &recording->records;

    recording->machine_frames =
        allocate(records->sets[KPRF_SECTION_BACKTRACES].count, sizeof(struct machine_frame));
}

/* Lists a chain, innermost first, and returns its length. */
static uint32_t list_frames(struct recording *recording, kprf_ref ref, struct machine_frame *chain)
{
    struct records *records = &recording->records;
    struct cursor at;
    uint32_t length = 0;

    while (length < KPRF_BACKTRACE_MAX_DEPTH &&
           records_find(records, KPRF_SECTION_BACKTRACES, ref, &at)) {
        struct machine_frame *frame = &recording->machine_frames[at.index];
        if (!frame->is_known)
            identify(recording, at.record, frame);
        chain[length++] = *frame;
        ref = ((const struct kprf_backtrace *)at.record)->caller;
    }
    return length;
}

/* Whether the outermost frame is only the open call's own, seen a second time. */
static bool repeats_anchor(const struct recording *recording, struct place anchor,
                           const struct machine_frame *frame)
{
    const struct function *functions = recording->profile->functions;
    const struct context *contexts = recording->profile->contexts;

    if (anchor.function == NO_ID)
        return false;
    if (frame->function == NO_ID)
        return true;
    /* A region lies in the machine frame of the function that began it. */
    while (functions[anchor.function].flags & FUNCTION_REGION && anchor.context != NO_ID &&
           contexts[anchor.context].parent != NO_ID) {
        anchor.context = contexts[anchor.context].parent;
        anchor.function = contexts[anchor.context].function;
    }
    if (functions[anchor.function].flags & FUNCTION_IMPORTED)
        return same_stem(functions[frame->function].symbol, functions[anchor.function].symbol);
    return frame->function == anchor.function &&
           frame->flags & (KPRF_BACKTRACE_BROKEN | KPRF_BACKTRACE_JUMPED_TO);
}

static struct place under_frame(struct recording *recording, struct place place,
                                const struct machine_frame *frame, bool is_called_by_part)
{
    bool continues = frame->is_part && !is_called_by_part && frame->function == place.function;

    return frame->function == NO_ID || continues ? place
                                                 : leaf_under(recording, place, frame->function);
}

/* Context records have no library frames above them. So that a function has one path whether it
 * was timed or sampled, those above the innermost instrumented frame are left out here too. */
struct place place_of_backtrace(struct recording *recording, struct place place, kprf_ref innermost)
{
    struct machine_frame chain[KPRF_BACKTRACE_MAX_DEPTH];
    uint32_t length = list_frames(recording, innermost, chain), library_frames = 0;
    bool is_light = recording->process->mode == KPRF_MODE_LIGHT;

    if (length && repeats_anchor(recording, place, &chain[length - 1]))
        length--;
    while (library_frames < length && !is_instrumented(recording, chain[library_frames].function))
        library_frames++;
    if (library_frames < length && !is_light) {
        place = place_of_instrumented(recording, place, chain[library_frames].function);
        length = library_frames;
    }
    if (length && chain[length - 1].flags & KPRF_BACKTRACE_BROKEN)
        place = leaf_under(recording, place, add_placeholder(recording, UNKNOWN_CALLERS, 0));
    for (uint32_t i = length; i--;)
        if (i < library_frames || is_instrumented(recording, chain[i].function))
            place =
                under_frame(recording, place, &chain[i], i + 1 < length && chain[i + 1].is_part);
    return place;
}

struct place place_of_handler(struct recording *recording, struct place place, kprf_ref innermost)
{
    struct machine_frame chain[KPRF_BACKTRACE_MAX_DEPTH];
    uint32_t length = list_frames(recording, innermost, chain), shown = length;

    while (shown && !(chain[shown - 1].flags & KPRF_BACKTRACE_HANDLER))
        shown--;
    for (uint32_t i = shown; i--;)
        place = under_frame(recording, place, &chain[i], i + 1 < shown && chain[i + 1].is_part);
    return place;
}
