/* Runs an entry's call frame instructions up to an address. What results is a row: where the
 * caller's stack pointer (the CFA) and each of its registers are. Signal handlers may call this. */
#ifndef KPRF_CFI_ROW_H
#define KPRF_CFI_ROW_H

#include "code/eh_frame.h"

/* The general registers, by DWARF's numbers. No rule that we follow needs the others. */
#define CFI_REGISTERS (MAX(DWARF_SP, DWARF_RETURN) + 1)

enum cfi_how {
    CFI_SAME,
    CFI_UNDEFINED,
    CFI_AT_OFFSET, /* from the CFA */
    CFI_IS_OFFSET,
    CFI_IN_REGISTER,
    CFI_AT_EXPRESSION, /* `value` leads from the entry's own instructions to its length */
    CFI_IS_EXPRESSION,
};

struct cfi_place {
    enum cfi_how how;
    int32_t value;
};

struct cfi_row {
    const uint8_t *cfa_expression; /* its length comes first; if NULL, the next two hold */
    uint64_t cfa_register;
    int64_t cfa_offset;
    struct cfi_place registers[CFI_REGISTERS];
};

/* False for an instruction that DWARF does not define. */
bool cfi_row_at(const struct eh_entry *entry, uintptr_t pc, struct cfi_row *row);

#endif
