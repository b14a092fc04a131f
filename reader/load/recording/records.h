/* Checked access to the records of a recording. */
#ifndef READER_LOAD_RECORDING_RECORDS_H
#define READER_LOAD_RECORDING_RECORDS_H

#include "load/load.h"

#define KNOWN_KINDS (KPRF_SECTION_STATS + 1)

struct section {
    const struct kprf_section *header;
    uint32_t first_index; /* records of one kind are numbered through all its sections */
};

struct record_set {
    struct section *sections;
    uint32_t section_count;
    uint32_t count;
    uint32_t last_found; /* a section; neighbours mostly refer to neighbours */
};

struct records {
    const struct image *image;
    struct record_set sets[KNOWN_KINDS];
    uint64_t dangling; /* references that led to no record */
};

bool records_index(struct records *records, const struct image *image, struct problem *problem);
void records_free(struct records *records);

/* for (struct cursor at = records_of(records, KIND); cursor_next(&at);) */
struct cursor {
    const void *record;
    uint32_t index;
    const struct kprf_section *section;
    const struct records *records;
    const struct record_set *set;
    uint32_t section_index, position;
};

struct cursor records_of(const struct records *records, enum kprf_section_kind kind);
bool cursor_next(struct cursor *cursor);

/* Sets the cursor's `record`, `index` and `section`. False for a reference of 0, and for one
 * that dangles, which is counted. */
bool records_find(struct records *records, enum kprf_section_kind kind, kprf_ref ref,
                  struct cursor *found);

/* Likewise, but gives only the index, or NO_ID. */
uint32_t records_index_of(struct records *records, enum kprf_section_kind kind, kprf_ref ref);

/* Returns the bytes at a reference and how many follow in their section, or NULL. */
const char *records_bytes(struct records *records, kprf_ref ref, size_t *size);

/* NULL unless the string ends in its section. */
const char *records_string(struct records *records, kprf_ref ref);

/* Likewise, for a path or a name that reports repeat: NULL unless it is below PATH_MAX. */
const char *records_short_string(struct records *records, kprf_ref ref);

#endif
