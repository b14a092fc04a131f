/* The table of a build's or a pipeline's commands. */
#ifndef READER_PRINT_COMMANDS_H
#define READER_PRINT_COMMANDS_H

#include "print/json.h"
#include "print/show.h"

/* Prints nothing unless there are several. */
void commands_print(const struct profile *profile, const struct options *options, FILE *out);
/* Adds `commands` to an open object. */
void commands_write_json(const struct profile *profile, struct json *json);

#endif
