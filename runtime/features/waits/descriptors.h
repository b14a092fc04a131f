/* What descriptors name. The kernel is asked once, and the answer is kept until the program closes
 * or replaces the descriptor. Signal handlers may call these, and errno is left alone. */
#ifndef KPRF_DESCRIPTORS_H
#define KPRF_DESCRIPTORS_H

#include "base/arch.h"

/* For each profile, as names do not outlive it. */
void descriptors_start(void);

/* A string in the profile, or 0. The gate must be open for these three. */
kprf_ref descriptors_name(int descriptor);
/* A connection goes by its listener's name, so that a server's clients are one object. */
void descriptors_accept(int listener, int connection);
/* Names a socket for the address that it was told to connect to, and returns the name. */
kprf_ref descriptors_connect(int descriptor, const void *address, size_t size);

void descriptors_forget(int descriptor);
void descriptors_forget_all(void);

#endif
