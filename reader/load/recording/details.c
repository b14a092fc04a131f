#include "load/recording/details.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/build.h"

#define ELLIPSIS "\xe2\x80\xa6"

static void begin_detail(struct history *history, uint64_t start, kprf_ref context, uint64_t kind,
                         uint64_t size)
{
    if (kind < KPRF_DETAIL_KINDS && size <= KPRF_DETAIL_MOST_BYTES)
        APPEND(history->details, history->detail_count,
               (struct raw_detail){start, context, (uint32_t)kind, (uint32_t)size, 0,
                                   allocate(size, 1)});
}

void details_take_note(struct history *history, const struct kprf_ring_event *note, bool follows)
{
    struct raw_detail *last =
        history->detail_count ? &history->details[history->detail_count - 1] : NULL;
    const uint64_t words[] = {note->start, note->length & KPRF_RING_TICKS};

    if ((note->length & KPRF_NOTE_BYTES) != KPRF_NOTE_BYTES) {
        begin_detail(history, note->start, note->context, words[1] / KPRF_DETAIL_KIND_UNIT,
                     words[1] % KPRF_DETAIL_KIND_UNIT);
    } else if (last && last->filled < last->size && !follows) {
        last->context = 0;
    } else if (last && last->context == note->context) {
        uint32_t size = (uint32_t)least(last->size - last->filled, KPRF_BYTES_IN_NOTE);
        memcpy(last->bytes + last->filled, words, size);
        last->filled += size;
    }
}

void details_take_open(const struct timeline_reading *reading)
{
    struct records *records = &reading->recording->records;

    for (struct cursor at = records_of(records, KPRF_SECTION_OPEN_DETAILS), call;
         cursor_next(&at);) {
        const struct kprf_open_detail *open = at.record;
        if (!open->start || !records_find(records, KPRF_SECTION_CONTEXTS, open->context, &call))
            continue;
        uint32_t thread = records_index_of(records, KPRF_SECTION_THREADS, call.section->owner);
        if (thread == NO_ID || ((const struct kprf_context *)call.record)->opened_at != open->start)
            continue;
        struct history *history = &reading->histories[thread];
        uint32_t id = history->detail_count;
        begin_detail(history, open->start, open->context, open->kind, open->size);
        if (id < history->detail_count)
            memcpy(history->details[id].bytes, open->bytes,
                   history->details[id].filled = open->size);
    }
}

void details_find_calls(struct history *history)
{
    struct lookup latest = {0};

    for (uint32_t id = history->detail_count; id--;) {
        const struct raw_detail *detail = &history->details[id];
        if (detail->filled == detail->size)
            lookup_add(&latest, (uint64_t[]){detail->start, detail->context, detail->kind},
                       3 * sizeof(uint64_t), id);
    }
    for (uint32_t i = 0; history->detail_count && i < history->piece_count; i++) {
        struct call_piece *piece = &history->pieces[i];
        for (uint32_t kind = 0; kind < KPRF_DETAIL_KINDS; kind++)
            piece->details[kind] =
                1 + lookup_find(&latest, (uint64_t[]){piece->start, piece->record, kind},
                                3 * sizeof(uint64_t));
    }
    lookup_clear(&latest);
}

/* The fewest digits that give the same number. */
static char *text_of_real(double value, bool is_float)
{
    for (int digits = 1;; digits++) {
        char *text = format_text("%.*g", digits, value);
        bool is_same = is_float ? strtof(text, NULL) == (float)value : strtod(text, NULL) == value;
        if ((is_same && !strstr(text, "e+0")) || digits == DBL_DECIMAL_DIG)
            return text;
        free(text);
    }
}

static char *text_of_item(uint8_t type, const unsigned char *value, size_t size, uint32_t *form)
{
    union {
        int64_t whole;
        uint64_t bits;
        double real;
        float single;
    } number = {0};

    memcpy(&number, value, least(size, sizeof number));
    *form = VALUE_NUMBER;
    switch (type) {
    case KPRF_ITEM_SIGNED:
        return format_text("%" PRId64, number.whole);
    case KPRF_ITEM_UNSIGNED:
        return format_text("%" PRIu64, number.bits);
    case KPRF_ITEM_REAL:
        number.real = size == sizeof(float) ? number.single : number.real;
        *form = isfinite(number.real) ? VALUE_NUMBER : VALUE_WORD;
        return text_of_real(number.real, size == sizeof(float));
    case KPRF_ITEM_POINTER:
        *form = VALUE_WORD;
        return format_text("0x%" PRIx64, number.bits);
    case KPRF_ITEM_WORD:
    case KPRF_ITEM_TEXT:
    case KPRF_ITEM_CUT_TEXT:
        *form = type == KPRF_ITEM_WORD ? VALUE_WORD : VALUE_TEXT;
        bool is_cut = type == KPRF_ITEM_CUT_TEXT || memchr(value, 0, size);
        return format_text("%.*s%s", (int)size, (const char *)value, is_cut ? ELLIPSIS : "");
    default:
        *form = VALUE_UNKNOWN;
        return copy_text("");
    }
}

static void add_items(struct profile *profile, uint32_t track, uint32_t call,
                      const struct raw_detail *raw)
{
    for (size_t at = 0; at + KPRF_ITEM_HEAD <= raw->size;) {
        const unsigned char *item = raw->bytes + at, *name = item + KPRF_ITEM_HEAD;
        if ((at += (size_t)KPRF_ITEM_HEAD + item[1] + item[2]) > raw->size)
            return;
        struct detail detail = {.track = track, .call = call, .kind = raw->kind};
        char *title = format_text("%.*s", item[1], (const char *)name);
        char *value = text_of_item(item[0], name + item[1], item[2], &detail.form);
        detail.name = profile_text(profile, title);
        detail.value = profile_text(profile, value);
        APPEND(profile->timeline.details, profile->timeline.detail_count, detail);
        free(title);
        free(value);
    }
}

/* Every piece of a call shows the latest that any of them was given. */
void details_fill_track(struct profile *profile, const struct history *history, uint32_t track)
{
    struct call_piece *pieces = history->pieces;

    if (!history->detail_count)
        return;
    for (uint32_t i = 0; i < history->piece_count; i++)
        for (uint32_t kind = 0; pieces[i].previous != NO_ID && kind < KPRF_DETAIL_KINDS; kind++)
            if (!pieces[i].details[kind])
                pieces[i].details[kind] = pieces[pieces[i].previous].details[kind];
    for (uint32_t i = history->piece_count; i--;)
        if (pieces[i].previous != NO_ID)
            memcpy(pieces[pieces[i].previous].details, pieces[i].details, sizeof pieces[i].details);
    for (uint32_t i = 0; i < history->piece_count; i++)
        for (uint32_t kind = 0; pieces[i].id != NO_ID && kind < KPRF_DETAIL_KINDS; kind++)
            if (pieces[i].details[kind])
                add_items(profile, track, pieces[i].id,
                          &history->details[pieces[i].details[kind] - 1]);
}

void details_free(struct history *history)
{
    for (uint32_t i = 0; i < history->detail_count; i++)
        free(history->details[i].bytes);
    free(history->details);
}
