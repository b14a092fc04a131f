/* A profile's life, and adding records of any kind to it. */
#include <stdarg.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/indexes.h"

#define LONGEST_KEY 128

struct profile *profile_new(void)
{
    struct profile *profile = allocate(1, sizeof *profile);

    profile->time = METRIC_TIME;
    profile->indexes = allocate(1, sizeof *profile->indexes);
    return profile;
}

void profile_drop_indexes(struct profile *profile)
{
    struct profile_indexes *indexes = profile->indexes;

    for (enum kind_id kind = 0; kind <= KIND_tree; kind++)
        lookup_clear(&indexes->by_key[kind]);
    while (indexes->overflow_count)
        lookup_clear(&indexes->overflows[--indexes->overflow_count]);
    free(indexes->overflows);
    indexes->overflows = NULL;
    free(indexes->links);
    indexes->links = NULL;
}

void *record_in(const struct profile *profile, const struct kind *kind, uint32_t id)
{
    return member_at(AT(void *, profile, kind->items), (size_t)id * kind->size);
}

void *profile_take_records(struct profile *profile, enum kind_id id)
{
    const struct kind *kind = record_kinds[id];
    void *records = AT(void *, profile, kind->items);

    AT(void *, profile, kind->items) = NULL;
    AT(uint32_t, profile, kind->count) = 0;
    lookup_clear(&profile->indexes->by_key[id]);
    return records;
}

uint32_t kind_count(const struct profile *profile, enum kind_id id)
{
    if (id == KIND_tree)
        return profile->tree_count;
    const struct kind *kind = record_kinds[id];
    if (kind->count_records)
        return kind->count_records(profile);
    return kind->items ? AT(uint32_t, profile, kind->count) : 0;
}

bool kind_get(const struct profile *profile, enum kind_id kind_id, uint32_t id, void *record)
{
    const struct kind *kind = record_kinds[kind_id];

    if (kind->get)
        return kind->get(profile, id, record);
    memcpy(record, record_in(profile, kind, id), kind->size);
    return true;
}

void record_free(const struct kind *kind, void *record)
{
    for (const struct field *field = kind->fields; is_field(field); field++)
        if (field->type == FIELD_OWNED)
            free(AT(void *, record, field->items));
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    for (enum kind_id id = 0; id < KINDS; id++) {
        const struct kind *kind = record_kinds[id];
        if (kind->free)
            kind->free(profile);
        if (!kind->items)
            continue;
        for (uint32_t i = kind_count(profile, id); i--;)
            record_free(kind, record_in(profile, kind, i));
        free(AT(void *, profile, kind->items));
    }
    profile_free(profile->pooled);
    profile_drop_indexes(profile);
    lookup_clear(&profile->indexes->texts);
    free(profile->indexes);
    free(profile);
}

const char *profile_text(struct profile *profile, const char *text)
{
    return text ? lookup_intern(&profile->indexes->texts, text) : NULL;
}

static const char *text_of(struct profile *profile, const void *record, const struct field *field)
{
    const char *text = AT(const char *, record, field->offset);

    return profile_text(profile, text || field->traits & OPTIONAL ? text : "");
}

static void append(struct profile *profile, const struct kind *kind, const void *record)
{
    uint32_t id = AT(uint32_t, profile, kind->count)++;

    AT(void *, profile, kind->items) = make_room(AT(void *, profile, kind->items), id, kind->size);
    void *copy = memcpy(record_in(profile, kind, id), record, kind->size);
    for (const struct field *field = kind->fields; is_field(field); field++)
        if (field->type == FIELD_TEXT)
            AT(const char *, copy, field->offset) = text_of(profile, record, field);
        else if (field->type == FIELD_OWNED)
            AT(void *, copy, field->items) = copy_array(
                AT(void *, record, field->items), field_value(record, field), field->owns->size);
        else if (field->traits & (SUM | GREATEST) && field->size == sizeof(uint64_t))
            AT(uint64_t, copy, field->offset) = least(field_value(record, field), NUMBER_MAX);
}

static uint64_t combined(uint32_t traits, uint64_t old, uint64_t new)
{
    if (traits & SUM)
        return plus(old, new);
    if (traits & SIGNED_SUM)
        return (uint64_t)plus_signed((int64_t)old, (int64_t) new);
    if (traits & GREATEST)
        return greatest(old, least(new, NUMBER_MAX));
    if (traits & ANY_BITS)
        return old | new;
    return traits & FIRST_KNOWN && !old ? new : old;
}

static void combine(struct profile *profile, const struct kind *kind, void *sum, const void *record)
{
    for (const struct field *field = kind->fields; is_field(field); field++) {
        if (field->type == FIELD_TEXT && !AT(const char *, sum, field->offset))
            AT(const char *, sum, field->offset) = text_of(profile, record, field);
        if (field->type != FIELD_NUMBER || field->size > sizeof(uint64_t))
            continue;
        uint64_t value =
            combined(field->traits, field_value(sum, field), field_value(record, field));
        memcpy(member_at(sum, field->offset), &value, field->size);
    }
}

uint32_t profile_store_as(struct profile *profile, enum kind_id kind_id, const void *record,
                          const void *key, size_t key_size)
{
    const struct kind *kind = record_kinds[kind_id];
    uint32_t count = kind_count(profile, kind_id);
    uint32_t id =
        key_size ? lookup_add(&profile->indexes->by_key[kind_id], key, key_size, count) : count;

    if (id == count)
        append(profile, kind, record);
    else
        combine(profile, kind, record_in(profile, kind, id), record);
    return id;
}

uint32_t profile_store(struct profile *profile, enum kind_id kind, const void *record)
{
    unsigned char key[LONGEST_KEY];
    size_t size = 0;

    for (const struct field *field = record_kinds[kind]->fields; is_field(field); field++) {
        if (!(field->traits & KEY))
            continue;
        /* Equal texts share an address, so that a key is a few words. */
        uint64_t value = field->type == FIELD_TEXT ? (uintptr_t)text_of(profile, record, field)
                                                   : field_value(record, field);
        memcpy(key + size, &value, sizeof value);
        size += field->size;
    }
    return profile_store_as(profile, kind, record, key, size);
}

uint32_t profile_put(struct profile *profile, enum kind_id kind, const void *record)
{
    return record_kinds[kind]->add ? record_kinds[kind]->add(profile, record)
                                   : profile_store(profile, kind, record);
}

void profile_warn(struct profile *profile, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    profile_put(profile, KIND_warning, &text);
    free(text);
}
