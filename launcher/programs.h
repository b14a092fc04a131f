/* Finds and runs other programs. */
#ifndef KPRF_LAUNCHER_PROGRAMS_H
#define KPRF_LAUNCHER_PROGRAMS_H

#include <sys/types.h>

#include "words.h"

const char *programs_own_path(void);

/* The folder that holds bin/ and libexec/, wherever that has been moved. */
const char *programs_prefix(void);

bool programs_is_executable(const char *path);

/* Searches a list of folders such as PATH, and returns NULL if none has the program. A link to
 * kprf-cc that bears the name is passed over, which sets `is_hidden` unless that is NULL. */
const char *programs_find(const char *name, const char *folders, bool *is_hidden);

/* What the command prints on its standard output, or on its standard error. The other is dropped.
 */
const char *programs_output(const struct words *command, int descriptor);

/* Starts a command, and returns a stream to its standard input. */
FILE *programs_start_fed(const struct words *command, pid_t *child);

/* Closes that stream, and returns the command's exit status as a shell would give it. */
int programs_finish(FILE *stream, pid_t child);

/* Waits for it, and returns its status likewise. */
int programs_run(const struct words *command);

/* Makes a folder that is removed at exit. Call it once. */
const char *programs_scratch_folder(void);

_Noreturn void programs_become(const struct words *command);

#endif
