/* Shortens demangled C++ names in place. */
#ifndef READER_NAMES_SHORTEN_H
#define READER_NAMES_SHORTEN_H

#include <limits.h>

#define ALL_LEVELS UINT_MAX

/* Reduces the wrappers of std::thread and std::function to the code that they run. Call
 * shorten_templates afterwards, which keeps that one argument. */
void shorten_wrappers(char *name);

/* Drops clutter, and template arguments that nest deeper than `levels`. */
void shorten_templates(char *name, unsigned levels);

#endif
