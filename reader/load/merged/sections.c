#include "load/merged/sections.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define WORD sizeof(uint64_t)
#define REQUIRED_KINDS (MERGED_FIRST_OPTIONAL - MERGED_SUMMARY)
#define SHAPE(kind, name, type) [(kind)-MERGED_SUMMARY] = {name, sizeof(type)}
/* For a record that has grown since the first release, from `field` on. */
#define GROWN(kind, name, type, field) [(kind)-MERGED_SUMMARY] = {name, offsetof(type, field)}

static const struct {
    const char *name;
    size_t record_size;
} shapes[REQUIRED_KINDS] = {
    SHAPE(MERGED_SUMMARY, "summary", struct merged_summary),
    SHAPE(MERGED_WARNINGS, "warnings", struct merged_warning),
    SHAPE(MERGED_MODULES, "modules", struct merged_module),
    SHAPE(MERGED_SEGMENTS, "segments", struct merged_segment),
    GROWN(MERGED_PROCESSES, "processes", struct merged_process, traits),
    SHAPE(MERGED_STATISTICS, "statistics", struct merged_statistic),
    SHAPE(MERGED_EVENTS, "events", struct merged_event),
    SHAPE(MERGED_ALLOC_KINDS, "allocation kinds", struct merged_alloc_kind),
    GROWN(MERGED_FUNCTIONS, "functions", struct merged_function, twins),
    SHAPE(MERGED_BINS, "bins", struct merged_bin),
    GROWN(MERGED_THREADS, "threads", struct merged_thread, running_ns),
    SHAPE(MERGED_FRAMES, "frames", struct merged_frame),
    SHAPE(MERGED_CONTEXTS, "contexts", struct merged_context),
    SHAPE(MERGED_EVENT_VALUES, "event values", struct merged_event_value),
    SHAPE(MERGED_LOOSE_VALUES, "loose values", struct merged_loose_value),
    SHAPE(MERGED_HOT_LINES, "hot lines", struct merged_hot_line),
    SHAPE(MERGED_ALLOC_SITES, "allocation sites", struct merged_alloc_site),
    SHAPE(MERGED_TEXTS, "texts", uint64_t),
};

struct merged_text_entry {
    const char *text;
    bool is_long, taken;
};

static bool row_fits(const struct kprf_section *row, uint64_t start, uint64_t file_size)
{
    return row->offset >= start + sizeof *row && row->offset <= row->end && row->end <= file_size &&
           (row->offset | row->end | row->record_size) % WORD == 0 &&
           (uint64_t)row->count * row->record_size <= row->end - row->offset;
}

static bool add_section(struct merged_file *file, const struct image *image,
                        const struct kprf_section *row, struct problem *problem)
{
    if (row->kind < MERGED_SUMMARY || row->kind >= MERGED_KINDS_END)
        return true;
    uint32_t slot = row->kind - MERGED_SUMMARY;
    const unsigned char *records = image->bytes + row->offset;
    const char *name = slot < REQUIRED_KINDS ? shapes[slot].name : "further records";
    if (file->sections[slot].name)
        return FAIL(problem, "damaged: it has two sections of %s", name);
    if (row->count && row->record_size < (slot < REQUIRED_KINDS ? shapes[slot].record_size : WORD))
        return FAIL(problem, "damaged: the records of its %s are too short", name);
    file->sections[slot] = (struct merged_section){
        name, records, row->record_size, row->count,
        row->owner == merged_checksum(records, (uint64_t)row->count * row->record_size)};
    return true;
}

static bool find_sections(struct merged_file *file, const struct image *image,
                          struct problem *problem)
{
    uint64_t start = ((const struct kprf_header *)image->bytes)->header_size;

    while (start < image->size) {
        const struct kprf_section *row = (const void *)(image->bytes + start);
        if (start % WORD || image->size - start < sizeof *row || !row_fits(row, start, image->size))
            return FAIL(problem,
                        "damaged or cut short: the section at byte %" PRIu64 " does not fit",
                        start);
        if (!add_section(file, image, row, problem))
            return false;
        start = row->end;
    }
    for (size_t slot = 0; slot < REQUIRED_KINDS; slot++)
        if (!file->sections[slot].name)
            return FAIL(problem, "damaged or cut short: it has no section of %s",
                        shapes[slot].name);
    return true;
}

static bool find_texts(struct merged_file *file, struct problem *problem)
{
    const struct merged_section *section = merged_section(file, MERGED_TEXTS);
    size_t size = (size_t)section->count * section->record_size;

    for (size_t at = 0; at < size;) {
        const char *text = (const char *)section->records + at;
        size_t length = strnlen(text, size - at);
        if (length == size - at)
            return FAIL(problem, "damaged: its last text has no end");
        APPEND(file->texts, file->text_count,
               (struct merged_text_entry){text, length > MERGED_LONGEST_SHARED_TEXT, false});
        at += (length / WORD + 1) * WORD;
    }
    return true;
}

bool merged_open(struct merged_file *file, const struct image *image, struct problem *problem)
{
    *file = (struct merged_file){0};
    return find_sections(file, image, problem) && find_texts(file, problem);
}

void merged_close(struct merged_file *file)
{
    free(file->texts);
}

const void *merged_record(const struct merged_file *file, uint32_t kind, uint64_t index)
{
    const struct merged_section *section = merged_section(file, kind);

    return index < section->count ? section->records + index * section->record_size : NULL;
}

void merged_copy(const struct merged_file *file, uint32_t kind, const void *record, void *copy,
                 size_t size)
{
    copy_padded(copy, size, record, merged_section(file, kind)->record_size);
}

bool merged_take_text(struct merged_file *file, merged_text id, const char **text)
{
    *text = NULL;
    if (id >= file->text_count)
        return id == NO_ID;
    struct merged_text_entry *entry = &file->texts[id];
    if (entry->is_long && entry->taken)
        return false;
    entry->taken = true;
    *text = entry->text;
    return true;
}
