/* Finds the .eh_frame entry that describes an address. */
#ifndef KPRF_EH_FRAME_H
#define KPRF_EH_FRAME_H

#include "base/arch.h"

/* A frame description entry together with its common information entry. */
struct eh_entry {
    uintptr_t start, end;
    const uint8_t *common, *common_end; /* instructions */
    const uint8_t *own, *own_end;
    uint64_t code_unit;
    int64_t data_unit;
    bool is_signal_frame;
};

/* Signal handlers may call this. */
bool eh_frame_find(uintptr_t pc, struct eh_entry *entry);

/* gcc links static programs without the search table, so this builds one. Needs the write
 * lock. */
void eh_frame_index_program(void);

#endif
