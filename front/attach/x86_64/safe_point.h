/* Finds a thread that may call dlopen and malloc from where it stands: one that is not inside the
 * loader or an allocator, or in a handler or callback that interrupted them. */
#ifndef FRONT_ATTACH_SAFE_POINT_H
#define FRONT_ATTACH_SAFE_POINT_H

#include "attach/proc_files.h"
#include "attach/x86_64/tracee.h"

enum search_result { SAFE_POINT_FOUND, SAFE_POINT_NOT_YET, SAFE_POINT_FAILED };

#define ANY_THREAD 0

/* Tries one thread, and leaves it stopped if it will do. `attempt` counts from 0. */
enum search_result safe_point_try(struct tracee *tracee, int32_t wanted, unsigned attempt,
                                  struct problem *problem);

/* The kernel would restart a restartable sequence, unless it finds the thread elsewhere by then. */
bool safe_point_is_in_sequence(const struct tracee *tracee);

#endif
