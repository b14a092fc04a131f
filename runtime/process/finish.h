/* The end of a process image's profile. Signal handlers may call these. They do nothing in a
 * vfork child, which shares our memory but not our profile. */
#ifndef KPRF_FINISH_H
#define KPRF_FINISH_H

#include <stdbool.h>

/* Brings names and figures up to date, for a snapshot. Needs the write lock. */
void finish_refresh(void);

/* Recording goes on after this unless `is_final`: libc and other threads may still make calls. */
void finish_profile(bool is_final);

/* Before a call that ends the image unless it fails, as exec does. Calls stay open. If this
 * returned true and the image lives on, take it back. */
bool finish_for_now(void);
void finish_take_back(void);

#endif
