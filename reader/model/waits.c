#include "model/waits.h"

#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "model/build.h"
#include "model/filter.h"

bool function_is_preemption(const struct function *function)
{
    return function->flags & FUNCTION_WAIT && function->symbol &&
           strcmp(function->symbol, PREEMPTED_NAME) == 0;
}

void wait_add(struct wait *sum, const struct wait *part)
{
    sum->kind = sum->kind ? sum->kind : part->kind;
    sum->count = plus(sum->count, part->count);
    sum->open_count = plus(sum->open_count, part->open_count);
    sum->total_ns = plus(sum->total_ns, part->total_ns);
    sum->max_ns = greatest(sum->max_ns, least(part->max_ns, NUMBER_MAX));
}

/* A profile's equal texts share one address. */
static uint32_t id_of(struct lookup *ids, const struct wait *wait, uint32_t new_id)
{
    const uint64_t key[] = {wait->tree,   wait->context, wait->call,
                            wait->waiter, wait->holder,  (uintptr_t)wait->object};

    return lookup_add(ids, key, sizeof key, new_id);
}

static uint32_t waiter_through(const struct profile *profile, const struct wait *wait,
                               const char *through)
{
    uint32_t waiter = wait->waiter, at = wait->context;

    if (!through || waiter == NO_ID)
        return waiter;
    while (at != NO_ID && profile->contexts[at].function != waiter)
        at = profile->contexts[at].parent;
    while (at != NO_ID && function_matches(&profile->functions[waiter], through) &&
           (at = profile->contexts[at].parent) != NO_ID)
        waiter = profile->contexts[at].function;
    return waiter;
}

static int compare_rows(const void *left, const void *right)
{
    const struct wait *a = &((const struct wait_row *)left)->sum;
    const struct wait *b = &((const struct wait_row *)right)->sum;
    int order = COMPARE(b->total_ns, a->total_ns);

    order = order ? order : COMPARE(b->count, a->count);
    order = order ? order : strcmp(a->object ? a->object : "", b->object ? b->object : "");
    order = order ? order : COMPARE(a->call, b->call);
    order = order ? order : COMPARE(a->waiter, b->waiter);
    return order ? order : COMPARE(a->context, b->context);
}

/* The time that each row spent behind each of its holders. */
struct blame {
    struct lookup ids;
    uint64_t *ns;
    uint32_t count;
};

static void blame_holder(struct blame *blame, struct wait_row *row, uint32_t row_id,
                         const struct wait *wait)
{
    const uint32_t key[] = {row_id, wait->holder};
    uint32_t id = lookup_add(&blame->ids, key, sizeof key, blame->count);

    if (id >= blame->count)
        APPEND(blame->ns, blame->count, 0);
    blame->ns[id] = plus(blame->ns[id], wait->total_ns);
    if (blame->ns[id] >= row->holder_ns) {
        row->holder_ns = blame->ns[id];
        row->sum.holder = wait->holder;
    }
}

struct wait_row *waits_group(const struct profile *profile, bool by_path, const char *through,
                             uint32_t *count)
{
    struct wait_row *rows = allocate(profile->waits.count, sizeof *rows);
    struct lookup ids = {0};
    struct blame blame = {0};

    *count = 0;
    for (uint32_t i = 0; i < profile->waits.count; i++) {
        const struct wait *wait = &profile->waits.items[i];
        const struct wait blank = {.context = by_path ? wait->context : NO_ID,
                                   .call = wait->call,
                                   .waiter = waiter_through(profile, wait, through),
                                   .holder = NO_ID,
                                   .object = wait->object};
        uint32_t id = id_of(&ids, &blank, *count);
        if (id == *count)
            rows[(*count)++].sum = blank;
        wait_add(&rows[id].sum, wait);
        if (wait->holder != NO_ID)
            blame_holder(&blame, &rows[id], id, wait);
    }
    qsort(rows, *count, sizeof *rows, compare_rows);
    lookup_clear(&ids);
    lookup_clear(&blame.ids);
    free(blame.ns);
    return rows;
}

const char *wait_kind_name(uint32_t kind)
{
    static const char *const names[] = {
        [KPRF_WAIT_LOCK] = "lock",   [KPRF_WAIT_CONDITION] = "condition", [KPRF_WAIT_JOIN] = "join",
        [KPRF_WAIT_SLEEP] = "sleep", [KPRF_WAIT_POLL] = "poll",           [KPRF_WAIT_IO] = "io"};

    return kind < LENGTH(names) ? names[kind] : NULL;
}

void waits_finish(struct profile *profile)
{
    struct waits *waits = &profile->waits;

    waits->rows = waits_group(profile, false, NULL, &waits->row_count);
    for (uint32_t i = 0; i < waits->row_count; i++)
        waits->total_ns = plus(waits->total_ns, waits->rows[i].sum.total_ns);
}
