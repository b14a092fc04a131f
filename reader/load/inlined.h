/* Decides whether a report has inlined functions as frames. */
#ifndef READER_LOAD_INLINED_H
#define READER_LOAD_INLINED_H

#include "base/options.h"
#include "model/model.h"

/* Takes over a sum that is not finished, and returns it finished. It has inlined frames if the
 * options say so, or if they name a function that exists only as inlined code. */
struct profile *finish_with_inlined(struct profile *sum, const struct options *options);

#endif
