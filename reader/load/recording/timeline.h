/* What the steps of loading a timeline share. timeline.c has their order. */
#ifndef READER_LOAD_RECORDING_TIMELINE_H
#define READER_LOAD_RECORDING_TIMELINE_H

#include "kprf_format/details.h"
#include "load/recording/recording.h"
#include "model/hangs.h"

/* Besides enum call_flag. */
enum piece_flag {
    PIECE_PARTIAL = 1 << 8, /* its call's start is unknown */
    PIECE_NOTED = 1 << 9,   /* `stack` and `earlier` are set */
    PIECE_DROPPED = 1 << 10,
    PIECE_WANTED = 1 << 11,
};

/* A call, or a piece of one. Times are ticks. */
struct call_piece {
    uint64_t start, end;
    uint64_t earlier;     /* the time of its call's earlier pieces */
    uint64_t stack;       /* its stack pointer */
    uint64_t whole_since; /* its lane lacks nothing between this and its end */
    uint32_t function, context;
    uint32_t flags;
    uint32_t usage;    /* an index into the history's `usages`, or NO_ID */
    uint32_t id;       /* its index before the pieces were ordered */
    uint32_t previous; /* its call's piece before it, or NO_ID */
    uint32_t around;   /* once ordered: the piece that it lies in, or NO_ID */
    uint32_t depth;
    kprf_ref record;                     /* of its context */
    uint32_t details[KPRF_DETAIL_KINDS]; /* 1 + an index into the history's, or 0 */
};

/* All that the file has of one thread record. */
struct history {
    const struct kprf_thread *thread;
    struct call_piece *pieces;
    struct kprf_ring_event *usages;
    struct raw_detail *details;
    uint32_t piece_count, usage_count, detail_count;
    uint64_t since; /* no call is missing from here on; 0 if none was overwritten */
    uint64_t until;
    bool has_ring;
};

/* By context of the profile. */
struct paths_known {
    uint32_t *depths;
    uint64_t *total_ns;
    bool *is_loop;     /* called once, for most of its thread's life, and repeats */
    uint64_t *life_ns; /* by tree */
};

struct timeline_reading {
    struct recording *recording;
    struct kprf_timeline settings;
    bool was_running;          /* it changed while it was copied */
    struct history *histories; /* by thread record */
    struct paths_known paths;
    struct block *blocks; /* by thread of the profile */
};

static inline uint32_t path_depth(const struct timeline_reading *reading, uint32_t context)
{
    return context == NO_ID ? NO_ID : reading->paths.depths[context];
}

/* timeline_events.c: fills the histories with the events whose checks are right. */
void read_ring_events(struct timeline_reading *reading);
/* False unless the context is one of that thread's, with calls of its own. */
bool name_piece(struct recording *recording, kprf_ref context, const struct kprf_thread *thread,
                struct call_piece *piece);

/* timeline_pieces.c: adds the open calls, joins pieces, and orders them depth first. */
void arrange_pieces(const struct timeline_reading *reading, struct history *history);

/* slow_calls.c */
void study_paths(struct timeline_reading *reading);
void forget_paths(struct timeline_reading *reading);
/* Adds the history's slow calls to the profile, with the index of a piece as their `call`. */
void choose_slow_calls(const struct timeline_reading *reading, const struct history *history,
                       uint32_t track);

#endif
