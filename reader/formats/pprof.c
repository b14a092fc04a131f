/* pprof's gzipped protocol buffer. Messages written one after another read as a single merged
 * one, so each record goes out as a Profile of its own and nothing large is held in memory. */
#include "formats/pprof.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "formats/formats.h"
#include "formats/stacks.h"
#include "pprof.pb-c.h"
#include "print/text.h"

struct writer {
    ProtobufCBuffer buffer; /* first, as protobuf-c hands back its address */
    gzFile gzip;
    const struct profile *profile;
    const struct pprof_shape *shape;
    uint64_t *mapping_ids; /* by module */
    struct lookup strings;
    uint32_t string_count;
    struct lookup chains; /* of inlined frames, which are numbered after the single ones */
    uint32_t chain_count;
};

static void append_bytes(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
    gzfwrite(bytes, 1, size, ((struct writer *)buffer)->gzip);
}

/* Returns the text's index, after writing it if it is new. NULL is the empty text. */
static int64_t string_index(struct writer *writer, const char *text)
{
    char *safe = text_safe(text ? text : "");
    uint32_t index = lookup_add(&writer->strings, safe, strlen(safe) + 1, writer->string_count);

    if (index == writer->string_count) {
        Pprof__Profile part = PPROF__PROFILE__INIT;
        part.strings = &safe;
        part.n_strings = 1;
        pprof__profile__pack_to_buffer(&part, &writer->buffer);
        writer->string_count++;
    }
    free(safe);
    return index;
}

/* Pyroscope refuses a name with a dash. */
static Pprof__Quantity quantity_of(struct writer *writer, const struct pprof_type *type)
{
    Pprof__Quantity quantity = PPROF__QUANTITY__INIT;
    char *name = copy_text(type->name);

    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    quantity.name = string_index(writer, name);
    quantity.unit = string_index(writer, type->unit);
    free(name);
    return quantity;
}

static void write_heading(struct writer *writer)
{
    const struct metric_list *metrics = &writer->shape->metrics;
    Pprof__Quantity quantities[METRIC_COUNT] = {0}, *pointers[METRIC_COUNT];
    Pprof__Profile part = PPROF__PROFILE__INIT;
    uint64_t start = NUMBER_MAX, end = 0;

    for (uint32_t i = 0; i < metrics->count; i++) {
        quantities[i] = quantity_of(writer, &writer->shape->types[i]);
        pointers[i] = &quantities[i];
    }
    for (uint32_t id = 0; id < writer->profile->process_count; id++) {
        const struct process *process = &writer->profile->processes[id];
        start = least(start, process->start_unix_ns);
        end = greatest(end, plus(process->start_unix_ns, process->elapsed_ns));
    }
    Pprof__Quantity period = quantity_of(writer, &writer->shape->period_type);
    part.quantities = pointers;
    part.n_quantities = metrics->count;
    part.default_quantity_name = quantities[metrics->chosen].name;
    part.period_quantity = &period;
    part.period = (int64_t)writer->shape->period;
    part.start_unix_ns = (int64_t)(writer->shape->is_moment ? end : least(start, end));
    if (!writer->shape->is_moment && writer->profile->time_basis != TIME_TICKS)
        part.duration_ns = (int64_t)minus(end, start);
    pprof__profile__pack_to_buffer(&part, &writer->buffer);
}

static void write_mapping(struct writer *writer, uint32_t id, uint64_t number)
{
    Pprof__Mapping mapping = PPROF__MAPPING__INIT, *pointer = &mapping;
    Pprof__Profile part = PPROF__PROFILE__INIT;

    mapping.id = writer->mapping_ids[id] = number;
    mapping.path = string_index(writer, writer->profile->modules[id].path);
    mapping.build_id = string_index(writer, writer->profile->modules[id].build_id);
    mapping.has_functions = mapping.has_files = mapping.has_lines = true;
    part.mappings = &pointer;
    part.n_mappings = 1;
    pprof__profile__pack_to_buffer(&part, &writer->buffer);
}

/* pprof takes the first for the program, and Parca wants all ids to count up from 1. */
static void write_mappings(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    uint64_t count = 0;

    for (uint32_t id = 0; id < profile->module_count; id++)
        if (profile->modules[id].flags & KPRF_MODULE_MAIN)
            write_mapping(writer, id, ++count);
    for (uint32_t id = 0; id < profile->module_count; id++)
        if (!(profile->modules[id].flags & KPRF_MODULE_MAIN))
            write_mapping(writer, id, ++count);
}

/* A frame is one function and one location, and both have its number plus one. */
static void write_frame(struct writer *writer, uint32_t frame)
{
    static const struct function stand_in = {.module = NO_ID};
    const struct profile *profile = writer->profile;
    const struct function *own =
        frame < profile->function_count ? &profile->functions[frame] : &stand_in;
    Pprof__Function function = PPROF__FUNCTION__INIT, *functions = &function;
    Pprof__Location location = PPROF__LOCATION__INIT, *locations = &location;
    Pprof__Line line = PPROF__LINE__INIT, *lines = &line;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    const char *name = frame_name(profile, frame);

    function.id = location.id = line.function = (uint64_t)frame + 1;
    function.name = string_index(writer, name);
    /* Given a name that equals its symbol, pprof strips whatever looks like C++ from it.
     * Given a symbol that it can demangle, it may drop the note that tells namesakes apart. */
    if (own->symbol && !own->twins && own->unique_name == own->name &&
        (strcmp(own->symbol, name) != 0 || !strpbrk(name, "<>[]:")))
        function.symbol = string_index(writer, own->symbol);
    function.file = string_index(writer, own->file);
    function.line = line.line = own->line;
    location.mapping = own->module == NO_ID ? 0 : writer->mapping_ids[own->module];
    location.address = own->address;
    location.lines = &lines;
    part.functions = &functions;
    part.locations = &locations;
    location.n_lines = part.n_functions = part.n_locations = 1;
    pprof__profile__pack_to_buffer(&part, &writer->buffer);
}

/* pprof knows inlined frames by their sharing a location with the function that holds them. */
static uint64_t location_of(struct writer *writer, const uint32_t *frames, uint32_t count)
{
    const struct profile *profile = writer->profile;
    uint32_t next = profile->function_count + STAND_IN_COUNT + writer->chain_count;
    uint32_t id =
        count == 1 ? frames[0] : lookup_add(&writer->chains, frames, count * sizeof *frames, next);

    if (id != next)
        return (uint64_t)id + 1;
    Pprof__Location location = PPROF__LOCATION__INIT, *locations = &location;
    Pprof__Line *lines = allocate(count, sizeof *lines);
    Pprof__Profile part = PPROF__PROFILE__INIT;
    const struct function *host = &profile->functions[frames[0]];
    location.id = (uint64_t)id + 1;
    location.mapping = host->module == NO_ID ? 0 : writer->mapping_ids[host->module];
    location.address = host->address;
    location.lines = allocate(count, sizeof(void *));
    location.n_lines = count;
    for (uint32_t i = 0; i < count; i++) {
        pprof__line__init(location.lines[count - 1 - i] = &lines[i]);
        lines[i].function = (uint64_t)frames[i] + 1;
        lines[i].line = profile->functions[frames[i]].line;
    }
    part.locations = &locations;
    part.n_locations = 1;
    pprof__profile__pack_to_buffer(&part, &writer->buffer);
    writer->chain_count++;
    free(location.lines);
    free(lines);
    return location.id;
}

static bool is_inlined_into(const struct profile *profile, uint32_t frame, uint32_t caller)
{
    return greatest(frame, caller) < profile->function_count &&
           profile->functions[frame].flags & FUNCTION_INLINED;
}

static void write_sample(const struct stack *stack, void *data)
{
    struct writer *writer = data;
    Pprof__Sample sample = PPROF__SAMPLE__INIT, *pointer = &sample;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    int64_t values[METRIC_COUNT];

    sample.locations = allocate(stack->depth, sizeof *sample.locations);
    for (uint32_t end = stack->depth, start; end; end = start) {
        for (start = end - 1; start && is_inlined_into(writer->profile, stack->frames[start],
                                                       stack->frames[start - 1]);)
            start--;
        sample.locations[sample.n_locations++] =
            location_of(writer, stack->frames + start, end - start);
    }
    sample.values = values;
    sample.n_values = writer->shape->metrics.count;
    for (uint32_t i = 0; i < sample.n_values; i++) {
        uint64_t divisor = greatest(writer->shape->types[i].divisor, 1);
        values[i] = (int64_t)(plus(stack->values[i], divisor / 2) / divisor);
    }
    part.samples = &pointer;
    part.n_samples = 1;
    pprof__profile__pack_to_buffer(&part, &writer->buffer);
    free(sample.locations);
}

static void write_comment(struct writer *writer, const char *text)
{
    Pprof__Profile part = PPROF__PROFILE__INIT;
    int64_t index = string_index(writer, text);

    part.comments = &index;
    part.n_comments = 1;
    pprof__profile__pack_to_buffer(&part, &writer->buffer);
}

bool pprof_write(const struct profile *profile, const struct options *options,
                 const struct pprof_shape *shape, FILE *out)
{
    struct notes notes = {0};
    struct writer writer = {.buffer = {append_bytes},
                            .gzip = gzdopen(dup(fileno(out)), "wb"),
                            .profile = profile,
                            .shape = shape,
                            .mapping_ids = allocate(profile->module_count, sizeof(uint64_t))};

    string_index(&writer, "");
    write_heading(&writer);
    write_mappings(&writer);
    for (uint32_t frame = 0; frame < profile->function_count + STAND_IN_COUNT; frame++)
        write_frame(&writer, frame);
    notes_describe(&notes, profile, &shape->metrics);
    stacks_visit(profile, &shape->metrics, export_depth_limit(options), write_sample, &writer,
                 &notes);
    for (uint32_t i = 0; shape->has_notes && i < notes.count; i++)
        write_comment(&writer, notes.items[i]);
    bool is_written = gzclose(writer.gzip) == Z_OK;
    if (!is_written) {
        complain("cannot write the export: %s", strerror(errno));
        rewind(out); /* so that it counts as empty, and replaces no file */
    } else if (shape->has_notes) {
        notes_print(&notes);
    }

    notes_free(&notes);
    lookup_clear(&writer.strings);
    lookup_clear(&writer.chains);
    free(writer.mapping_ids);
    return is_written;
}

static struct pprof_type type_of(const struct profile *profile, enum metric metric)
{
    static const char *const units[] = {[UNIT_COUNT] = "count",
                                        [UNIT_NANOSECONDS] = "nanoseconds",
                                        [UNIT_TICKS] = "ticks",
                                        [UNIT_BYTES] = "bytes"};

    return (struct pprof_type){metric_name(profile, metric), units[metric_unit(profile, metric)],
                               0};
}

enum status format_pprof(const struct profile *profile, const struct options *options, FILE *out)
{
    struct pprof_shape shape = {
        .period_type = type_of(profile, profile->time), .period = 1, .has_notes = true};

    if (!export_metrics(profile, options, &shape.metrics))
        return STATUS_USAGE;
    for (uint32_t i = 0; i < shape.metrics.count; i++)
        shape.types[i] = type_of(profile, shape.metrics.items[i]);
    return pprof_write(profile, options, &shape, out) ? STATUS_DONE : STATUS_FAILED;
}
