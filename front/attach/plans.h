/* Has the planner read a running process's modules, for --instrument and --time. The process
 * itself cannot: it may be in a container, and must not see a child come and go. */
#ifndef FRONT_ATTACH_PLANS_H
#define FRONT_ATTACH_PLANS_H

#include <stdbool.h>
#include <stdint.h>

/* Adds the plans that the folder lacks. Either list may be NULL. False if one cannot be written. */
bool plans_write(int32_t pid, const char *folder, const char *instrument, const char *time);

#endif
