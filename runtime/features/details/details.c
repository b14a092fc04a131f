#include "features/details/details.h"

#include <string.h>

#include "base/lock.h"
#include "base/work_stack.h"
#include "record/lanes.h"
#include "record/ring.h"
#include "threads/acquire.h"
#include "threads/threads.h"

/* More open calls than this keep their details only for as long as the ring does. */
#define MOST_OPEN 8

extern HIDDEN struct feature details_feature;

/* A thread's part. The depths are those of the calls, in its outermost lane. */
struct open_details {
    struct kprf_open_detail *records[MOST_OPEN];
    uint32_t depths[MOST_OPEN];
    bool was_refused;
};

/* Of threads that have ended. */
static struct kprf_open_detail *spares[8 * MOST_OPEN];
static size_t spare_count;

void details_add(struct detail *detail, enum kprf_item_type type, const char *name,
                 const void *value, size_t size)
{
    size_t name_size = strnlen(name, UINT8_MAX), used = detail->size + KPRF_ITEM_HEAD + name_size;
    size_t room = used < detail->room ? MIN(detail->room - used, UINT8_MAX) : 0;
    unsigned char *item = detail->bytes + detail->size;

    if (used > detail->room || (size > room && type < KPRF_ITEM_TEXT))
        return;
    if (size > room) {
        type = KPRF_ITEM_CUT_TEXT;
        for (size = room; size && (((const unsigned char *)value)[size] & 0xc0) == 0x80;)
            size--;
    }
    item[0] = (unsigned char)type;
    item[1] = (unsigned char)name_size;
    item[2] = (unsigned char)size;
    memcpy(item + KPRF_ITEM_HEAD, name, name_size);
    memcpy(detail->bytes + used, value, size);
    detail->size = (uint32_t)(used + size);
}

static void put_in_ring(struct lane *lane, uint64_t start, kprf_ref context, uint64_t kind,
                        const unsigned char *bytes, uint32_t size)
{
    ring_add(lane, start, KPRF_NOTE_DETAIL | (kind * KPRF_DETAIL_KIND_UNIT + size), context);
    for (uint32_t done = 0; done < size; done += KPRF_BYTES_IN_NOTE) {
        uint64_t words[2] = {0};
        memcpy(words, bytes + done, MIN(size - done, KPRF_BYTES_IN_NOTE));
        ring_add(lane, words[0], KPRF_NOTE_BYTES | words[1], context);
    }
}

static struct kprf_open_detail *new_record(void)
{
    static const struct kprf_open_detail blank;

    lock_write();
    struct kprf_open_detail *record =
        spare_count ? spares[--spare_count]
                    : store_add(KPRF_SECTION_OPEN_DETAILS, &blank, sizeof blank);
    lock_release();
    return record;
}

/* The place that has the call's earlier detail of this kind, or else one whose call is over, or
 * else that of the innermost call. */
static size_t choose_place(const struct lane *lane, const struct open_details *open,
                           const struct frame *frame, enum kprf_detail_kind kind)
{
    size_t vacant = MOST_OPEN, innermost = 0, place = 0;

    for (; place < MOST_OPEN && open->records[place]; place++) {
        const struct kprf_open_detail *record = open->records[place];
        uint32_t depth = open->depths[place];
        if (depth > lane_depth(lane) || lane->stack->frames[depth].start != record->start)
            vacant = place;
        else if (&lane->stack->frames[depth] == frame && record->kind == kind)
            return place;
        innermost = depth > open->depths[innermost] ? place : innermost;
    }
    return vacant < MOST_OPEN ? vacant : place < MOST_OPEN ? place : innermost;
}

static void keep_while_open(struct lane *lane, const struct frame *frame,
                            enum kprf_detail_kind kind, const struct detail *detail)
{
    struct open_details *open = thread_state(lane->thread, &details_feature);
    size_t place = choose_place(lane, open, frame, kind);

    if (!open->records[place] && !open->was_refused)
        open->was_refused = !(open->records[place] = new_record());
    struct kprf_open_detail *record = open->records[place];
    if (!record)
        return;
    store_release(&record->start, 0);
    open->depths[place] = (uint32_t)(frame - lane->stack->frames);
    record->context = frame->target.context;
    record->kind = kind;
    record->size = detail->size;
    memcpy(record->bytes, detail->bytes, detail->size);
    store_release(&record->start, frame->start);
}

void details_keep(struct lane *lane, const struct frame *frame, enum kprf_detail_kind kind,
                  const struct detail *detail)
{
    put_in_ring(lane, frame->start, frame->target.context, kind, detail->bytes, detail->size);
    /* The hook that a handler has interrupted may be using the records. */
    if (!lane->outer && kind != KPRF_DETAIL_RESULT)
        keep_while_open(lane, frame, kind, detail);
}

static const struct frame *innermost_timed(const struct lane *lane)
{
    for (; lane; lane = lane->outer)
        for (const struct frame *frame = lane->top; frame > lane->stack->frames; frame--)
            if (frame->start && !(frame->function & TAG_SILENT))
                return frame;
    return NULL;
}

/* It reads no clock, so its cost is the caller's. */
static void keep_label(const char *text)
{
    unsigned char bytes[KPRF_ITEM_HEAD + KPRF_LABEL_MOST_BYTES];
    struct detail detail = {bytes, 0, sizeof bytes};

    if (text)
        details_add(&detail, KPRF_ITEM_TEXT, "", text, strnlen(text, KPRF_LABEL_MOST_BYTES + 1));
    struct lane *lane = acquire_lane(&CALL_HERE());
    if (!lane)
        return;
    const struct frame *frame =
        lane->ring.is_on && lane->is_recording ? innermost_timed(lane) : NULL;
    if (frame)
        details_keep(lane, frame, KPRF_DETAIL_LABEL, &detail);
    lanes_release(lane);
}

void details_label(const char *text)
{
    if (gate.value > GATE_SHUT && this_lane->ring.is_on)
        ON_WORK_STACK(keep_label, text);
}

/* The ring may have lost the first notes by now, and only a call's last events are kept. */
static void repeat(struct lane *lane, const struct frame *frame, uint64_t start)
{
    const struct open_details *open = thread_state(lane->thread, &details_feature);

    for (size_t i = 0; !lane->outer && i < MOST_OPEN && open->records[i]; i++) {
        const struct kprf_open_detail *record = open->records[i];
        if (record->start == start && record->context == frame->target.context)
            put_in_ring(lane, start, record->context, record->kind % KPRF_DETAIL_KINDS,
                        record->bytes, MIN(load_relaxed(&record->size), KPRF_DETAIL_MOST_BYTES));
    }
}

static void start(void)
{
    spare_count = 0;
}

static void thread_ends(struct thread *thread)
{
    struct open_details *open = thread_state(thread, &details_feature);

    for (size_t i = 0; i < MOST_OPEN && open->records[i] && spare_count < COUNT_OF(spares); i++)
        spares[spare_count++] = open->records[i];
    *open = (struct open_details){0};
}

struct feature details_feature = {.start = start,
                                  .thread_end = thread_ends,
                                  .slow_call = repeat,
                                  .thread_state_size = sizeof(struct open_details)};
