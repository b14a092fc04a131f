/* Where the report goes. A file is written beside its place and renamed there once it is whole;
 * a device or FIFO is written in place. There is one output at a time. */
#ifndef READER_COMMAND_OUTPUT_H
#define READER_COMMAND_OUTPUT_H

#include <stdio.h>

#include "base/options.h"

/* Complains, sets the status and returns NULL if it cannot be used. */
FILE *output_open(const struct options *options, enum status *status);

/* Returns the status, or STATUS_FAILED after a complaint if a write failed. */
enum status output_close(FILE *out, enum status status);

#endif
