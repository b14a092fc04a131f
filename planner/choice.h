/* The functions that the user has named. The runtime's own code matches them, so that a pattern
 * means the same here as there. */
#ifndef PLANNER_CHOICE_H
#define PLANNER_CHOICE_H

#include <stdbool.h>

/* Returns whether any pattern is meant for the module at this path. */
bool choice_start(const char *instrument, const char *time, const char *path, bool is_program);

/* Sets `pin` to the pattern of the second list that matches, if one does. */
bool choice_matches(const char *symbol, const char **pin);

/* Gives each pattern of the first list that has matched, and then NULL. */
const char *choice_next_matched(void);

#endif
