#include "formats/merged.h"

#include <stdlib.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "load/merged.h"

struct section {
    unsigned char *records;
    uint32_t record_size, count;
};

struct writer {
    struct section sections[MERGED_SLOTS];
    struct lookup texts;
    uint32_t text_count;
};

static void append(struct writer *writer, uint32_t number, const void *record, size_t size)
{
    struct section *section = &writer->sections[number - MERGED_SUMMARY];

    section->record_size = (uint32_t)size;
    section->records = make_room(section->records, section->count, size);
    memcpy(section->records + (size_t)section->count++ * size, record, size);
}

static uint32_t put_text(struct writer *writer, const char *text)
{
    if (!text)
        return NO_ID;
    size_t length = strlen(text);
    uint32_t id = length > MERGED_LONGEST_SHARED_TEXT
                      ? writer->text_count
                      : lookup_add(&writer->texts, text, length + 1, writer->text_count);
    if (id < writer->text_count)
        return id;
    for (size_t at = 0; at <= length; at += MERGED_WORD) {
        char word[MERGED_WORD] = {0};
        memcpy(word, text + at, strnlen(text + at, sizeof word));
        append(writer, MERGED_TEXTS, word, sizeof word);
    }
    return writer->text_count++;
}

static void put_record(struct writer *writer, const struct kind *kind, const void *record)
{
    union any_record stored = {.bytes = {0}};
    size_t end = 0;

    for (const struct field *field = kind->fields; is_field(field); field++) {
        size_t offset = merged_offset(field, end);
        uint32_t *word = member_at(&stored, offset);
        end = offset + merged_size(field);
        if (field->type == FIELD_TEXT)
            *word = put_text(writer, AT(const char *, record, field->offset));
        else
            memcpy(stored.bytes + offset, member_at(record, field->offset), field->size);
        if (field->type == FIELD_METRIC && *word >= METRIC_FIRST_EVENT)
            *word += MERGED_FIRST_EVENT - METRIC_FIRST_EVENT;
        for (uint32_t i = 0; field->owns && i < *word; i++)
            put_record(writer, field->owns, owned_item(record, field, i));
    }
    append(writer, kind->merged_section, &stored, (end + MERGED_WORD - 1) & ~(MERGED_WORD - 1));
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
    for (uint32_t i = 0; i < MERGED_SLOTS; i++)
        if (is_written(sections, i))
            header.used += sizeof row + size_of(&sections[i]);
    fwrite(&header, sizeof header, 1, out);
    for (uint32_t i = 0; i < MERGED_SLOTS; i++) {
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

void merged_write(struct profile *profile, FILE *out)
{
    struct writer writer = {0};
    union any_record record;

    for (uint32_t i = 0; i < profile->process_count; i++)
        if (profile->processes[i].state == PROCESS_RUNNING)
            profile->processes[i].state = PROCESS_SNAPSHOT;
    for (enum kind_id kind = 0; kind < KINDS; kind++)
        for (uint32_t id = 0, count = kind_count(profile, kind); id < count; id++)
            if (kind_get(profile, kind, id, &record))
                put_record(&writer, record_kinds[kind], &record);
    write_sections(writer.sections, out);
    for (size_t i = 0; i < MERGED_SLOTS; i++)
        free(writer.sections[i].records);
    lookup_clear(&writer.texts);
}
