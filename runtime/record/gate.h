/* The one word that every hook reads, and the changes that it announces. No thread waits for
 * another: a change moves the gate, and each lane catches up at its next hook. */
#ifndef KPRF_GATE_H
#define KPRF_GATE_H

#include "file/store.h"

/* 0 before the start and in a new child, GATE_SHUT when nothing will be recorded, and
 * otherwise an odd number that changes whenever lanes have something to catch up with. */
enum { GATE_SHUT = 2, GATE_FIRST = 3 };

/* It has a page to itself, which the kernel zeroes in a forked child. */
extern HIDDEN union gate_page {
    uintptr_t value;
    char page[ARCH_LARGEST_PAGE];
} gate;

/* How often each thing has happened. A lane compares these with what it has seen. */
extern HIDDEN struct changes {
    uint64_t switches; /* starts, stops and resets */
    uint64_t resets, unloads;
    uint64_t demotions;        /* functions that have turned count-only */
    uint64_t active_at_reset;  /* active time is the clock less all stops */
    uint64_t active_at_window; /* when the latest window from outside opened */
} changes;

/* Shuts the gate and says so, as the file has been taken from us. Signal handlers may call this. */
void gate_lose_file(void);
/* The same, for a file that seems to hold something else. Returns whether the gate stays open. */
bool gate_forsake_file(void);

/* All but the hooks' fast path ask this before they trust what is in the file. */
INLINE bool gate_is_open(void)
{
    return load_relaxed(&gate.value) > GATE_SHUT &&
           (likely(store_is_intact()) || gate_forsake_file());
}

/* Needs the write lock, unless the process has one thread. */
void gate_set(uintptr_t value);

/* Sends every lane's next hook to the slow path. Needs the write lock. */
void gate_move(void);

/* For how long recording has been stopped, in all. Needs the lock. */
uint64_t gate_paused_by(uint64_t now);

#endif
