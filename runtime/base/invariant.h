/* What the runtime takes for granted. `make test-debug` builds it with KPRF_DEBUG, and a broken
 * invariant then ends the program. Other builds compile the condition and never run it. */
#ifndef KPRF_INVARIANT_H
#define KPRF_INVARIANT_H

#include "base/arch.h"

#ifdef KPRF_DEBUG
#define CHECKS_INVARIANTS true
#else
#define CHECKS_INVARIANTS false
#endif

/* Signal handlers and hooks may use it. */
#define INVARIANT(condition) \
    (CHECKS_INVARIANTS && !(condition) ? invariant_fail(__FILE__, __LINE__, #condition) : (void)0)

__attribute__((noreturn)) void invariant_fail(const char *file, unsigned long line,
                                              const char *condition);

#endif
