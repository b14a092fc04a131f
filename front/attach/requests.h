/* Gets the runtime into one process, and out again. */
#ifndef FRONT_ATTACH_REQUESTS_H
#define FRONT_ATTACH_REQUESTS_H

#include "attach/lodging.h"
#include "attach/space.h"

/* Loads the library unless it is there, and starts a profile. */
bool request_join(struct space *space, const struct lodging *lodging, struct problem *problem);
/* After that, has it change the code of the functions that the settings name. */
void request_code_change(struct space *space);
/* Finishes the profile, and has it undo all its changes. */
bool request_leave(struct space *space, struct problem *problem);
/* After that, frees the runtime's memory. If this fails, the next attach does it. */
bool request_release(struct space *space, struct problem *problem);

#endif
