/* Runs the program as a child, such that whoever started us can take us for the program. */
#ifndef FRONT_RUN_CHILD_H
#define FRONT_RUN_CHILD_H

#include <stdbool.h>

/* Passes signals on until the program has ended, and sets its wait status. `prepare` runs in the
 * child, before the exec. Returns false if the program never started, which has been said. */
bool child_run(const char *path, char **arguments, bool (*prepare)(const void *data),
               const void *data, int *status);

/* Ends this process in the way that the wait status tells of. */
_Noreturn void child_imitate_end(int status);

#endif
