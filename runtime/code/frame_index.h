/* The unwind tables that only an object's file leads to: .eh_frame where the linker made no search
 * table, and .debug_frame, which may be compressed or lie in a separate debug file. They are read
 * when an address is first missed, without our lock, and are kept for good. */
#ifndef KPRF_FRAME_INDEX_H
#define KPRF_FRAME_INDEX_H

#include "code/eh_frame.h"

/* Signal handlers may call this. A library must have its module by then. */
bool frame_index_find(const struct image *image, uintptr_t pc, struct eh_entry *entry);

/* gcc links static programs without the search table, and every hook needs it. So that is built
 * at the start, before the program can give up the right to open its file. */
void frame_index_program(void);

#endif
