#include "load/recording/records.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/kind.h"

#define LONGEST_STRING (1 << 18)

static void find_least_sizes(uint32_t sizes[KNOWN_KINDS])
{
    for (enum kind_id id = 0; id < KINDS; id++)
        for (const struct section_kind *kind = record_kinds[id]->sections; kind && kind->number;
             kind++)
            sizes[kind->number] = kind->least_size;
}

const struct kprf_section *section_starting(const struct image *image, size_t start)
{
    const struct kprf_section *row = (const struct kprf_section *)(image->bytes + start);

    if (image->size - start < sizeof *row || !row->kind ||
        (row->offset | row->end | row->record_size) % 8)
        return NULL;
    if (row->offset < start + sizeof *row || row->offset > row->end || row->end > image->size)
        return NULL;
    return (uint64_t)row->count * row->record_size <= row->end - row->offset ? row : NULL;
}

static void add_section(struct records *records, const struct kprf_section *section)
{
    struct record_set *set = &records->sets[section->kind];

    APPEND(set->sections, set->section_count, (struct section){section, set->count});
    set->count += section->count;
}

bool records_index(struct records *records, const struct image *image, struct problem *problem)
{
    size_t start = ((const struct kprf_header *)image->bytes)->header_size;
    uint32_t least_sizes[KNOWN_KINDS] = {0};

    records->image = image;
    find_least_sizes(least_sizes);
    while (start < image->size) {
        const struct kprf_section *section = section_starting(image, start);
        uint32_t least_size =
            section && section->kind < KNOWN_KINDS ? least_sizes[section->kind] : 0;
        if (!section || section->record_size < least_size)
            return FAIL(problem, "corrupt: the section at byte %zu is impossible", start);
        if (least_size && section->count)
            add_section(records, section);
        start = section->end;
    }
    return true;
}

void records_free(struct records *records)
{
    for (size_t kind = 0; kind < KNOWN_KINDS; kind++)
        free(records->sets[kind].sections);
}

struct cursor records_of(const struct records *records, uint32_t kind)
{
    return (struct cursor){.records = records, .set = &records->sets[kind]};
}

static void point_at(struct cursor *cursor, const struct records *records,
                     const struct section *section, uint32_t position)
{
    cursor->section = section->header;
    cursor->index = section->first_index + position;
    cursor->record = records->image->bytes + section->header->offset +
                     (size_t)position * section->header->record_size;
}

bool cursor_next(struct cursor *cursor)
{
    if (cursor->section_index == cursor->set->section_count)
        return false;
    point_at(cursor, cursor->records, &cursor->set->sections[cursor->section_index],
             cursor->position);
    if (++cursor->position == cursor->section->count) {
        cursor->section_index++;
        cursor->position = 0;
    }
    return true;
}

void *cursor_copy(const struct cursor *cursor, void *copy, size_t size)
{
    copy_padded(copy, size, cursor->record, cursor->section->record_size);
    return copy;
}

static bool holds(const struct kprf_section *section, uint64_t offset)
{
    return offset - section->offset < (uint64_t)section->count * section->record_size;
}

static const struct section *section_at(struct record_set *set, uint64_t offset)
{
    uint32_t low = 0, high = set->section_count;

    if (high && holds(set->sections[set->last_found].header, offset))
        return &set->sections[set->last_found];
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (set->sections[middle].header->offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low || !holds(set->sections[low - 1].header, offset))
        return NULL;
    set->last_found = low - 1;
    return &set->sections[low - 1];
}

bool records_find(struct records *records, uint32_t kind, kprf_ref ref, struct cursor *found)
{
    uint64_t offset = (uint64_t)ref * KPRF_REF_UNIT;

    if (!ref)
        return false;
    const struct section *section = section_at(&records->sets[kind], offset);
    if (!section || (offset - section->header->offset) % section->header->record_size) {
        records->dangling++;
        return false;
    }
    point_at(found, records, section,
             (uint32_t)((offset - section->header->offset) / section->header->record_size));
    return true;
}

uint32_t records_index_of(struct records *records, uint32_t kind, kprf_ref ref)
{
    struct cursor found;

    return records_find(records, kind, ref, &found) ? found.index : NO_ID;
}

const char *records_bytes(struct records *records, kprf_ref ref, size_t *size)
{
    struct cursor found;

    if (!records_find(records, KPRF_SECTION_STRINGS, ref, &found))
        return NULL;
    *size = found.section->offset + (size_t)found.section->count * found.section->record_size -
            (size_t)ref * KPRF_REF_UNIT;
    return found.record;
}

static const char *string_within(struct records *records, kprf_ref ref, size_t limit)
{
    size_t size = 0;
    const char *bytes = records_bytes(records, ref, &size);

    if (!bytes || memchr(bytes, '\0', least(size, limit)))
        return bytes;
    records->dangling++;
    return NULL;
}

const char *records_string(struct records *records, kprf_ref ref)
{
    return string_within(records, ref, LONGEST_STRING);
}

const char *records_short_string(struct records *records, kprf_ref ref)
{
    return string_within(records, ref, PATH_MAX);
}
