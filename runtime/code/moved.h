/* Moved code: instructions of the program that run in an area of ours, with hooks among them. Each
 * stands for the place that it came from, where the stack and the registers are as they are here.
 * No area is ever freed. Signal handlers may call all but the first. */
#ifndef KPRF_MOVED_H
#define KPRF_MOVED_H

#include "base/arch.h"
#include "kprf_plan.h"

struct moved_area {
    struct moved_area *next;
    uintptr_t start, size;
    uintptr_t bias; /* of its module */
    const struct kprf_plan_place *places;
    const struct kprf_plan_piece *pieces;
    uint32_t place_count, piece_count;
};

/* The record must last. Needs the write lock. */
void moved_add(struct moved_area *area);

bool moved_holds(uintptr_t address, size_t size);

/* True for the jumps to the hooks, which all functions of an area share. */
bool moved_leads_to_hook(uintptr_t address);

/* The address that this one stands for. Any other comes back as it is. */
uintptr_t moved_origin(uintptr_t address);

/* The start of the function that moved code belongs to, or 0. */
uintptr_t moved_function(uintptr_t address);

/* The same for the start of a part, such as a cold one, that may have no symbol. */
uintptr_t moved_owner(uintptr_t start);

#endif
