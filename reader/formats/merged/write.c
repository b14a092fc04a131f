#include "formats/merged/write.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "formats/merged/writer.h"

/* Stored as the model numbers them, so a change there needs a translation here. */
_Static_assert(METRIC_CALLS == 0 && METRIC_TIME == 1 && METRIC_RAW_TIME == 2 && METRIC_CPU == 3,
               "metrics");
_Static_assert(TIME_CPU == 1 && TIME_TICKS == 2, "time bases");
_Static_assert(PROCESS_FINISHED == 0 && PROCESS_KILLED == 2 && PROCESS_SNAPSHOT == 3, "states");
_Static_assert(RANGE_KINDS == MERGED_RANGES && RANGE_SELF == 1 && RANGE_TOTAL == 2 &&
                   RANGE_RAW_SELF == 3,
               "ranges");
_Static_assert(CONTEXT_ESTIMATED == 1 && CONTEXT_CUT == 2 && FUNCTION_UNINSTRUMENTED == 1 &&
                   FUNCTION_REGION == 2 && CONTEXT_CALLS_ESTIMATED == 4 && FUNCTION_COUNTED == 8 &&
                   FUNCTION_WAIT == 16 && FUNCTION_IMPORTED == 32 && FUNCTION_PINNED == 64 &&
                   FUNCTION_SPREAD_UNKNOWN == 128,
               "flags");

void put_record(struct writer *writer, uint32_t kind, const void *record, uint32_t size)
{
    struct section *section = &writer->sections[kind - MERGED_SUMMARY];

    section->record_size = size;
    section->records = make_room(section->records, section->count, size);
    memcpy(section->records + (size_t)section->count++ * size, record, size);
}

merged_text put_text(struct writer *writer, const char *text)
{
    if (!text)
        return NO_ID;
    size_t length = strlen(text);
    merged_text id = length > MERGED_LONGEST_SHARED_TEXT
                         ? writer->text_count
                         : lookup_add(&writer->texts, text, length + 1, writer->text_count);
    if (id < writer->text_count)
        return id;
    for (size_t at = 0; at <= length; at += sizeof(uint64_t)) {
        char word[sizeof(uint64_t)] = {0};
        memcpy(word, text + at, strnlen(text + at, sizeof word));
        put_record(writer, MERGED_TEXTS, word, sizeof word);
    }
    return writer->text_count++;
}

static void put_summary(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    uint32_t recorded = 0;

    for (unsigned metric = 0; metric < MERGED_PLAIN_METRICS; metric++)
        recorded |= (uint32_t)profile->metrics[metric].recorded << metric;
    PUT(MERGED_SUMMARY, merged_summary, .time_basis = profile->time_basis, .recorded = recorded,
        .flags = MERGED_EXTENDED | (profile->has_ranges ? MERGED_HAS_RANGES : 0U) |
                 (profile->partial ? MERGED_PARTIAL : 0U),
        .lost_calls = profile->losses.calls, .lost_contexts = profile->losses.contexts,
        .lost_samples = profile->losses.samples, .lost_allocations = profile->losses.allocations);
    for (uint32_t i = 0; i < profile->warning_count; i++)
        PUT(MERGED_WARNINGS, merged_warning, .text = put_text(writer, profile->warnings[i]));
}

static void put_modules(struct writer *writer)
{
    const struct profile *profile = writer->profile;

    for (uint32_t i = 0; i < profile->module_count; i++) {
        const struct module *from = &profile->modules[i];
        PUT(MERGED_MODULES, merged_module, MODULE_FIELDS, .path = put_text(writer, from->path),
            .build_id = put_text(writer, from->build_id));
    }
    for (uint32_t i = 0; i < profile->segment_count; i++) {
        const struct segment *from = &profile->segments[i];
        PUT(MERGED_SEGMENTS, merged_segment, SEGMENT_FIELDS);
    }
}

static void put_processes(struct writer *writer)
{
    const struct profile *profile = writer->profile;

    for (uint32_t i = 0; i < profile->process_count; i++) {
        const struct process *from = &profile->processes[i];
        struct merged_process process = {PROCESS_FIELDS, .input = put_text(writer, from->input),
                                         .command = put_text(writer, from->command),
                                         .host = put_text(writer, from->host)};
        if (process.state == PROCESS_RUNNING)
            process.state = PROCESS_SNAPSHOT;
        put_record(writer, MERGED_PROCESSES, &process, sizeof process);
    }
    for (uint32_t i = 0; i < profile->statistic_count; i++) {
        const struct statistic *from = &profile->statistics[i];
        PUT(MERGED_STATISTICS, merged_statistic, STATISTIC_FIELDS,
            .name = put_text(writer, from->name));
    }
}

static struct merged_range range_record(const struct range *from)
{
    return (struct merged_range){RANGE_FIELDS};
}

static void put_function(struct writer *writer, const struct function *from)
{
    const struct spread *spread = &from->spread;
    struct merged_function function = {
        FUNCTION_FIELDS,
        .symbol = put_text(writer, from->symbol),
        .file = put_text(writer, from->file),
        .twins = put_text(writer, from->twins),
        .bin_count = spread->bin_count,
        .measured = spread->measured,
        .incomplete = spread->incomplete,
        .min = spread->min,
        .max = spread->max,
        .self_min = spread->self_min,
        .self_max = spread->self_max,
    };

    for (size_t kind = 0; kind < MERGED_RANGES; kind++)
        function.ranges[kind] = range_record(&from->ranges[kind]);
    put_record(writer, MERGED_FUNCTIONS, &function, sizeof function);
    for (uint32_t i = 0; i < spread->bin_count; i++)
        PUT(MERGED_BINS, merged_bin, spread->bins[i].ns, spread->bins[i].calls);
}

static void put_timing(struct writer *writer, const struct timing *timing)
{
    const struct spread *from = &timing->spread;

    PUT(MERGED_TIMINGS, merged_timing, SPREAD_FIELDS, SAME(bin_count), .tree = timing->tree,
        .function = timing->function, .calls = timing->calls);
    for (uint32_t i = 0; i < from->bin_count; i++)
        PUT(MERGED_TIMING_BINS, merged_bin, from->bins[i].ns, from->bins[i].calls);
}

static void put_thread(struct writer *writer, const struct thread *from)
{
    PUT(MERGED_THREADS, merged_thread, THREAD_FIELDS, .name = put_text(writer, from->name));
    for (uint32_t depth = 0; depth < from->stack_depth; depth++)
        PUT(MERGED_FRAMES, merged_frame, .function = from->stack[depth]);
}

static void put_context(struct writer *writer, uint32_t id)
{
    const struct context *from = &writer->profile->contexts[id];
    struct merged_context context = {SAME(parent), SAME(function), SAME(tree), SAME(flags)};

    for (unsigned metric = 0; metric < MERGED_PLAIN_METRICS; metric++)
        context.self[metric] = context_self(writer->profile, metric, id);
    put_record(writer, MERGED_CONTEXTS, &context, sizeof context);
}

static void put_event(struct writer *writer, uint32_t event)
{
    const struct profile *profile = writer->profile;
    const struct event *from = &profile->events[event];

    PUT(MERGED_EVENTS, merged_event, EVENT_FIELDS, .name = put_text(writer, from->name),
        .reason = put_text(writer, from->reason));
    for (uint32_t id = 0; id < profile->context_count; id++) {
        uint64_t self = context_self(profile, METRIC_FIRST_EVENT + event, id);
        if (self)
            PUT(MERGED_EVENT_VALUES, merged_event_value, id, event, self);
    }
}

static void put_sparse_values(struct writer *writer)
{
    const struct profile *profile = writer->profile;

    for (uint32_t i = 0; i < profile->loose_value_count; i++) {
        const struct loose_value *from = &profile->loose_values[i];
        PUT(MERGED_LOOSE_VALUES, merged_loose_value, LOOSE_VALUE_FIELDS,
            .metric = from->metric < METRIC_FIRST_EVENT
                          ? from->metric
                          : from->metric - METRIC_FIRST_EVENT + MERGED_FIRST_EVENT);
    }
    for (uint32_t i = 0; i < profile->hot_line_count; i++) {
        const struct hot_line *from = &profile->hot_lines[i];
        PUT(MERGED_HOT_LINES, merged_hot_line, HOT_LINE_FIELDS,
            .file = put_text(writer, from->file));
    }
}

static void put_allocations(struct writer *writer)
{
    const struct profile *profile = writer->profile;

    for (uint32_t i = 0; i < profile->alloc_kind_count; i++) {
        const struct alloc_kind *from = &profile->alloc_kinds[i];
        PUT(MERGED_ALLOC_KINDS, merged_alloc_kind, ALLOC_KIND_FIELDS,
            .name = put_text(writer, from->name));
    }
    for (uint32_t i = 0; i < profile->alloc_site_count; i++) {
        const struct alloc_site *from = &profile->alloc_sites[i];
        PUT(MERGED_ALLOC_SITES, merged_alloc_site, ALLOC_SITE_FIELDS);
    }
}

static uint64_t size_of(const struct section *section)
{
    return (uint64_t)section->count * section->record_size;
}

static bool is_written(const struct section *sections, uint32_t slot)
{
    return sections[slot].count || MERGED_SUMMARY + slot < MERGED_FIRST_OPTIONAL;
}

static void write_sections(const struct section *sections, FILE *out)
{
    struct kprf_header header = {.version = KPRF_FORMAT_VERSION,
                                 .header_size = sizeof header,
                                 .used = sizeof header,
                                 .content = KPRF_CONTENT_MERGED};
    struct kprf_section row = {.end = sizeof header};

    memcpy(header.magic, KPRF_MAGIC, KPRF_MAGIC_SIZE);
    for (uint32_t i = 0; i < MERGED_KINDS; i++)
        if (is_written(sections, i))
            header.used += sizeof row + size_of(&sections[i]);
    fwrite(&header, sizeof header, 1, out);
    for (uint32_t i = 0; i < MERGED_KINDS; i++) {
        const struct section *section = &sections[i];
        if (!is_written(sections, i))
            continue;
        uint64_t offset = row.end + sizeof row, size = size_of(section);
        row = (struct kprf_section){.kind = MERGED_SUMMARY + i,
                                    .record_size = size ? section->record_size : sizeof(uint64_t),
                                    .count = section->count,
                                    .owner = merged_checksum(section->records, size),
                                    .offset = offset,
                                    .end = offset + size};
        fwrite(&row, sizeof row, 1, out);
        if (size)
            fwrite(section->records, size, 1, out);
    }
}

void merged_write(const struct profile *profile, FILE *out)
{
    struct writer writer = {.profile = profile};

    put_summary(&writer);
    put_modules(&writer);
    put_processes(&writer);
    for (uint32_t id = 0; id < profile->function_count; id++)
        put_function(&writer, &profile->functions[id]);
    for (uint32_t id = 0; id < profile->thread_count; id++)
        put_thread(&writer, &profile->threads[id]);
    for (uint32_t id = 0; id < profile->context_count; id++)
        put_context(&writer, id);
    for (uint32_t id = 0; id < profile->event_count; id++)
        put_event(&writer, id);
    put_sparse_values(&writer);
    put_allocations(&writer);
    for (uint32_t i = 0; i < profile->timing_count; i++)
        put_timing(&writer, &profile->timings[i]);
    put_waits(&writer);
    put_timeline(&writer);
    write_sections(writer.sections, out);
    for (size_t i = 0; i < MERGED_KINDS; i++)
        free(writer.sections[i].records);
    lookup_clear(&writer.texts);
}
