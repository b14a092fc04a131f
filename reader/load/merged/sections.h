/* A merged file's sections and texts, checked to lie inside it. */
#ifndef READER_LOAD_MERGED_SECTIONS_H
#define READER_LOAD_MERGED_SECTIONS_H

#include "load/load.h"
#include "load/merged/format.h"

struct merged_section {
    const char *name; /* NULL if the file lacks it */
    const unsigned char *records;
    uint32_t record_size, count;
    bool intact; /* its checksum is right */
};

struct merged_file {
    struct merged_section sections[MERGED_KINDS];
    struct merged_text_entry *texts;
    uint32_t text_count;
};

/* Call merged_close even if this fails. */
bool merged_open(struct merged_file *file, const struct image *image, struct problem *problem);
void merged_close(struct merged_file *file);

static inline const struct merged_section *merged_section(const struct merged_file *file,
                                                          uint32_t kind)
{
    return &file->sections[kind - MERGED_SUMMARY];
}

/* NULL past the section's end. */
const void *merged_record(const struct merged_file *file, uint32_t kind, uint64_t index);

/* Copies a record of that kind, with zeros for the fields that its writer did not know. */
void merged_copy(const struct merged_file *file, uint32_t kind, const void *record, void *copy,
                 size_t size);

/* NO_ID gives NULL. False if there is no such text, or it is a long one that was taken before. */
bool merged_take_text(struct merged_file *file, merged_text id, const char **text);

#endif
