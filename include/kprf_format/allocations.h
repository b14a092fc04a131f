/* How each kind of allocation's live bytes went over time. */
#ifndef KPRF_FORMAT_ALLOCATIONS_H
#define KPRF_FORMAT_ALLOCATIONS_H

#include "kprf_format.h"

#define KPRF_SECTION_ALLOC_POINTS KPRF_SECTIONS_ALLOCATIONS

/* A kind has at most this many points. When they are used up, they come half as often, and those
 * that lie closer are freed, so the records are in no order. */
#define KPRF_ALLOC_POINTS 128
#define KPRF_ALLOC_POINT_SITES 61

struct kprf_alloc_holding {
    kprf_ref site;  /* 0 if the place is unused */
    uint32_t share; /* of the point's `live_bytes`, in parts of UINT32_MAX */
};

/* One kind's live bytes, and the sites that held the most. A point is taken just before a change,
 * so its level has held since shortly after the point before it. */
struct kprf_alloc_point {
    uint64_t tick; /* 0 while the record is free or being written */
    uint64_t live_bytes;
    kprf_ref kind;
    uint32_t reserved;
    struct kprf_alloc_holding largest[KPRF_ALLOC_POINT_SITES];
};

#endif
