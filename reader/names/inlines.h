/* Which functions a compiler has inlined at an address, from DWARF. */
#ifndef READER_NAMES_INLINES_H
#define READER_NAMES_INLINES_H

#include "names/binary.h"

/* Fills in their symbols, outermost first, and returns how many there are: at most `room`. */
size_t binary_inlined_at(struct binary *binary, uint64_t address, const char **symbols,
                         size_t room);

#endif
