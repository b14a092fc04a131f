/* What every view and format looks like to the command that calls it.
 *
 * Each writes to `out` and need not check its writes. With -o, what it wrote replaces the file
 * if every write succeeded; if it wrote nothing and failed, the old file stays. Each says what
 * went wrong itself, with `complain`. */
#ifndef READER_PRINT_SHOW_H
#define READER_PRINT_SHOW_H

#include <stdio.h>

#include "base/options.h"
#include "model/model.h"

/* Gets the finished sum of all inputs. */
typedef enum status show_function(const struct profile *profile, const struct options *options,
                                  FILE *out);
/* Loads its inputs itself. */
typedef enum status run_function(const struct options *options, FILE *out);

#endif
