/* The machine frames that CPU samples found on the stack. */
#ifndef KPRF_FORMAT_SAMPLES_H
#define KPRF_FORMAT_SAMPLES_H

#include "kprf_format.h"

#define KPRF_SECTION_BACKTRACES KPRF_SECTIONS_SAMPLES
#define KPRF_SECTION_RETURNS (KPRF_SECTIONS_SAMPLES + 3)

/* No chain of records is longer. */
#define KPRF_BACKTRACE_MAX_DEPTH 512

enum kprf_backtrace_flag {
    /* Unwinding broke off here, so frames are missing above it. It has no `caller`. */
    KPRF_BACKTRACE_BROKEN = 1 << 0,
    /* The code has no unwind entry, so `address` is anywhere within its function. */
    KPRF_BACKTRACE_INEXACT = 1 << 1,
    /* It runs in the machine frame of the open context: as a cold part, or after a tail call. */
    KPRF_BACKTRACE_JUMPED_TO = 1 << 2,
    /* A signal has interrupted its caller to run it. */
    KPRF_BACKTRACE_HANDLER = 1 << 3,
};

/* One machine frame and, through `caller`, all those above it up to an open context or the end of
 * the stack. That context's own frame is left out, as are the runtime's and those of excluded
 * functions. A kprf_sample's `stack` is its innermost frame, or 0 if none is left. All threads
 * share these records. */
struct kprf_backtrace {
    uint64_t address; /* where its function starts, at run time */
    kprf_ref caller;  /* an earlier record, or 0 */
    kprf_ref module;  /* 0 if unknown */
    uint32_t flags;   /* enum kprf_backtrace_flag */
    uint32_t reserved;
};

/* A call that was under way when a sample was taken and, through `caller`, those around it. The
 * chain goes past open contexts and has every machine frame but the runtime's. It may end early.
 * All threads share these records. */
struct kprf_return {
    uint64_t address; /* within the calling instruction, at run time */
    kprf_ref caller;  /* an earlier record, or 0 */
    kprf_ref module;  /* 0 if unknown */
};

#endif
