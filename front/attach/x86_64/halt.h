/* Stops all other threads of a process for a moment, so that code can change under none. */
#ifndef FRONT_ATTACH_HALT_H
#define FRONT_ATTACH_HALT_H

#include "attach/visit.h"
#include "attach/x86_64/tracee.h"

struct halt {
    struct tracee *threads;
    size_t count;
};

/* Appends where a stopped thread stands, and where each of its handlers has interrupted it. */
void halt_note_places(const struct tracee *thread, struct places *standing);

/* Does that for all others. False if one could not be stopped. Call
 * halt_end either way. */
bool halt_begin(struct halt *halt, const struct tracee *borrowed, struct places *standing);
void halt_end(struct halt *halt, struct tracee *borrowed);

#endif
