/* Reads all of a module's code, to learn every way by which control can reach an instruction. */
#ifndef PLANNER_SURVEY_H
#define PLANNER_SURVEY_H

#include "module.h"

/* Sets the marks, gives padding to the unit before it, and joins parts to their functions. */
void survey_module(struct module *module);

/* After the survey. One without a name is so only if it is plainly entered by calls. */
bool unit_is_function(const struct module *module, const struct unit *unit);

/* By its name. */
bool unit_is_cold_part(const struct unit *unit);

#endif
