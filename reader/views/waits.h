/* What other views show of the waits. */
#ifndef READER_VIEWS_WAITS_H
#define READER_VIEWS_WAITS_H

#include "print/json.h"
#include "print/show.h"

/* Adds `waits` to the open object of a whole profile. */
void waits_write_json(const struct profile *profile, struct json *json);

/* Prints the longest waits below the table of the first screen, after a blank line. Prints nothing
 * if there are none. */
void waits_print_beside_work(const struct profile *profile, const struct options *options,
                             FILE *out);

#endif
