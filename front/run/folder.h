/* Where the profiles of a run go, and how they are found again afterwards. */
#ifndef FRONT_RUN_FOLDER_H
#define FRONT_RUN_FOLDER_H

#include "base/lookup.h"
#include "load/load.h"

/* Creates the folder and moves the last run aside, unless another run is using it: then both
 * count as the latest. Sets KPRF_FILE to names that only this run uses. Complains if it fails. */
bool folder_prepare(const char *folder);

/* Sets KPRF_FILE to a pattern within the folder, by its absolute path. */
void folder_set_pattern(const char *folder, const char *name);

/* For profiles that are recorded elsewhere. This gives the pattern of their names, from malloc. */
char *folder_name_pattern(void);
/* Saves one under the name that it had, or with a suffix if that is `taken`. Complains. */
bool folder_save(const char *name, struct lookup *taken, const struct image *image);
/* From malloc: the path for a profile of that program, by the pattern. */
char *folder_path_for(const char *program);

struct recordings {
    struct paths paths;
    size_t running; /* how many of their processes are still alive */
};

/* The profiles that a value of KPRF_FILE stands for, of processes that began at that time or later.
 */
struct recordings folder_find_recordings(const char *names, uint64_t since_unix_ns);

/* A process that a signal ends cannot write down when that was, so its parent does. A call that
 * hung then counts up to the kill, and not only up to the program's last sign of life. */
void folder_note_kill(const struct paths *paths, uint64_t monotonic_ns);

#endif
