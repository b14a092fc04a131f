/* Lets the program's own unwinder leave moved code, for an exception, a cancellation or a backtrace
 * that starts in a signal handler. Since glibc 2.35 an unwinder asks _dl_find_object for a place's
 * table. We answer with one that makes the place look as if it had interrupted the instruction that
 * it stands for. Both need the write lock. */
#ifndef KPRF_UNWINDERS_H
#define KPRF_UNWINDERS_H

#include "code/image.h"

/* Points the module's slot for that function at us, if it has one, and back at libc's. */
void unwinders_enter(const struct image *image);
void unwinders_leave(const struct image *image);

#endif
