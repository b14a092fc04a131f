/* Gives a thread's calls their labels, arguments and results. */
#ifndef READER_LOAD_RECORDING_DETAILS_H
#define READER_LOAD_RECORDING_DETAILS_H

#include "kprf_format/details.h"
#include "load/recording/timeline.h"

/* A detail as the runtime wrote it. */
struct raw_detail {
    uint64_t start;
    kprf_ref context;
    uint32_t kind, size, filled;
    unsigned char *bytes;
};

/* Takes the next of a lane's notes. `follows` is false after a gap. */
void details_take_note(struct history *history, const struct kprf_ring_event *note, bool follows);
void details_take_open(const struct timeline_reading *reading);

/* Before the pieces are clipped, joined or ordered. */
void details_find_calls(struct history *history);
/* Once each piece's `id` is its place in the track. */
void details_fill_track(struct profile *profile, const struct history *history, uint32_t track);
void details_free(struct history *history);

#endif
