/* The object, file and function lines of a callgrind file. A name is spelled out once, after its
 * number, which also keeps a name that starts with "(" from being taken for one. */
#ifndef READER_FORMATS_CALLGRIND_NAMES_H
#define READER_FORMATS_CALLGRIND_NAMES_H

#include <stdio.h>

#include "model/model.h"

/* Functions of our own making. Their ids follow the profile's function_count. */
enum made_up { MADE_UP_TOP, MADE_UP_OUTSIDE, MADE_UP_UNKNOWN_CALLERS, MADE_UP_COUNT };

struct callgrind_names;

struct callgrind_names *callgrind_names_new(const struct profile *profile, FILE *out);
void callgrind_names_free(struct callgrind_names *names);

/* Starts a function's block. */
void callgrind_name_function(struct callgrind_names *names, uint32_t id);

/* Names the target of a call from the current function. */
void callgrind_name_callee(struct callgrind_names *names, uint32_t id);

#endif
