/* Places in the source, and the samples that passed through them. */
#ifndef READER_MODEL_LOCATIONS_H
#define READER_MODEL_LOCATIONS_H

#include <stdint.h>

/* An address, with its line and its chain of inlined calls. Addresses that agree in those are one
 * location. An inlined function is no struct function until profile_expand_inlines makes it one. */
struct location {
    uint32_t module;
    uint32_t inlined_at; /* the call that was inlined, which comes earlier; NO_ID if none was */
    const char *file;    /* NULL if unknown */
    uint32_t line;       /* 0 if unknown */
    /* With `inlined_at`: the inlined function that the line is in, and where that is defined. */
    uint32_t definition_line;
    const char *symbol, *definition_file;
    uint64_t address; /* the first that was met, in the ELF file */
};

/* A context as samples saw it: at one location, and called from one spot of its parent. */
struct spot {
    uint32_t tree, function;
    uint32_t context;  /* NO_ID below a cut, and in an older merged file */
    uint32_t location; /* NO_ID if unknown */
    uint32_t caller;   /* comes earlier; NO_ID at the top, or if the samples did not reach it */
    uint64_t cpu_ns;   /* of the samples that ended here */
};

struct profile;

/* The line of the machine function itself: that of the outermost inlined call, if there is one.
 * Takes NO_ID, and then gives a location of which nothing is known. */
const struct location *location_outermost(const struct profile *profile, uint32_t location);

/* Whether a call lies where its callee is defined. gcc writes one there when it splits a function
 * and inlines the part again. That is no line of the function, whose lines are the callee's. */
bool location_is_heading(const struct location *call, const char *file, uint32_t line);

/* Returns, from malloc, the nearest location from each spot outwards that is in no system header or
 * library; or NO_ID. */
uint32_t *spot_own_locations(const struct profile *profile);

/* Returns, from malloc, the CPU time of each spot and all that it called. */
uint64_t *spot_totals(const struct profile *profile);

/* How much of a measured time its samples may divide. That is all of it, unless it is clearly more
 * than their CPU time: the rest was then spent off the CPU, at no place that they know. */
uint64_t time_that_samples_cover(const struct profile *profile, uint64_t ns, uint64_t cpu_ns);

/* Gives inlined functions contexts of their own, in a profile that is not finished. The locations
 * of its spots then have no chains. */
void profile_expand_inlines(struct profile *profile);

#endif
