/* What imports.c and thunks.S agree on. */
#ifndef KPRF_THUNKS_H
#define KPRF_THUNKS_H

#define THUNK_COUNT 4096
#define THUNK_SIZE 16

/* The most stack arguments that a thunk copies. */
#define MOST_BYTES 65536

/* Of `struct import`. */
#define IMPORT_TARGET 0
#define IMPORT_KEEPS_ALL 32
#define IMPORT_SIZE 40

/* What a plan holds in place of the bytes of arguments to copy. Both end with a jump. */
#define PLAN_PASS (-1)
#define PLAN_COUNT (-2)

/* The widest vector registers of an x86-64 CPU. */
#define VECTORS_128 0
#define VECTORS_256 1
#define VECTORS_512 2
#define VECTORS_512_OF_AMD 3

#ifndef __ASSEMBLER__

#include "base/arch.h"

extern HIDDEN const char thunks[THUNK_COUNT][THUNK_SIZE];

/* Where the entry hook returns to. */
extern HIDDEN const char thunks_entered[];

/* Whether an imported function returns here. */
INLINE bool thunks_is_return(uintptr_t pc)
{
    extern HIDDEN const char thunks_relay_start[], thunks_relay_end[];

    return pc > (uintptr_t)thunks_relay_start && pc < (uintptr_t)thunks_relay_end;
}

/* The top of a thunk's frame. The caller's stack arguments follow it. */
struct thunk_frame {
    uintptr_t caller_fp, return_address;
};

struct plan {
    intptr_t bytes;
    uintptr_t target;
};

HIDDEN struct plan imports_plan(const char *thunk, const struct thunk_frame *frame,
                                uintptr_t second_argument);

/* Any unwinder that leaves a thunk's frame calls this. */
HIDDEN int imports_personality(int version, int actions);

extern HIDDEN uint8_t imports_vectors;
extern HIDDEN bool imports_has_wide_masks;

#endif

#endif
