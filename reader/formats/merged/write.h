/* Writes a profile as a merged file. */
#ifndef READER_FORMATS_MERGED_WRITE_H
#define READER_FORMATS_MERGED_WRITE_H

#include <stdio.h>

#include "model/model.h"

/* Takes a sum that is not finished. Never seeks, so `out` may be a pipe. */
void merged_write(const struct profile *profile, FILE *out);

#endif
