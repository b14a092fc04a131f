/* Finds and runs other programs. */
#ifndef KPRF_LAUNCHER_PROGRAMS_H
#define KPRF_LAUNCHER_PROGRAMS_H

#include "words.h"

/* The folder above the one that holds kprf-cc, wherever that has been moved. */
const char *programs_prefix(void);

bool programs_is_executable(const char *path);

/* Searches a list of folders such as PATH, and returns NULL if none has the program. A link to
 * kprf-cc that bears the name is passed over, which sets `is_hidden` unless that is NULL. */
const char *programs_find(const char *name, const char *folders, bool *is_hidden);

/* What the command prints on its standard output; its errors are dropped. */
const char *programs_output(const struct words *command);

_Noreturn void programs_become(const struct words *command);

#endif
