/* Whose calls of which functions KPRF_CALLS asks for. All of these need the write lock.
 *
 * A plain glob is about the calls that the program makes, and the libraries that it loads later.
 * If the program imports no match, it is about those of every library. NAME@MODULE chooses the
 * callers by their file's name. */
#ifndef KPRF_IMPORT_GLOBS_H
#define KPRF_IMPORT_GLOBS_H

#include "code/binding.h"

/* Reads the variable. The scope's first module is the program. */
void import_globs_start(const struct scope *scope);

bool import_globs_choose(const struct scope *scope, const struct linkage *caller, const char *name);

/* Says which globs have matched nothing. Each is named once. */
void import_globs_report(void);

#endif
