/* How far overhead spoils a profile, and how to record a better one. */
#ifndef READER_PRINT_ADVICE_H
#define READER_PRINT_ADVICE_H

#include "model/model.h"

enum overhead_weight {
    OVERHEAD_SLIGHT,
    OVERHEAD_HEAVY,    /* it bends the shares; reports end with advice */
    OVERHEAD_DOMINANT, /* self times are unreliable; reports start with that */
};

/* The hooks' part of the run. */
double overhead_share(const struct profile *profile);
/* The same without idle threads, sleeps and a busy machine, which hide what the hooks do. */
double overhead_share_of_work(const struct profile *profile);
enum overhead_weight overhead_weight(const struct profile *profile);

/* Sentences, and commands, which start with two spaces. There are none unless the overhead is
 * heavy or nothing was recorded. Ends with NULL; free it with summary_warnings_free. */
char **summary_advice(const struct profile *profile);

#endif
