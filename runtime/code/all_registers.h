/* Follows any rule of the unwind tables. Such a rule may need any register, but an ordinary step
 * keeps only three. So the frames since the last place where all were known are walked again, this
 * time with all of them. Signal handlers may call this. */
#ifndef KPRF_ALL_REGISTERS_H
#define KPRF_ALL_REGISTERS_H

#include "code/cfi_row.h"

struct all_registers {
    uintptr_t pc;   /* 0 if this holds no frame yet */
    uint32_t known; /* a bit for each of `values` */
    bool interrupted;
    uintptr_t values[CFI_REGISTERS];
};

struct cursor;

/* Leaves the registers of the caller of the cursor's frame in its `all`. `return_slot` is as in
 * struct cursor. */
bool all_registers_step(struct cursor *cursor, uintptr_t *return_slot);

#endif
