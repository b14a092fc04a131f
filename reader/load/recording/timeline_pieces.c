/* From one thread's events to calls that nest. */
#include <stdlib.h>

#include "load/recording/details.h"

/* For sorting some pieces while the others stay where they are. */
struct key {
    uint64_t first, second, third;
    uint32_t piece;
};

static int compare_keys(const void *left, const void *right)
{
    const struct key *a = left, *b = right;

    if (a->first != b->first)
        return COMPARE(a->first, b->first);
    if (a->second != b->second)
        return COMPARE(a->second, b->second);
    return a->third != b->third ? COMPARE(a->third, b->third) : COMPARE(a->piece, b->piece);
}

static void sort_keys(struct key *keys, uint32_t count)
{
    if (count)
        qsort(keys, count, sizeof *keys, compare_keys);
}

/* By depth: when a call at that depth or further out last ended. */
static uint64_t *latest_ends(const struct timeline_reading *reading, const struct history *history,
                             uint32_t depths)
{
    uint64_t *ends = allocate(depths, sizeof *ends);

    for (uint32_t i = 0; i < history->piece_count; i++) {
        const struct call_piece *piece = &history->pieces[i];
        uint32_t depth = path_depth(reading, piece->context);
        /* A piece from before a reset overlaps the one that replaces it. */
        if (depth < depths && piece->start >= reading->recording->process->reset_tick)
            ends[depth] = greatest(ends[depth], piece->end);
    }
    for (uint32_t depth = 1; depth < depths; depth++)
        ends[depth] = greatest(ends[depth], ends[depth - 1]);
    return ends;
}

/* The innermost open context that is in the tree. */
static kprf_ref innermost_open(struct recording *recording, const struct kprf_thread *thread)
{
    return place_of(recording, thread->current).context != NO_ID ? thread->current
                                                                 : thread->cut_anchor;
}

/* They come innermost first. A running thread's contexts and ring were copied at different
 * moments, so a call that seems open may have ended, as a later one beside it then shows. */
static void add_open_calls(const struct timeline_reading *reading, struct history *history)
{
    struct recording *recording = reading->recording;
    const struct kprf_thread *thread = history->thread;
    kprf_ref ref = innermost_open(recording, thread);
    uint32_t innermost = place_of(recording, ref).context;
    struct cursor at;

    if (thread->state == KPRF_THREAD_ENDED || !thread->current || innermost == NO_ID)
        return;
    uint64_t *ends = latest_ends(reading, history, path_depth(reading, innermost) + 1);
    while (records_find(&recording->records, KPRF_SECTION_CONTEXTS, ref, &at) &&
           recording->places[at.index].context != NO_ID) {
        const struct kprf_context *context = at.record;
        struct call_piece piece = {context->opened_at, history->until,
                                   .whole_since = history->since, .flags = CALL_OPEN};
        if (piece.start && piece.start <= piece.end && name_piece(recording, ref, thread, &piece)) {
            uint64_t taken = ends[path_depth(reading, piece.context)];
            piece.start = greatest(piece.start, taken);
            /* Its entry was not counted, as in a forked child. */
            if (!context->calls)
                piece.flags |= CALL_CONTINUED | PIECE_PARTIAL;
            if (piece.start == context->opened_at || !reading->was_running)
                APPEND(history->pieces, history->piece_count, piece);
        }
        ref = context->parent;
    }
    free(ends);
}

static void clip(const struct timeline_reading *reading, struct history *history)
{
    uint64_t reset = reading->recording->process->reset_tick;
    uint64_t first = greatest(reset, reading->settings.since_tick);

    for (uint32_t i = 0; i < history->piece_count; i++) {
        struct call_piece *piece = &history->pieces[i];
        if (piece->start >= first)
            continue;
        if (piece->end <= first || (piece->start < reset && piece->flags & CALL_SET_ASIDE))
            piece->flags |= PIECE_DROPPED;
        piece->earlier += first - piece->start;
        piece->start = first;
        piece->flags |= CALL_CONTINUED | PIECE_PARTIAL;
    }
    if (history->since <= first)
        history->since = 0;
}

/* Where the clock was stopped and started at one moment, there is only one piece. */
static void join(struct history *history, uint32_t before, uint32_t after)
{
    struct call_piece *a = &history->pieces[before], *b = &history->pieces[after];

    if (b->flags & CALL_OPEN)
        b->flags &= ~(uint32_t)PIECE_PARTIAL;
    b->flags |= a->flags & PIECE_PARTIAL;
    if (a->end != b->start) {
        b->previous = before;
        return;
    }
    for (uint32_t kind = 0; kind < KPRF_DETAIL_KINDS; kind++)
        b->details[kind] = b->details[kind] ? b->details[kind] : a->details[kind];
    b->start = a->start;
    b->earlier = a->earlier;
    b->previous = a->previous;
    b->flags = (b->flags & ~(uint32_t)CALL_CONTINUED) | (a->flags & CALL_CONTINUED);
    a->flags |= PIECE_DROPPED;
}

static void join_resumed(struct history *history)
{
    struct key *keys = NULL;
    uint32_t count = 0;

    for (uint32_t i = 0; i < history->piece_count; i++) {
        const struct call_piece *piece = &history->pieces[i];
        if ((piece->flags & (PIECE_NOTED | PIECE_DROPPED)) == PIECE_NOTED)
            APPEND(keys, count, (struct key){piece->stack, piece->function, piece->start, i});
    }
    sort_keys(keys, count);
    for (uint32_t i = 1; i < count; i++) {
        const struct call_piece *a = &history->pieces[keys[i - 1].piece];
        const struct call_piece *b = &history->pieces[keys[i].piece];
        if (a->flags & CALL_SET_ASIDE && a->stack == b->stack && a->function == b->function &&
            a->end <= b->start && b->earlier >= a->earlier + (a->end - a->start))
            join(history, keys[i - 1].piece, keys[i].piece);
    }
    free(keys);
}

/* An open call has no note, so only the moment tells which piece it goes on from. Recursive calls
 * share that, and pair off from the innermost. */
static void join_open(struct history *history, uint32_t first_open)
{
    struct key *keys = NULL;
    uint32_t count = 0;

    for (uint32_t i = 0; first_open < history->piece_count && i < history->piece_count; i++) {
        const struct call_piece *piece = &history->pieces[i];
        bool is_open = i >= first_open;
        if (!(piece->flags & PIECE_DROPPED) && (is_open || piece->flags & CALL_SET_ASIDE))
            APPEND(keys, count,
                   (struct key){is_open ? piece->start : piece->end, piece->function, is_open, i});
    }
    sort_keys(keys, count);
    for (uint32_t i = 0, waiting = 0; i < count; i++) {
        if (keys[i].first != keys[waiting].first || keys[i].second != keys[waiting].second)
            waiting = i;
        if (keys[i].third && !keys[waiting].third)
            join(history, keys[waiting++].piece, keys[i].piece);
    }
    free(keys);
}

/* Here `depth` is still that of the piece's path. A call is noted after those in it. */
static int compare_pieces(const void *left, const void *right)
{
    const struct call_piece *a = left, *b = right;

    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    if (a->depth != b->depth)
        return COMPARE(a->depth, b->depth);
    return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(b->id, a->id);
}

/* A coarse clock gives calls no length, and then only their paths tell. */
static bool lies_after(const struct timeline_reading *reading, const struct call_piece *piece,
                       const struct call_piece *other)
{
    if (piece->start != other->end)
        return piece->start > other->end;
    return piece->end > other->end ||
           path_depth(reading, piece->context) <= path_depth(reading, other->context);
}

/* A call that was set aside while one in it went on was open at least as long as that one. Any
 * other piece that sticks out of its surroundings cannot be true. */
static bool make_fit(struct call_piece *pieces, uint32_t around, const struct call_piece *piece)
{
    /* No path lies within itself, so this is a second copy: one whose number was damaged, say. */
    if (around != NO_ID && pieces[around].context == piece->context &&
        pieces[around].function == piece->function &&
        (piece->context != NO_ID ||
         (pieces[around].start == piece->start && pieces[around].end == piece->end)))
        return false;
    for (uint32_t i = around; i != NO_ID && pieces[i].end < piece->end; i = pieces[i].around)
        if (!(pieces[i].flags & CALL_SET_ASIDE))
            return false;
    for (uint32_t i = around; i != NO_ID && pieces[i].end < piece->end; i = pieces[i].around)
        pieces[i].end = piece->end;
    return true;
}

static void nest(const struct timeline_reading *reading, struct history *history)
{
    struct call_piece *pieces = history->pieces;
    uint32_t *positions = allocate(history->piece_count, sizeof *positions);
    uint32_t count = 0, around = NO_ID;

    for (uint32_t i = 0; i < history->piece_count; i++) {
        struct call_piece piece = pieces[i];
        positions[piece.id] = NO_ID;
        if (piece.flags & PIECE_DROPPED)
            continue;
        while (around != NO_ID && lies_after(reading, &piece, &pieces[around]))
            around = pieces[around].around;
        if (!make_fit(pieces, around, &piece))
            continue;
        piece.around = around;
        piece.depth = around == NO_ID ? 0 : pieces[around].depth + 1;
        around = positions[piece.id] = count;
        pieces[count++] = piece;
    }
    history->piece_count = count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t previous = mapped(positions, pieces[i].previous);
        pieces[i].previous =
            previous < i && pieces[previous].end <= pieces[i].start ? previous : NO_ID;
    }
    free(positions);
}

void arrange_pieces(const struct timeline_reading *reading, struct history *history)
{
    uint32_t first_open = history->piece_count;

    history->until = reading->recording->end_tick;
    if (history->thread->state == KPRF_THREAD_ENDED)
        history->until = least(history->until, history->thread->last_tick);
    for (uint32_t i = 0; i < history->piece_count; i++)
        history->until = greatest(history->until, history->pieces[i].end);
    if (history->has_ring)
        add_open_calls(reading, history);
    else
        history->since = history->until;
    history->since = least(history->since, history->until);
    details_find_calls(history);
    clip(reading, history);
    join_resumed(history);
    join_open(history, first_open);
    for (uint32_t i = 0; i < history->piece_count; i++) {
        history->pieces[i].id = i;
        history->pieces[i].depth = path_depth(reading, history->pieces[i].context);
    }
    if (history->pieces)
        qsort(history->pieces, history->piece_count, sizeof *history->pieces, compare_pieces);
    nest(reading, history);
}
