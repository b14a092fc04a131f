/* Gets ready for the limits that the program is about to put on itself. */
#ifndef KPRF_CONFINE_H
#define KPRF_CONFINE_H

#include "base/sandbox.h"

/* These return what to pass to sandbox_withdraw() if the kernel refuses. */
struct sandbox *confine_to_filter(const struct sock_fprog *filter, bool is_for_all_threads);
struct sandbox *confine_strictly(void);

/* Ends the recording, as the hooks could no longer read the clock. */
void confine_without_clock(void);
void confine_without_writable_code(void);

#endif
