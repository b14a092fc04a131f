/* Which inlined function a call lies in, for code that -finstrument-functions built. On every way
 * through the code, the hooks enclose an inlined function as brackets would. That needs no debug
 * information, and shows where functions share code. Only x86-64 is read. Start with `struct
 * nesting nesting = {0}`. */
#ifndef READER_NAMES_NESTING_H
#define READER_NAMES_NESTING_H

#include "base/lookup.h"
#include "names/binary.h"

#define NESTING_UNKNOWN LOOKUP_MISSING
#define NESTING_NONE (LOOKUP_MISSING - 1)
#define NESTING_SEVERAL (LOOKUP_MISSING - 2) /* they share the code */

/* A call's address is that of its last byte. */
struct nesting {
    struct lookup entries;       /* an inlined function's id, by the call of its entry hook */
    struct lookup functions;     /* ids, by address */
    struct lookup shared;        /* those calls that serve several functions */
    struct lookup hosts;         /* the machine functions that have been read, by their start */
    struct lookup roles;         /* what a call of an address does */
    struct lookup calls, doubts; /* an id or NESTING_NONE; and the calls that have several */
};

/* All of these come first. A function that has neither is passed over. */
void nesting_add_function(struct nesting *nesting, uint64_t start, uint32_t function);
void nesting_add_entry(struct nesting *nesting, uint64_t call, uint32_t function);

/* Reads the machine function that covers an address, with its cold part. */
void nesting_read(struct nesting *nesting, struct binary *binary, uint64_t address);

/* The innermost function that is open when a call is made, or one of the three above. */
uint32_t nesting_at(const struct nesting *nesting, uint64_t call);

void nesting_clear(struct nesting *nesting);

#endif
