/* The most memory that this image has had resident, in bytes. getrusage's figure starts from that
 * of the image before the exec, which may be a large parent's. Signal handlers may call these. */
#ifndef KPRF_RESIDENT_H
#define KPRF_RESIDENT_H

#include <stdint.h>

/* When the runtime comes into an image, and in a forked child. */
void resident_start(void);
void resident_forget(void);

/* Gives 0 while the image is still below what it inherited. */
uint64_t resident_most_quickly(void);
/* Reads /proc in that case, and gives 0 only if that fails too. */
uint64_t resident_most(void);

#endif
