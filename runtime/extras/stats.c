#include "extras/stats.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/lock.h"
#include "base/message.h"
#include "extras/peer.h"
#include "process/process.h"

/* The value is in the profile if there is one with room, and otherwise in `own_value`. */
struct kprf_stat {
    int64_t *value, own_value;
    struct kprf_stat *next;
    struct kprf_stat_info info;
};

static struct kprf_stat *first, **last = &first;
static uint32_t count;

static void move_into_profile(struct kprf_stat *stat)
{
    const struct kprf_stat_record record = {.value = stat->own_value,
                                            .id = stat->info.id,
                                            .type = stat->info.kind,
                                            .name = store_string(stat->info.name)};
    struct kprf_stat_record *stored =
        record.name ? store_add(KPRF_SECTION_STATS, &record, sizeof record) : NULL;

    if (stored)
        stat->value = &stored->value;
}

static kprf_stat *refuse(const char *cause)
{
    message_fail(EINVAL, cause);
    return NULL;
}

static kprf_stat *open_locked(const char *name, enum kprf_stat_kind kind)
{
    struct kprf_stat *stat = first;

    while (stat && strcmp(stat->info.name, name) != 0)
        stat = stat->next;
    if (stat)
        return stat->info.kind == kind ? stat : refuse("that statistic exists, with another kind");
    if (!(stat = heap_alloc(sizeof *stat)))
        return refuse("there is no memory for a statistic");
    stat->value = &stat->own_value;
    stat->info.id = ++count;
    stat->info.kind = kind;
    memcpy(stat->info.name, name, strlen(name) + 1);
    if (gate.value > GATE_SHUT)
        move_into_profile(stat);
    *last = stat;
    last = &stat->next;
    return stat;
}

kprf_stat *stats_open(const char *name, enum kprf_stat_kind kind)
{
    if (!name || !*name || strlen(name) >= sizeof first->info.name)
        return refuse("a statistic's name must have 1 to 127 bytes");
    if (kind < KPRF_COUNTER || kind > KPRF_NANOSECONDS)
        return refuse("that is no kind of statistic");
    process_start();
    lock_write();
    kprf_stat *stat = open_locked(name, kind);
    lock_release();
    return stat;
}

/* A child of _Fork has yet to leave its parent's file. */
static int64_t *value_of(const kprf_stat *stat)
{
    if (unlikely(!gate.value))
        process_start();
    return stat->value;
}

void stats_add(kprf_stat *stat, int64_t amount)
{
    if (stat)
        atomic_add(value_of(stat), amount);
}

void stats_set(kprf_stat *stat, int64_t value)
{
    if (stat)
        store_release(value_of(stat), value);
}

int64_t stats_get(const kprf_stat *stat)
{
    return stat ? load_relaxed(value_of(stat)) : 0;
}

int stats_list(int pid, struct kprf_stat_info *stats, size_t capacity, size_t *total)
{
    int error = 0;

    if (!total || (capacity && !stats))
        return message_fail(EINVAL, "the list and its count need a place to go");
    *total = 0;
    lock_write();
    if (pid && pid != getpid()) {
        error = peer_list_stats(pid, stats, capacity, total);
    } else {
        for (const struct kprf_stat *stat = first; stat; stat = stat->next, ++*total) {
            if (*total < capacity) {
                stats[*total] = stat->info;
                stats[*total].value = load_relaxed(stat->value);
            }
        }
    }
    lock_release();
    return error;
}

/* Counters and times start again, so that a sum over processes is right. Levels carry on. */
void stats_before_new_profile(void)
{
    for (struct kprf_stat *stat = first; stat; stat = stat->next) {
        bool is_level = stat->info.kind == KPRF_GAUGE || stat->info.kind == KPRF_BYTES;
        stat->own_value = is_level ? load_relaxed(stat->value) : 0;
        stat->value = &stat->own_value;
    }
}

void stats_after_new_profile(void)
{
    for (struct kprf_stat *stat = first; stat; stat = stat->next)
        move_into_profile(stat);
}
