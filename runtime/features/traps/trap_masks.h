/* A breakpoint that finds SIGTRAP blocked kills the process. So once there is a trap, the
 * program's handlers run with SIGTRAP open, and sigaction() shows the masks that they asked for. */
#ifndef KPRF_TRAP_MASKS_H
#define KPRF_TRAP_MASKS_H

#include "code/real.h"

/* For the handlers that are there already. Needs the write lock. */
void trap_masks_open(void);

/* sigaction(), given the real one. Signal handlers may call this. */
int trap_masks_set_action(action_function *set_action, int signal, const struct sigaction *action,
                          struct sigaction *old);

#endif
