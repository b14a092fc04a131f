/* Has the planner read a running process's modules, for --instrument, --time and --args, and
 * the describer too for the last. The process itself cannot: it may be in a container, and must not
 * see a child come and go. */
#ifndef FRONT_ATTACH_PLANS_H
#define FRONT_ATTACH_PLANS_H

#include <stdbool.h>
#include <stdint.h>

/* By the variables of our own environment. */
bool plans_are_wanted(void);

/* Adds the plans that the folder lacks. False if one cannot be written. */
bool plans_write(int32_t pid, const char *folder);

#endif
