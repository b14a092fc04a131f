/* The memory that an attached runtime has mapped, so that all of it can be given back. */
#ifndef KPRF_MAPPED_H
#define KPRF_MAPPED_H

#include <stdbool.h>
#include <stdint.h>

/* Makes a call of mmap, munmap or mremap, and keeps track if attached. Signal handlers may call
 * this. */
long mapped_change(long number, long a, long b, long c, long d, long e, long f);

bool mapped_holds(uintptr_t address);

/* No other thread may be in the runtime. */
void mapped_release_all(void);

#endif
