/* Whether a seccomp filter might kill a process for what the loader and the runtime ask of the
 * kernel. A call that merely fails does no harm. */
#ifndef FRONT_ATTACH_FILTERS_H
#define FRONT_ATTACH_FILTERS_H

#include "attach/space.h"

bool filters_check(struct space *space, struct problem *problem);

#endif
