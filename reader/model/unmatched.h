/* Patterns that match nothing, which are never passed over in silence. */
#ifndef READER_MODEL_UNMATCHED_H
#define READER_MODEL_UNMATCHED_H

#include "base/options.h"
#include "model/model.h"

/* Before a part is added: that a variable's pattern matched nothing stays only if both say so. */
void agree_on_unmatched(struct profile *sum, struct profile *part);

/* Names, on standard error, each glob of --name, --module, --thread, --kind, --through and the
 * view's NAME that matches nothing in any of the finished profiles. */
void complain_of_unmatched(const struct profile *const *profiles, size_t count,
                           const struct options *options);

/* The same for one option. `what` ends the sentence `OPTION: "GLOB" matches no `. */
void complain_of_globs(const char *option, const char *globs, const char *what,
                       bool (*matches)(const void *data, const char *glob), const void *data);

#endif
