/* A run that had to share its CPU did no more work, so `diff` leaves that waiting out. */
#ifndef READER_VIEWS_DIFF_PREEMPTION_H
#define READER_VIEWS_DIFF_PREEMPTION_H

#include "views/diff/comparison.h"

/* Takes a profile that is not finished, and returns one without the time that its threads waited
 * for a CPU. */
struct profile *without_preemption(struct profile *profile);

/* A sentence from malloc on what was left out of the times; NULL if that was a trifle. */
char *describe_preemption(const struct comparison *comparison);

#endif
