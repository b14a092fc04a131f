/* Who called whom, and from where. Profiles of 0.1 have none of these. */
#ifndef READER_MODEL_ARCS_H
#define READER_MODEL_ARCS_H

#include "model/model.h"

enum arc_flag {
    ARC_ESTIMATED = 1 << 0, /* the count is exact, but the caller may be another */
    ARC_INDIRECT = 1 << 1,  /* a callback or a signal handler: the caller made no such call */
};

/* The calls of one function from one place, in one tree. */
struct arc {
    uint32_t tree;
    uint32_t caller; /* NO_ID at the top */
    uint32_t callee;
    uint32_t module;  /* NO_ID if the place is unknown */
    uint64_t address; /* in the module's ELF file, within the call or jump */
    uint64_t calls;
    uint64_t ns;       /* the raw time of those that were timed; a recursion counts at each level */
    uint32_t flags;    /* enum arc_flag */
    uint32_t location; /* of the address; or NO_ID */
    uint32_t host;     /* if the caller is an inlined function, the one that holds it; else NO_ID */
};

#endif
