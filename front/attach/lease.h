/* Lets other processes see that this one has ended, however it ends. See struct kprf_order. */
#ifndef FRONT_ATTACH_LEASE_H
#define FRONT_ATTACH_LEASE_H

#include <stdbool.h>

/* Puts our id in the file's first word, for the kernel to clear. Sets errno if it fails. */
bool lease_hold(int file);

#endif
