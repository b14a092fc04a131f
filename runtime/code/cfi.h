/* Boils a row of call frame information down to a cached word: how to find the caller's stack
 * pointer (the CFA), frame pointer and return address. Signal handlers may call these. */
#ifndef KPRF_CFI_H
#define KPRF_CFI_H

#include "base/arch.h"

enum cfi_kind {
    CFI_UNKNOWN,
    CFI_FROM_SP,
    CFI_FROM_FP,
    CFI_LOADED_VIA_FP, /* gcc's realigned frames keep the CFA at fp + offset, and fp at fp */
    CFI_SIGNAL,
    CFI_OUTERMOST,
    CFI_GENERAL, /* no word can say it: see all_registers.h */
};

/* Slots count words below the CFA; 0 means that the register still holds the value. With this
 * bit they count up from the frame's bottom, where aarch64 saves registers. */
#define CFI_SLOT_FROM_BOTTOM 0x2000U

union cfi_rule {
    struct {
        int32_t offset;
        uint32_t kind : 4, fp_slot : 14, return_slot : 14;
    };
    uint64_t bits;
};

union cfi_rule cfi_rule_at(uintptr_t pc);

/* The start of the unwind entry that covers the address, or 0. */
uintptr_t cfi_function_at(uintptr_t pc);

/* The address whose entry holds for this one. A stub leaves the stack alone, so it unwinds as the
 * call that it stands in for. */
uintptr_t cfi_described_as(uintptr_t pc);

/* After code was unloaded. */
void cfi_forget(void);

#endif
