/* Which functions a compiler has inlined at an address, from DWARF. */
#ifndef READER_NAMES_INLINES_H
#define READER_NAMES_INLINES_H

#include "names/binary.h"

#define DEEPEST_INLINING 256

/* One of the functions that an instruction belongs to. */
struct inline_level {
    const char *symbol;            /* NULL for the function whose machine code this is */
    struct source_line definition; /* likewise unknown */
    struct source_line line;       /* within it: of the next level's call, or of the instruction */
};

/* Fills in the levels, outermost first, and returns how many there are: at least 1. */
size_t binary_inlined_at(struct binary *binary, uint64_t address,
                         struct inline_level levels[static DEEPEST_INLINING]);

#endif
