/* Checked access to the records of a recording. */
#ifndef READER_LOAD_RECORDING_RECORDS_H
#define READER_LOAD_RECORDING_RECORDS_H

#include "load/load.h"

/* Sections of higher kinds are skipped. */
#define KNOWN_KINDS 128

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

/* The section whose row lies at that offset; NULL unless all of it fits into the file. */
const struct kprf_section *section_starting(const struct image *image, size_t start);

/* Finds the sections that some record kind lists. */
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

struct cursor records_of(const struct records *records, uint32_t kind);
bool cursor_next(struct cursor *cursor);

/* A record may be shorter than its struct, which has grown since the file was written. Fields that
 * were added after the first release must be read from this copy, where they are then zero:
 *     struct kprf_thread thread = RECORD_AT(&at, struct kprf_thread); */
#define RECORD_AT(cursor, type) (*(type *)cursor_copy(cursor, &(type){0}, sizeof(type)))
void *cursor_copy(const struct cursor *cursor, void *copy, size_t size);

/* Sets the cursor's `record`, `index` and `section`. False for a reference of 0, and for one
 * that dangles, which is counted. */
bool records_find(struct records *records, uint32_t kind, kprf_ref ref, struct cursor *found);

/* Likewise, but gives only the index, or NO_ID. */
uint32_t records_index_of(struct records *records, uint32_t kind, kprf_ref ref);

/* Returns the bytes at a reference and how many follow in their section, or NULL. */
const char *records_bytes(struct records *records, kprf_ref ref, size_t *size);

/* NULL unless the string ends in its section. */
const char *records_string(struct records *records, kprf_ref ref);

/* Likewise, for a path or a name that reports repeat: NULL unless it is below PATH_MAX. */
const char *records_short_string(struct records *records, kprf_ref ref);

#endif
