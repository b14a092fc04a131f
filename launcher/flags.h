/* The flags that kprf-cc adds to a command. */
#ifndef KPRF_LAUNCHER_FLAGS_H
#define KPRF_LAUNCHER_FLAGS_H

#include "compiler.h"

/* They go before and after the user's own. */
struct flags {
    struct words first, last;
};

void flags_for_compiling(struct flags *flags, const struct request *request,
                         const struct compiler *compiler);
void flags_for_linking(struct flags *flags, const struct request *request);

#endif
