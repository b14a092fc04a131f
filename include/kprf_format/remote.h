/* Requests from other processes, which `kprf start`, `stop`, `reset` and `window` leave in the
 * profile of a running one. The asker changes the record, raises `asked` and then sets the
 * header's `is_asked`. The process answers at its next call, wait or sample. */
#ifndef KPRF_FORMAT_REMOTE_H
#define KPRF_FORMAT_REMOTE_H

#include "kprf_format.h"

enum { KPRF_SECTION_REMOTE = KPRF_SECTIONS_REMOTE }; /* one record */

/* In kprf_process.flags: `kprf window` made this file by subtracting two copies of a recording,
 * so most minima and maxima come from the buckets. */
enum { KPRF_PROCESS_WINDOW = 1 << 16 };

enum kprf_switch { KPRF_SWITCH_NONE, KPRF_SWITCH_START, KPRF_SWITCH_STOP };

#define KPRF_MOST_WINDOWS 8

struct kprf_remote {
    /* Askers set these two, and the process takes them. */
    uint32_t wanted_switch; /* enum kprf_switch */
    uint32_t wants_reset;
    uint64_t asked;
    uint64_t answered; /* the value of `asked` that the process has acted on */
    /* When `is_asked` was set, or 0. A process that slept since then acts as of that time. */
    uint64_t asked_tick;
    /* The process records while one of these ticks lies ahead, even if it is paused. */
    uint64_t window_ends[KPRF_MOST_WINDOWS];
};

#endif
