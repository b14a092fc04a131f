/* Waits until no thread of a process can still be inside a runtime that has left. Nothing leads
 * into it any more, so a thread is out once it has slept elsewhere, or has run for a while. */
#ifndef FRONT_ATTACH_GRACE_H
#define FRONT_ATTACH_GRACE_H

#include "attach/space.h"

/* False if that could not be seen in time. Stops no thread. */
bool grace_await(const struct space *space, unsigned patience_ms);

#endif
