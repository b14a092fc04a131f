/* Copies names into the profile, so that it outlives the binaries. */
#ifndef KPRF_SYMBOLS_H
#define KPRF_SYMBOLS_H

/* Names the functions, samples and allocation sites that are new since the last time.
 * Needs the write lock. */
void symbols_store(void);

/* In a forked child. */
void symbols_forget(void);

#endif
