/* The options that choose and name functions. */
#ifndef READER_MODEL_FILTER_H
#define READER_MODEL_FILTER_H

#include "base/options.h"
#include "model/model.h"

/* True if the pattern matches the function's name, label or symbol, or its name without the
 * parameters and some or all of its scope. */
bool function_matches(const struct function *function, const char *pattern);

/* True if the module, which may be NO_ID, passes --module. */
bool module_is_chosen(const struct profile *profile, const struct options *options, uint32_t id);

/* True if the function passes --name and --module. */
bool function_is_chosen(const struct profile *profile, const struct options *options, uint32_t id);

/* The label, or the whole name under --full-names. */
const char *function_title(const struct profile *profile, const struct options *options,
                           uint32_t id);

/* What to say below an empty table, or NULL. */
const char *no_match_hint(const struct options *options);

/* Says that no function matches a view's NAME, and which come near it. */
void complain_of_name(const struct profile *profile, const char *name);

#endif
