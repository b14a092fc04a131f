/* Turns addresses into locations, and a sample's return addresses into a spot for each context on
 * its path. The path and the machine's stack differ: tail calls and regions have no frame, and
 * library frames may have no context. So the two are matched by function, from the inside. */
#include <stdlib.h>
#include <string.h>

#include "kprf_format/samples.h"
#include "load/recording/recording.h"
#include "names/inlines.h"

#define MOST_FRAMES 129
#define MOST_CONTEXTS 512

/* What is known of a struct kprf_return, or of a sample's own address. */
struct code_frame {
    struct mapping *mapping; /* NULL if it has no binary */
    uint64_t address;
    uint32_t function;
    uint32_t context, spot; /* the latest that it was matched with */
    bool is_known;
};

struct stack {
    struct code_frame *frames[MOST_FRAMES]; /* innermost first */
    uint32_t count;
    /* What is not matched yet: from this frame on, less some of its innermost levels. */
    uint32_t next;
    size_t levels_taken;
};

static uint32_t add_levels(struct recording *recording, const struct code_frame *frame,
                           const struct inline_level *levels, size_t count)
{
    uint32_t id = NO_ID;

    for (size_t i = 0; i < count && (count > 1 || levels[i].line.file); i++) {
        struct location location = {frame->mapping->module, id, levels[i].line.file,
                                    levels[i].line.line, .address = frame->address};
        if (i) {
            location.symbol = levels[i].symbol;
            location.definition_file = levels[i].definition.file;
            location.definition_line = levels[i].definition.line;
        }
        id = profile_add_location(recording->profile, &location);
    }
    return id;
}

static bool is_region(const struct recording *recording, uint32_t function)
{
    return recording->profile->functions[function].flags & FUNCTION_REGION;
}

/* The hooks of -finstrument-functions are inlined with their function, which so has a context. */
static bool may_be_inlined(const struct recording *recording, uint32_t function)
{
    return !(recording->profile->processes[0].traits & PROCESS_BY_KPRF_CC) &&
           !(recording->profile->functions[function].flags &
             (FUNCTION_UNINSTRUMENTED | FUNCTION_REGION | FUNCTION_WAIT | FUNCTION_IMPORTED));
}

/* A local C++ function may have only its bare name in the debug information. */
static bool level_is(const struct inline_level *level, const struct function *function)
{
    return same_stem(level->symbol, function->symbol) ||
           (level->definition.file && function->file && level->definition.line == function->line &&
            strcmp(level->definition.file, function->file) == 0 &&
            strncmp(level->symbol, "_Z", 2) != 0);
}

static bool frame_is(const struct recording *recording, const struct code_frame *frame,
                     uint32_t function)
{
    const struct function *functions = recording->profile->functions;

    return frame->function == function ||
           (frame->function != NO_ID && functions[function].flags & FUNCTION_IMPORTED &&
            same_stem(functions[frame->function].symbol, functions[function].symbol));
}

/* Where in the frame the function is, if it is there. `taken` of the innermost levels belong to its
 * callees; that becomes the number for its caller, or 0 if the frame is used up. */
static bool find_in_frame(struct recording *recording, const struct code_frame *frame,
                          uint32_t function, size_t *taken, uint32_t *location)
{
    struct inline_level levels[DEEPEST_INLINING];
    bool is_host = frame_is(recording, frame, function),
         may_hide = may_be_inlined(recording, function);

    if (!frame->mapping || (!is_host && !(may_hide && frame->mapping->has_instrumented)))
        return false;
    size_t count = binary_inlined_at(frame->mapping->binary, frame->address, levels);
    size_t end = greatest(count - *taken, 1), first = may_hide ? end - 1 : 0;
    while (first && !level_is(&levels[first], &recording->profile->functions[function]))
        first--;
    if (!first && !is_host)
        return false;
    *location = add_levels(recording, frame, levels + first, end - first);
    *taken = first ? count - first : 0;
    return true;
}

static struct code_frame frame_at(struct recording *recording, kprf_ref module, uint64_t address)
{
    struct mapping *mapping = mapping_at(recording, module, address);
    struct code_frame frame = {.function = NO_ID, .context = NO_ID, .is_known = true};
    struct symbol symbol;

    if (!binary_of(recording, mapping))
        return frame;
    frame.mapping = mapping;
    frame.address = address - mapping->record->bias;
    if (symbol_at(recording, mapping, frame.address, &symbol))
        frame.function = function_of_symbol(recording, mapping, &symbol);
    return frame;
}

uint32_t location_at(struct recording *recording, kprf_ref module, uint64_t address,
                     uint32_t function, bool is_in_callee)
{
    uint32_t location = NO_ID;

    if (!recording->options->skips_locations && function != NO_ID) {
        const struct code_frame frame = frame_at(recording, module, address);
        if (is_region(recording, function) && frame.function != NO_ID)
            function = frame.function;
        find_in_frame(recording, &frame, function, &(size_t){is_in_callee}, &location);
    }
    return location;
}

static void list_returns(struct recording *recording, kprf_ref ref, struct stack *stack)
{
    struct records *records = &recording->records;
    struct cursor at;

    if (!recording->code_frames)
        recording->code_frames =
            allocate(records->sets[KPRF_SECTION_RETURNS].count, sizeof(struct code_frame));
    while (stack->count < MOST_FRAMES && records_find(records, KPRF_SECTION_RETURNS, ref, &at)) {
        const struct kprf_return *call = at.record;
        struct code_frame *frame = &recording->code_frames[at.index];
        /* A function gets its id from the first sample that has it on its path. */
        if (!frame->is_known || (frame->mapping && frame->function == NO_ID))
            *frame = frame_at(recording, call->module, call->address);
        stack->frames[stack->count++] = frame;
        ref = call->caller;
    }
}

/* A context that is matched, and what becomes its spot. */
struct match {
    struct spot spot;
    struct code_frame *frame; /* NULL unless it has a whole frame to itself */
};

/* The outermost of a chain. */
static uint32_t call_of(const struct profile *profile, uint32_t location)
{
    while (location != NO_ID && profile->locations[location].inlined_at != NO_ID)
        location = profile->locations[location].inlined_at;
    return location;
}

/* A region lies in the frame of the function that began it. A function that has left by a tail call
 * has no frame before its caller's. */
static void find_frame(struct recording *recording, struct stack *stack, struct place place,
                       struct match *match)
{
    const struct context *contexts = recording->profile->contexts;
    uint32_t parent = place.context == NO_ID ? NO_ID : contexts[place.context].parent;
    size_t taken = stack->levels_taken;

    for (; parent != NO_ID && is_region(recording, place.function);
         parent = contexts[parent].parent)
        place.function = contexts[parent].function;
    uint32_t caller = parent == NO_ID ? NO_ID : contexts[parent].function;
    for (uint32_t i = stack->next; i < stack->count; i++, taken = 0) {
        size_t after = taken;
        if (find_in_frame(recording, stack->frames[i], place.function, &after,
                          &match->spot.location)) {
            match->frame = taken || after ? NULL : stack->frames[i];
            stack->next = after ? i : i + 1;
            stack->levels_taken = after;
            return;
        }
        if (caller != NO_ID && frame_is(recording, stack->frames[i], caller))
            return;
    }
}

/* Lists the path's spots from the innermost outwards, up to one that an earlier sample had. */
static uint32_t match_path(struct recording *recording, struct place place, struct stack *stack,
                           struct match *matches, uint32_t *known)
{
    const struct context *contexts = recording->profile->contexts;
    uint32_t count = 0;

    do {
        uint32_t parent = place.context == NO_ID ? NO_ID : contexts[place.context].parent;
        uint32_t caller = parent == NO_ID ? NO_ID : contexts[parent].function;
        const struct code_frame *next =
            stack->next < stack->count ? stack->frames[stack->next] : NULL;
        if (count && !stack->levels_taken && next && next->context == place.context) {
            *known = next->spot;
            break;
        }
        matches[count] =
            (struct match){{place.tree, place.function, place.context, NO_ID, NO_ID, 0}, NULL};
        if (count && is_region(recording, matches[count - 1].spot.function))
            matches[count].spot.location =
                call_of(recording->profile, matches[count - 1].spot.location);
        else
            find_frame(recording, stack, place, &matches[count]);
        count++;
        place = (struct place){place.tree, parent, caller};
    } while (place.context != NO_ID && stack->next < stack->count && count < MOST_CONTEXTS);
    return count;
}

void add_sample_spots(struct recording *recording, struct place place,
                      const struct kprf_sample *sample)
{
    struct match matches[MOST_CONTEXTS];
    uint32_t spot = NO_ID;

    if (recording->options->skips_locations)
        return;
    struct code_frame own = frame_at(recording, sample->module, sample->address);
    struct stack stack = {{&own}, .count = 1};
    list_returns(recording, sample->returns, &stack);
    uint32_t count = match_path(recording, place, &stack, matches, &spot);
    /* Its time is that of a function which is on no frame, such as a wait. */
    if (matches[0].spot.location == NO_ID && own.mapping)
        matches[0].spot.location = add_levels(
            recording, &own,
            &(struct inline_level){.line = binary_line(own.mapping->binary, own.address)}, 1);
    matches[0].spot.cpu_ns = samples_ns(recording, sample->samples);
    for (struct match *match = matches + count; match-- > matches;) {
        match->spot.caller = spot;
        spot = profile_add_spot(recording->profile, &match->spot);
        if (match->frame) {
            match->frame->context = match->spot.context;
            match->frame->spot = spot;
        }
    }
}
