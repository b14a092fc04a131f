/* Call paths as one line of text. */
#ifndef READER_PRINT_STACK_H
#define READER_PRINT_STACK_H

#include "base/options.h"
#include "model/model.h"

/* Returns "main > walk (x1,000) > leaf" from malloc, for functions given outermost first. The
 * middle of a long path is cut, and says so. */
char *stack_text(const struct profile *profile, const struct options *options,
                 const uint32_t *functions, uint32_t depth);

/* The same for the path to a context. Its cost does not grow with the depth. */
char *path_text(const struct profile *profile, const struct options *options, uint32_t context);

#endif
