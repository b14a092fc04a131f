/* KPRF_TIMELINE and KPRF_SLOW: single calls, in the order in which they ended.
 *
 * Each lane of a thread numbers its events from 0 and writes them round a ring. A slow call's
 * events are copied, unchanged, into `kept` records. Every event carries a check of its content,
 * its lane and its number, so a reader needs no lock: it takes the events whose checks are right,
 * and sees from their numbers where some are missing. */
#ifndef KPRF_FORMAT_TIMELINE_H
#define KPRF_FORMAT_TIMELINE_H

#include "kprf_format.h"

enum kprf_timeline_section_kind {
    KPRF_SECTION_TIMELINE = KPRF_SECTIONS_TIMELINE, /* one record */
    KPRF_SECTION_RINGS,
    KPRF_SECTION_RING_EVENTS, /* one section is one ring */
    KPRF_SECTION_KEPT,
};

struct kprf_timeline {
    uint64_t ring_bytes; /* what each thread should get */
    uint64_t slow_ns;    /* 0 unless slow calls are kept */
    /* A reader leaves out all before this tick, as it does before the process's `reset_tick`. */
    uint64_t since_tick;
    uint32_t rings_refused; /* lanes that got none, for want of room */
    uint32_t rings_reused;  /* ended threads whose events have made way for others */
};

#define KPRF_RING_TICKS ((UINT64_C(1) << 56) - 1)

/* A call whose clock is stopped and started again has an event for each piece. */
#define KPRF_RING_SET_ASIDE (UINT64_C(1) << 56) /* it had not ended */
#define KPRF_RING_RESUMED (UINT64_C(1) << 57)   /* an earlier piece was timed */
#define KPRF_RING_PARTIAL (UINT64_C(1) << 58)   /* it began before recording did */
/* A note is no call, but tells of the next one, which has the same context. */
#define KPRF_RING_NOTE (UINT64_C(1) << 63)
/* Comes before every piece. Its `start` is the call's stack pointer, and its ticks are those of all
 * earlier pieces. */
#define KPRF_NOTE_PIECE (KPRF_RING_NOTE | UINT64_C(1) << 59)
/* In place of ticks it has nanoseconds: the thread ran for at least `start`, and was off the CPU
 * for at least `length`. The other two flags say why it may have been. */
#define KPRF_NOTE_USAGE (KPRF_RING_NOTE | UINT64_C(1) << 60)
#define KPRF_USAGE_BLOCKED (UINT64_C(1) << 61)
#define KPRF_USAGE_PREEMPTED (UINT64_C(1) << 62)

struct kprf_ring_event {
    uint64_t start;
    uint64_t length; /* ticks, and flags above them */
    kprf_ref context;
    uint32_t check; /* kprf_ring_hash() plus the low half of its number */
};

#define KPRF_RING_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

static inline __attribute__((always_inline)) uint32_t
kprf_ring_hash(uint64_t lane, uint64_t start, uint64_t length, kprf_ref context)
{
    __uint128_t product = (__uint128_t)((start ^ lane) + context * KPRF_RING_MULTIPLIER) *
                          (length ^ KPRF_RING_MULTIPLIER);

    /* With both halves, every bit of the event moves every bit of the result. */
    return (uint32_t)(product >> 64) ^ (uint32_t)product;
}

/* Event number n is record n % count of its section. While a lane moves to a larger ring, two
 * rings have its events. */
struct kprf_ring {
    uint64_t written; /* the number of the next event */
    uint64_t lane;    /* unlike any other lane's; 0 if the ring is free */
    kprf_ref thread;
    kprf_ref events;   /* the first record of its section */
    uint32_t is_short; /* nonzero if it is smaller than it should be, for want of room */
    uint32_t reserved;
    uint64_t writer_state[4]; /* fills a cache line, as every call changes `written` */
};

#define KPRF_KEPT_EVENTS 20

/* Consecutive events of one lane. Several records may hold the same event. */
struct kprf_kept {
    uint64_t lane;
    uint64_t first; /* the number of events[0] */
    kprf_ref thread;
    uint32_t count; /* 0 if the record is free */
    uint32_t writer_state[2];
    struct kprf_ring_event events[KPRF_KEPT_EVENTS];
};

#endif
