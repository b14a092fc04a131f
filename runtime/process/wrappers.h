/* The libc functions that the runtime stands in front of. */
#ifndef KPRF_WRAPPERS_H
#define KPRF_WRAPPERS_H

#include "base/arch.h"

/* Looks up the real ones ahead of time, as a signal handler could not. */
void wrappers_resolve(void);

/* False if the runtime came only with a plugin, and so stands behind libc. */
bool wrappers_see_dlclose(void);

/* libc's own. */
int wrappers_real_sigaction(int signal, const struct sigaction *action, struct sigaction *old);

#endif
