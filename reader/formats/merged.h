/* Writes a profile as a merged file. */
#ifndef READER_FORMATS_MERGED_H
#define READER_FORMATS_MERGED_H

#include <stdio.h>

#include "model/model.h"

/* Takes a sum that is not finished, whose running processes become snapshots. Never seeks, so
 * `out` may be a pipe. */
void merged_write(struct profile *profile, FILE *out);

#endif
