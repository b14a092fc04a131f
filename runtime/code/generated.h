/* Names for code that the program generated, from the /tmp/perf-PID.map that it writes. */
#ifndef KPRF_GENERATED_H
#define KPRF_GENERATED_H

/* Stores a symbol without a module for each sampled frame that the map names. Needs the write
 * lock. */
void generated_store_names(void);

#endif
