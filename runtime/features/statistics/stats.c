#include "features/statistics/stats.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/lock.h"
#include "base/map.h"
#include "base/message.h"
#include "features/statistics/peer.h"
#include "process/process.h"
#include "record/feature.h"

/* The value is in the profile if there is one with room, and otherwise in `own_value`. */
struct kprf_stat {
    int64_t *value, own_value, at_fork;
    struct kprf_stat *next;
    struct kprf_stat_info info;
};

static struct kprf_stat *first, **last = &first;
static struct map by_name;
static uint32_t count;
static THREAD_LOCAL bool is_forking;

/* By the time that a child looks, its parent may have changed the file that they share. */
static void before_fork(void)
{
    for (struct kprf_stat *stat = load_acquire(&first); stat; stat = load_acquire(&stat->next))
        stat->at_fork = load_relaxed(stat->value);
    is_forking = true;
}

static void after_fork(void)
{
    is_forking = false;
}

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
    struct kprf_stat *stat = (void *)map_get(&by_name, map_text_key(name));

    if (stat)
        return stat->info.kind == kind ? stat : refuse("that statistic exists, with another kind");
    if (!(stat = heap_alloc(sizeof *stat)) ||
        !map_put(&by_name, map_text_key(name), (uintptr_t)stat))
        return refuse("there is no memory for a statistic");
    if (!count)
        pthread_atfork(before_fork, after_fork, after_fork);
    stat->value = &stat->own_value;
    stat->info.id = ++count;
    stat->info.kind = kind;
    memcpy(stat->info.name, name, strlen(name) + 1);
    if (gate.value > GATE_SHUT)
        move_into_profile(stat);
    store_release(last, stat);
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
static void leave_parents_profile(bool is_intact)
{
    (void)is_intact;
    for (struct kprf_stat *stat = first; stat; stat = stat->next) {
        bool is_level = stat->info.kind == KPRF_GAUGE || stat->info.kind == KPRF_BYTES;
        int64_t level = is_forking ? stat->at_fork : load_relaxed(stat->value);
        stat->own_value = is_level ? level : 0;
        stat->value = &stat->own_value;
    }
}

static void move_all_into_profile(void)
{
    for (struct kprf_stat *stat = first; stat; stat = stat->next)
        move_into_profile(stat);
}

struct feature stats_feature = {.start = move_all_into_profile, .fork = leave_parents_profile};
