/* KPRF_ARGS: keeps the arguments and results of the functions that it names. Their frames have
 * TAG_VALUES, so both of their hooks take the slow path, which has saved the program's registers.
 * Signal handlers may call these, with the lane acquired. */
#ifndef KPRF_ARGUMENTS_H
#define KPRF_ARGUMENTS_H

#include "record/lane.h"

/* For a call on a new edge. The first in a module that came late has that described. */
bool arguments_are_wanted(const struct lane *lane, union target target);

/* The top frame has just been pushed, or is about to be popped. */
void arguments_keep(struct lane *lane, const struct call *call);
void arguments_keep_result(struct lane *lane, const struct call *call);

#endif
