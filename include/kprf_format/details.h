/* Details of single calls: the text of kprf_label, and the values of KPRF_ARGS.
 *
 * A detail is a run of items. It goes into its thread's ring as notes, at once, and again just
 * before its call's event if that call is slow. While the call is open, a record has it too. */
#ifndef KPRF_FORMAT_DETAILS_H
#define KPRF_FORMAT_DETAILS_H

#include "kprf_format/timeline.h"

#define KPRF_SECTION_OPEN_DETAILS (KPRF_SECTIONS_TIMELINE + 4)

/* A later detail of a call replaces an earlier one of its kind. */
enum kprf_detail_kind {
    KPRF_DETAIL_LABEL,
    KPRF_DETAIL_ARGUMENTS,
    KPRF_DETAIL_RESULT,
    KPRF_DETAIL_KINDS
};

/* An item is three bytes, then its name and its value: a type, and the sizes of those two. */
#define KPRF_ITEM_HEAD 3

enum kprf_item_type {
    KPRF_ITEM_UNKNOWN,
    KPRF_ITEM_SIGNED, /* these four have 8 bytes, or a float 4 */
    KPRF_ITEM_UNSIGNED,
    KPRF_ITEM_REAL,
    KPRF_ITEM_POINTER,
    KPRF_ITEM_WORD, /* such as the name of an enum's constant */
    KPRF_ITEM_TEXT,
    KPRF_ITEM_CUT_TEXT, /* only its start */
};

#define KPRF_DETAIL_MOST_BYTES 488
#define KPRF_LABEL_MOST_BYTES 127

/* This note has its call's `start` and `context`. Its ticks are the detail's size, plus its kind
 * times KPRF_DETAIL_KIND_UNIT. */
#define KPRF_NOTE_DETAIL (KPRF_RING_NOTE | UINT64_C(3) << 59) /* a piece's bit and a usage's */
#define KPRF_DETAIL_KIND_UNIT 65536
/* These follow it, each with some of the bytes in place of `start` and ticks. */
#define KPRF_NOTE_BYTES (KPRF_NOTE_DETAIL | UINT64_C(1) << 61)
#define KPRF_BYTES_IN_NOTE 15

struct kprf_open_detail {
    uint64_t start; /* of its call, which may have ended; 0 if the record is not in use */
    kprf_ref context;
    uint32_t kind, size;
    uint32_t writer_state;
    unsigned char bytes[KPRF_DETAIL_MOST_BYTES];
};

#endif
