/* A system call that would have waited to move all its bytes returns those that it has, when its
 * thread is stopped. Many programs count on getting all, so the stub moves the rest. */
#ifndef FRONT_ATTACH_TRANSFER_H
#define FRONT_ATTACH_TRANSFER_H

#include "attach/x86_64/tracee.h"

/* Sets the stopped thread on its way through the stub. False if no call of its was cut short. */
bool transfer_finish(struct tracee *tracee);

#endif
