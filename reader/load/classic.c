/* Loads kProfiler2's own 64-bit dumps: function totals in ticks, with no tree and no names. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "load/load.h"
#include "names/binary.h"

#define POINTER_BITS 64

struct classic_array {
    uint32_t capacity, count, offset, record_size;
};

struct classic_header {
    uint32_t magic, pointer_bits;
    uint64_t base;
    uint32_t size, allocated_size;
    struct classic_array functions;
    uint32_t segments_capacity, segments_size, segments_offset;
    struct classic_array threads, stacks;
    uint32_t stack_depth;
    uint32_t command_offset, command_length;
};

struct classic_ticks {
    uint64_t min, max, sum;
};

struct classic_function {
    uint64_t address;
    uint32_t segment_offset, padding;
    uint64_t calls, calls_made;
    struct classic_ticks total, self;
};

/* Followed by the path, a NUL, and padding to 8 bytes. */
struct classic_segment {
    uint64_t base, size_less_one;
    uint32_t number;
    uint16_t loaded, path_length;
};

enum { CLASSIC_THREAD_SUSPENDED = 2, CLASSIC_THREAD_ENDED = 4 };

struct classic_thread {
    uint64_t id;
    char name[32];
    uint32_t state, reserved;
    uint64_t stack_base, max_stack_bytes, calls, overflows, rejected_switches, unwinds;
    uint64_t profiled_ticks, overhead_ticks, sleep_ticks;
    uint32_t stack_offset, padding;
};

_Static_assert(sizeof(struct classic_header) == 96 && sizeof(struct classic_function) == 80 &&
                   sizeof(struct classic_thread) == 128,
               "kProfiler2's sizes");

/* One load of a module. */
struct mapping {
    uint32_t module;
    uint64_t base;
    struct binary *binary;
};

struct dump {
    struct profile *profile;
    const struct image *image;
    const struct options *options;
    struct classic_header header;
    struct mapping *mappings;
    uint32_t mapping_count;
    struct lookup mapping_by_offset;
    uint32_t *first_segments; /* by module: the mapping of its latest segment 0, or NO_ID */
    uint32_t module_count;
};

static bool holds(const struct dump *dump, uint64_t offset, uint64_t size)
{
    return !size || (offset >= sizeof dump->header && offset + size <= dump->header.size);
}

static bool holds_array(const struct dump *dump, const struct classic_array *array, size_t record)
{
    return !array->count ||
           (array->record_size >= record &&
            holds(dump, array->offset, (uint64_t)array->count * array->record_size));
}

static const unsigned char *item(const struct dump *dump, const struct classic_array *array,
                                 uint32_t index)
{
    return dump->image->bytes + array->offset + (size_t)index * array->record_size;
}

static bool read_header(struct dump *dump, struct problem *problem)
{
    struct classic_header *header = &dump->header;
    size_t size = dump->image->size;

    memcpy(header, dump->image->bytes, least(size, sizeof *header));
    if (size >= offsetof(struct classic_header, base) && header->pointer_bits != POINTER_BITS)
        return FAIL(problem, "a %u-bit kProfiler2 dump; only 64-bit ones can be read",
                    header->pointer_bits);
    if (size < sizeof *header || size < header->size)
        return FAIL(problem, "a truncated kProfiler2 dump: it has %zu of %" PRIu64 " bytes", size,
                    greatest(header->size, sizeof *header));
    if (!holds_array(dump, &header->functions, sizeof(struct classic_function)))
        return FAIL(problem, "a damaged kProfiler2 dump: its functions do not fit in it");
    if (!holds_array(dump, &header->threads, sizeof(struct classic_thread)))
        return FAIL(problem, "a damaged kProfiler2 dump: its threads do not fit in it");
    if (!holds(dump, header->segments_offset, header->segments_size))
        return FAIL(problem, "a damaged kProfiler2 dump: its segments do not fit in it");
    if (header->command_offset && !holds(dump, header->command_offset, header->command_length))
        return FAIL(problem, "a damaged kProfiler2 dump: its command line does not fit in it");
    return true;
}

static struct binary *open_in(const struct dump *dump, const char *folder, size_t length,
                              const char *name)
{
    char *path = format_text("%.*s/%s", (int)length, folder, name);
    struct binary *binary = binary_open(path, NULL, 0, dump->options);

    free(path);
    return binary;
}

/* A dump has no build-ids, so any file of that name is taken at its word. */
static struct binary *find_binary(const struct dump *dump, const char *path)
{
    const char *name = basename(path), *own = dump->image->path;
    const char *folders = dump->options->debug_dir ? dump->options->debug_dir : "";
    size_t home = (size_t)(basename(own) - own);
    struct binary *binary = NULL;

    while (!binary && *folders) {
        size_t length = strcspn(folders, ":");
        binary = length ? open_in(dump, folders, length, name) : NULL;
        folders += length + (folders[length] == ':');
    }
    if (!binary)
        binary = binary_open(path, NULL, 0, dump->options);
    return binary ? binary : open_in(dump, home ? own : ".", home ? home : 1, name);
}

/* Offsets count from a module's first segment. Without that one, nothing can be named. */
static struct mapping place(struct dump *dump, const struct classic_segment *segment,
                            const char *path)
{
    struct binary *binary = find_binary(dump, path);
    struct module module = {.path = path,
                            .flags = segment->loaded ? 0 : KPRF_MODULE_UNLOADED,
                            .bias = segment->base - binary_base(binary)};
    uint32_t id = profile_add_module(dump->profile, &module);

    while (id >= dump->module_count)
        APPEND(dump->first_segments, dump->module_count, NO_ID);
    if (segment->number == 0)
        dump->first_segments[id] = dump->mapping_count;
    else if (dump->first_segments[id] < dump->mapping_count)
        return dump->mappings[dump->first_segments[id]];
    return (struct mapping){id, segment->base, segment->number == 0 ? binary : NULL};
}

static uint64_t address_in(const struct mapping *mapping, uint64_t address)
{
    return address - mapping->base + binary_base(mapping->binary);
}

static bool add_segments(struct dump *dump, struct problem *problem)
{
    uint64_t at = dump->header.segments_offset, end = at + dump->header.segments_size;

    while (at < end) {
        struct classic_segment segment = {0};
        memcpy(&segment, dump->image->bytes + at, least(sizeof segment, end - at));
        if (at + sizeof segment + segment.path_length > end || segment.path_length > PATH_MAX)
            return FAIL(problem, "a damaged kProfiler2 dump: a module's path does not fit in it");
        char *path = format_text("%.*s", segment.path_length,
                                 (const char *)dump->image->bytes + at + sizeof segment);
        struct mapping mapping = place(dump, &segment, path);
        free(path);
        profile_add_segment(dump->profile,
                            &(struct segment){.module = mapping.module,
                                              .address = address_in(&mapping, segment.base),
                                              .size = plus(segment.size_less_one, 1)});
        lookup_add(&dump->mapping_by_offset, &(uint32_t){(uint32_t)at}, sizeof(uint32_t),
                   dump->mapping_count);
        APPEND(dump->mappings, dump->mapping_count, mapping);
        at += (sizeof segment + segment.path_length) / 8 * 8 + 8;
    }
    return true;
}

/* Only a symbol that starts at the address names it, as the file may be another build. */
static void name_function(struct dump *dump, const struct mapping *mapping,
                          struct function *function)
{
    struct symbol symbol;

    function->module = mapping->module;
    function->address = address_in(mapping, function->address);
    if (binary_symbol(mapping->binary, function->address, &symbol) &&
        symbol.address == function->address) {
        struct source_line source = binary_definition(mapping->binary, function->address);
        function->symbol = symbol.name;
        function->file = source.file;
        function->line = source.line;
    } else if (mapping->binary) {
        profile_warn(dump->profile,
                     "The %s at hand has no symbol for some functions: it is stripped, or another "
                     "build, whose names would be wrong.",
                     module_name(dump->profile, mapping->module));
    }
}

static void add_value(struct dump *dump, uint32_t function, enum metric metric, uint64_t self,
                      uint64_t total, uint64_t calls_made)
{
    profile_add_loose_value(dump->profile,
                            &(struct loose_value){.function = function,
                                                  .metric = metric,
                                                  .self = (int64_t)least(self, NUMBER_MAX),
                                                  .total = total,
                                                  .calls_made = calls_made});
}

static bool add_function(struct dump *dump, uint32_t index, struct problem *problem)
{
    struct classic_function from;

    memcpy(&from, item(dump, &dump->header.functions, index), sizeof from);
    struct function function = {.module = NO_ID, .address = from.address};
    uint32_t mapping =
        lookup_find(&dump->mapping_by_offset, &from.segment_offset, sizeof from.segment_offset);
    if (mapping < dump->mapping_count)
        name_function(dump, &dump->mappings[mapping], &function);
    else if (from.segment_offset)
        return FAIL(problem, "a damaged kProfiler2 dump: function %u names no segment", index);
    else
        function.address += dump->header.base;
    struct timing timing = {.function = profile_add_function(dump->profile, &function),
                            .calls = from.calls};
    if (from.total.min != UINT64_MAX)
        timing.spread = (struct spread){.measured = true,
                                        .incomplete = true,
                                        .min = from.total.min,
                                        .max = from.total.max,
                                        .self_min = from.self.min,
                                        .self_max = from.self.max};
    profile_add_timing(dump->profile, &timing);
    add_value(dump, timing.function, METRIC_CALLS, from.calls, plus(from.calls, from.calls_made),
              from.calls_made);
    add_value(dump, timing.function, METRIC_TIME, from.self.sum, from.total.sum, 0);
    add_value(dump, timing.function, METRIC_RAW_TIME, from.self.sum, from.total.sum, 0);
    return true;
}

/* The dump's functions are summed over threads, so all threads share tree 0. */
static void add_thread(struct dump *dump, const struct classic_thread *from)
{
    char *name = format_text("%.*s", (int)sizeof from->name, from->name);

    profile_add_thread(
        dump->profile,
        &(struct thread){.name = name,
                         .tid = from->id <= INT32_MAX ? (int32_t)from->id : 0,
                         .state = from->state == CLASSIC_THREAD_ENDED       ? KPRF_THREAD_ENDED
                                  : from->state == CLASSIC_THREAD_SUSPENDED ? KPRF_THREAD_SUSPENDED
                                                                            : KPRF_THREAD_RUNNING,
                         .thread_count = 1,
                         .calls = from->calls,
                         .total_ns = from->profiled_ticks,
                         .raw_total_ns = from->profiled_ticks,
                         .overhead_ns = from->overhead_ticks,
                         .sleep_ns = from->sleep_ticks,
                         .running_ns = NOT_MEASURED,
                         .blocked_ns = NOT_MEASURED,
                         .preempted_ns = NOT_MEASURED,
                         .max_depth = NOT_MEASURED,
                         .max_stack_bytes = from->max_stack_bytes,
                         .overflows = from->overflows,
                         .unwinds = from->unwinds,
                         .stack_switches = NOT_MEASURED});
    free(name);
    dump->profile->losses.calls = plus(dump->profile->losses.calls, from->overflows);
    if (from->rejected_switches)
        profile_warn(dump->profile, "kProfiler2 rejected stack switches, so it missed some calls.");
}

static void add_process(struct dump *dump)
{
    const struct classic_header *header = &dump->header;
    char *command = header->command_offset && header->command_length
                        ? format_text("%.*s", (int)least(header->command_length, INT_MAX),
                                      (const char *)dump->image->bytes + header->command_offset)
                        : NULL;
    struct classic_thread thread = {0};

    profile_add_process(dump->profile, &(struct process){.input = dump->image->path,
                                                         .command = command,
                                                         .rank = -1,
                                                         .state = PROCESS_FINISHED,
                                                         .mode = KPRF_MODE_EXACT});
    free(command);
    for (uint32_t i = 0; i < header->threads.count; i++) {
        memcpy(&thread, item(dump, &header->threads, i), sizeof thread);
        add_thread(dump, &thread);
    }
    if (!header->threads.count)
        add_thread(dump, &thread);
}

bool load_classic(struct profile *profile, const struct image *image, const struct options *options,
                  struct problem *problem)
{
    struct dump dump = {.profile = profile, .image = image, .options = options};
    bool sound = read_header(&dump, problem) && add_segments(&dump, problem);

    profile->time_basis = TIME_TICKS;
    if (sound)
        add_process(&dump);
    for (uint32_t i = 0; sound && i < dump.header.functions.count; i++)
        sound = add_function(&dump, i, problem);
    free(dump.mappings);
    free(dump.first_segments);
    lookup_clear(&dump.mapping_by_offset);
    return sound;
}
