/* Keeps details with single calls on the timeline: see kprf_format/details.h. Signal handlers may
 * call these. */
#ifndef KPRF_DETAILS_H
#define KPRF_DETAILS_H

#include "kprf_format/details.h"
#include "record/lane.h"

/* See kprf.h. */
void details_label(const char *text);

/* Items are added to one of these. Its bytes need no first value. */
struct detail {
    unsigned char *bytes;
    uint32_t size, room;
};

/* A text that does not fit is cut between characters. Any other item is left out. */
void details_add(struct detail *detail, enum kprf_item_type type, const char *name,
                 const void *value, size_t size);

/* For a timed frame of the acquired lane, or of one that it has interrupted. */
void details_keep(struct lane *lane, const struct frame *frame, enum kprf_detail_kind kind,
                  const struct detail *detail);

#endif
