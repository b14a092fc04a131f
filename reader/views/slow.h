/* What other views show of the timeline and the slow calls. */
#ifndef READER_VIEWS_SLOW_H
#define READER_VIEWS_SLOW_H

#include "print/json.h"
#include "print/show.h"

/* Adds `timelines` and `slow_calls` to the open object of a whole profile. */
void slow_write_json(const struct profile *profile, struct json *json);

/* Says how far back each thread's timeline reaches, if there is one. */
void slow_print_reach(const struct profile *profile, const struct options *options, FILE *out);

#endif
