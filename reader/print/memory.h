/* What a process had of memory, in sentences. */
#ifndef READER_PRINT_MEMORY_H
#define READER_PRINT_MEMORY_H

#include "print/json.h"
#include "print/text.h"

/* The heap and the mappings at their peaks, beside the resident size. From malloc; NULL if the
 * profile has neither. */
char *memory_summary(const struct profile *profile);

/* That, and then a line on each kind's live bytes over time. */
void memory_print(const struct profile *profile, const struct options *options, FILE *out);

/* Writes `resident_bytes`, and the array `growth`, into an open object. */
void memory_write_json(const struct profile *profile, const struct options *options,
                       struct json *json);

#endif
