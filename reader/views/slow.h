/* What other views show of the slow calls. */
#ifndef READER_VIEWS_SLOW_H
#define READER_VIEWS_SLOW_H

#include "print/json.h"
#include "print/show.h"

/* Adds `slow_calls` to the open object of a whole profile. */
void slow_write_json(const struct profile *profile, struct json *json);

#endif
