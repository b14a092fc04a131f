/* A merged file: a frozen copy of the model's fields that are not derived. Each record kind has
 * one section, whose records are its fields in order, naturally aligned. See
 * docs/format-merged.md. */
#ifndef READER_LOAD_MERGED_H
#define READER_LOAD_MERGED_H

#include <zlib.h>

#include "base/numbers.h"
#include "model/kind.h"

enum {
    MERGED_SUMMARY = KPRF_SECTION_FIRST_MERGED,
    MERGED_TEXTS = 273, /* 8-byte records; a text starts at one and ends with NUL */
    /* A file has every section before this, even if it is empty. */
    MERGED_FIRST_OPTIONAL = 274,
    MERGED_SLOTS = 128, /* sections, from the summary on */
};

/* In the summary's flags: LATER fields are filled, and timings replace the functions' spreads. */
#define MERGED_EXTENDED (1U << 2)

/* A metric is one of the plain ones, or this plus the index of an event. */
#define MERGED_FIRST_EVENT 256

/* Only one field may name a longer text, so that a small file cannot ask for much work. */
#define MERGED_LONGEST_SHARED_TEXT 1024

#define MERGED_WORD sizeof(uint64_t)

/* A text is its place among all texts, from 0. */
static inline size_t merged_size(const struct field *field)
{
    return field->type == FIELD_TEXT ? sizeof(uint32_t) : greatest(field->size, sizeof(uint16_t));
}

/* Where a field lies in its record, if the one before ends at `end`. */
static inline size_t merged_offset(const struct field *field, size_t end)
{
    size_t alignment = least(merged_size(field), MERGED_WORD);

    return (end + alignment - 1) & ~(alignment - 1);
}

/* What a section's `owner` holds. */
static inline uint32_t merged_checksum(const void *records, uint64_t size)
{
    return size ? (uint32_t)crc32_z(0, records, size) : 0;
}

#endif
