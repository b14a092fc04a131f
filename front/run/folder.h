/* Where the profiles of a run go, and how they are found again afterwards. */
#ifndef FRONT_RUN_FOLDER_H
#define FRONT_RUN_FOLDER_H

#include "load/load.h"

/* Creates the folder and moves the last run aside, unless another run is using it: then both
 * count as the latest. Sets KPRF_FILE to names that only this run uses. Complains if it fails. */
bool folder_prepare(const char *folder);

/* Sets KPRF_FILE to a pattern within the folder, by its absolute path. */
void folder_set_pattern(const char *folder, const char *name);

struct recordings {
    struct paths paths;
    size_t running; /* how many of their processes are still alive */
};

/* The profiles that a value of KPRF_FILE stands for, of processes that began at that time or later.
 */
struct recordings folder_find_recordings(const char *names, uint64_t since_unix_ns);

#endif
