/* Why a process must be left alone, found before anything in it is touched. */
#ifndef FRONT_ATTACH_REFUSAL_H
#define FRONT_ATTACH_REFUSAL_H

#include "attach/space.h"

/* Opens the space, which the caller closes either way. The problem names the cause and the next
 * step. */
bool refusal_open(struct space *space, int32_t pid, struct problem *problem);

#endif
