/* Walks the real stack. It takes no lock of ours and never faults, so any hook or signal
 * handler may use it. */
#ifndef KPRF_UNWIND_H
#define KPRF_UNWIND_H

#include "code/all_registers.h"

/* After a step, `at.sp` is the CFA of the frame just left and `at.pc` its return address. */
struct cursor {
    struct registers at;
    uintptr_t readable_start, readable_end;
    uintptr_t left_pc, left_sp; /* within the frame just left, if its size may vary; else 0 */
    /* Where `at.pc` and `at.fp` were read from; 0 if from a register. */
    uintptr_t return_slot, fp_slot;
    /* The frame pointer of the frame just left, if that alone gave its size; and its slot. */
    uintptr_t left_fp, left_fp_slot;
    bool interrupted; /* `at.pc` is no return address, but the next instruction */
    bool crossed_signal;
    bool reached_end; /* the last step failed because the stack ends here */
    /* The walk has a bound and only describes the stack. So it may go on to another stack, and
     * through code that has no tables. */
    bool is_bold;
    uintptr_t code_page; /* the latest that was found to be readable */
    /* The latest frame that all registers are known for is this signal's, or else `all`'s. */
    const ucontext_t *signal;
    struct all_registers all;
};

/* Needs the shield. */
void unwind_start(void);

/* Field by field, as clearing the rarely used values in `all` takes longer than a step. */
INLINE void unwind_place(struct cursor *cursor, struct registers at)
{
    cursor->at = at;
    cursor->readable_start = at.sp & -SMALLEST_PAGE;
    cursor->readable_end = cursor->readable_start + SMALLEST_PAGE;
    cursor->left_pc = cursor->left_sp = cursor->return_slot = cursor->code_page = 0;
    cursor->fp_slot = cursor->left_fp = cursor->left_fp_slot = 0;
    cursor->interrupted = true;
    cursor->crossed_signal = cursor->reached_end = cursor->is_bold = false;
    cursor->signal = NULL;
    cursor->all.pc = cursor->all.known = 0;
}

INLINE struct cursor unwind_from(struct registers at)
{
    struct cursor cursor;

    unwind_place(&cursor, at);
    return cursor;
}

/* For a walk from the runtime's own frames up to the one that ends at `caller_sp`. If that is not
 * on the work stack in use, it starts where that stack was entered. */
void unwind_from_own(struct cursor *cursor, struct registers here, uintptr_t caller_sp);

/* Interrupted code may have any value in its stack pointer, so no page is taken on trust. */
INLINE struct cursor unwind_from_signal(const ucontext_t *context)
{
    return (struct cursor){arch_registers(context), .interrupted = true, .signal = context};
}

/* Vouches for a stack's memory, if the cursor is on that stack. That saves system calls. */
INLINE void unwind_trust(struct cursor *cursor, uintptr_t start, uintptr_t end)
{
    if (cursor->readable_end > start && cursor->readable_start < end) {
        cursor->readable_start = MIN(cursor->readable_start, start);
        cursor->readable_end = MAX(cursor->readable_end, end);
    }
}

bool unwind_step(struct cursor *cursor);

/* Steps out of a frame that has no unwind table, by looking for its return address. */
bool unwind_by_search(struct cursor *cursor, uintptr_t return_address);

bool unwind_page_is_readable(uintptr_t page);
bool unwind_read(struct cursor *cursor, uintptr_t address, uintptr_t *word);

/* The start of the machine function that made the call that returns here; 0 if unknown. */
uintptr_t unwind_function_of(uintptr_t return_address);

#endif
