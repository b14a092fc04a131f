/* How the ids of one profile become those of the sum that it is added to. */
#ifndef READER_MODEL_ID_MAPS_H
#define READER_MODEL_ID_MAPS_H

#include <stdint.h>

/* Each array is indexed by an id of the part, and holds NO_ID for what the sum leaves out, such as
 * the trees and threads that --thread does not choose. */
struct id_maps {
    uint32_t *trees, *threads, *functions, *contexts;
    uint32_t first_process; /* add it to a process's id */
};

/* NO_ID stays NO_ID. */
static inline uint32_t mapped(const uint32_t *map, uint32_t id)
{
    return id == UINT32_MAX ? id : map[id];
}

/* A sum drops the functions and contexts that hold nothing. Before it gives out ids, these keep
 * one, unless its tree is left out. Both take NO_ID for it. A context keeps its function too. */
void want_function(struct id_maps *maps, uint32_t tree, uint32_t function);
void want_context(struct id_maps *maps, uint32_t tree, uint32_t context);

#endif
