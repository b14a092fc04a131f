/* What the steps of writing a merged file share. */
#ifndef READER_FORMATS_MERGED_WRITER_H
#define READER_FORMATS_MERGED_WRITER_H

#include "base/lookup.h"
#include "load/merged/format.h"
#include "model/model.h"

struct section {
    unsigned char *records;
    uint32_t record_size, count;
};

struct writer {
    const struct profile *profile;
    struct section sections[MERGED_KINDS];
    struct lookup texts;
    uint32_t text_count;
};

/* Appends a record to the section of its kind. Its size must be a multiple of 8. */
void put_record(struct writer *writer, uint32_t kind, const void *record, uint32_t size);
#define PUT(kind, type, ...) \
    put_record(writer, kind, &(struct type){__VA_ARGS__}, sizeof(struct type))

/* NULL gives NO_ID. */
merged_text put_text(struct writer *writer, const char *text);

/* The ids in the file are those of the writer's profile. */
void put_waits(struct writer *writer);
void put_timeline(struct writer *writer);

#endif
