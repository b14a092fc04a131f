/* Finds and reads the entry of the unwind tables that describes an address. Signal handlers may
 * call these. */
#ifndef KPRF_EH_FRAME_H
#define KPRF_EH_FRAME_H

#include "code/image.h"

/* A frame description entry together with its common information entry. */
struct eh_entry {
    uintptr_t start, end;
    const uint8_t *common, *common_end; /* instructions */
    const uint8_t *own, *own_end;
    uint64_t code_unit;
    int64_t data_unit;
    uint64_t return_register;
    uintptr_t bias;    /* what its addresses lack... */
    unsigned encoding; /* ...and how they are written */
    bool is_signal_frame;
};

/* Looks in .eh_frame, and then wherever else the object keeps tables: see frame_index.h. */
bool eh_frame_find(uintptr_t pc, struct eh_entry *entry);

/* The bytes of .eh_frame, or of .debug_frame, whose addresses are the file's. */
struct frame_table {
    const uint8_t *start, *end;
    uintptr_t bias;
    bool is_debug;
};

/* False unless a well-formed frame description starts there. */
bool eh_frame_read(const struct frame_table *table, const uint8_t *at, struct eh_entry *entry);
const uint8_t *eh_frame_after(const struct frame_table *table, const uint8_t *at);

/* The linker's search table, or NULL if it made none. */
const uint8_t *eh_frame_header(const struct image *image);

#endif
