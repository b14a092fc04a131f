#include "file/store.h"

#include <string.h>

#include "base/clock.h"
#include "base/invariant.h"
#include "base/lock.h"

#define FIRST_SECTION_BYTES 448
#define LARGEST_SECTION_BYTES ((uint64_t)256 * 1024)
#define SECTIONS_IN_CAP 128

struct kprf_process *store_process;
struct store_seal store_seal;

static struct pool pools[KPRF_SECTION_KINDS];
/* A thread that has been refused must not take the lock on every call to ask again. */
static bool refused[STORE_NAMES + 1];

static struct kprf_header *header(void)
{
    return (struct kprf_header *)mapping.base;
}

uint64_t store_size(void)
{
    return header()->used;
}

void store_note_limit(enum kprf_limit limit)
{
    if (!(load_relaxed(&store_process->limits_hit) >> limit & 1))
        atomic_or(&store_process->limits_hit, UINT64_C(1) << limit);
}

static uint64_t room_for(enum store_rank rank)
{
    static const uint64_t sixteenths[] = {
        [STORE_PATHS] = 12, [STORE_FIGURES] = 15, [STORE_NAMES] = 16};

    return mapping.cap / 16 * sixteenths[rank];
}

bool store_has_room(enum store_rank rank)
{
    return store_size() < room_for(rank);
}

struct kprf_section *store_section(const struct pool *shape, uint32_t capacity)
{
    uint64_t start = store_size();
    uint64_t offset = ROUND_UP(start + sizeof(struct kprf_section), CACHE_LINE);
    uint64_t end = offset + (uint64_t)capacity * shape->record_size;

    INVARIANT(lock_is_held_for_writing());
    INVARIANT(shape->record_size % KPRF_REF_UNIT == 0);
    if (load_relaxed(&mapping.is_abandoned) || (store_process && !store_is_intact()))
        return NULL;
    if (end > room_for(shape->rank) || !mapping_reserve(end)) {
        store_note_limit(mapping.cap_cause);
        return NULL;
    }
    struct kprf_section *section = (struct kprf_section *)(mapping.base + start);
    *section = (struct kprf_section){shape->kind, shape->record_size, 0, shape->owner, offset, end};
    store_release(&header()->used, end);
    store_release(&store_seal.newest, section);
    /* So that a process that is killed leaves a good figure. */
    if (store_process)
        store_process->ticks_per_second = clock_rate();
    return section;
}

bool store_is_full(enum store_rank rank)
{
    return load_relaxed(&refused[rank]);
}

static bool extend(struct pool *pool, uint32_t least)
{
    if (store_is_full(pool->rank))
        return false;
    lock_write();
    uint64_t bytes = MAX((uint64_t)pool->capacity * pool->record_size * 2, FIRST_SECTION_BYTES);
    bytes = MIN(bytes, MIN(LARGEST_SECTION_BYTES, mapping.cap / SECTIONS_IN_CAP));
    uint32_t capacity = MAX((uint32_t)(bytes / pool->record_size), least);
    struct kprf_section *section = store_section(pool, capacity);
    if (!section)
        section = store_section(pool, capacity = least);
    if (section) {
        pool->section = section;
        pool->capacity = capacity;
    } else if (least == 1) {
        for (enum store_rank rank = STORE_PATHS; rank <= pool->rank; rank++)
            refused[rank] = true;
    }
    lock_release();
    return section != NULL;
}

static void *next_free(struct pool *pool, uint32_t records)
{
    uint64_t count = pool->section ? load_relaxed(&pool->section->count) : 0;

    if (!pool->section || count + records > pool->capacity) {
        if (!extend(pool, records))
            return NULL;
        count = 0;
    }
    return store_first_record(pool->section) + count * pool->record_size;
}

void *store_add_to(struct pool *pool, const void *record, size_t size)
{
    volatile uint64_t *place = next_free(pool, 1);

    INVARIANT(size <= pool->record_size);
    if (!place)
        return NULL;
    /* Not memcpy: the shield may be down, and the program may have its own. */
    for (size_t i = 0; i < size / sizeof *place; i++)
        place[i] = ((const uint64_t *)record)[i];
    store_release(&pool->section->count, pool->section->count + 1);
    return (void *)place;
}

static struct pool *pool_of(enum kprf_section_kind kind, size_t size)
{
    struct pool *pool = &pools[kind];

    INVARIANT(lock_is_held_for_writing());
    if (pool->kind)
        return pool;
    *pool = (struct pool){.kind = kind, .record_size = (uint32_t)size, .rank = STORE_FIGURES};
    switch (kind) {
    case KPRF_SECTION_STRINGS:
    case KPRF_SECTION_SYMBOLS:
        pool->rank = STORE_NAMES;
        break;
    case KPRF_SECTION_THREADS:
    case KPRF_SECTION_TALLIES:
    case KPRF_SECTION_ESTIMATES:
    case KPRF_SECTION_CUTS:
    case KPRF_SECTION_EVENT_COUNTS:
        /* Hooks use these on every call, so each starts a cache line and shares none. */
        pool->record_size = (uint32_t)ROUND_UP(size, CACHE_LINE);
        break;
    default:
        break;
    }
    return pool;
}

void *store_add(enum kprf_section_kind kind, const void *record, size_t size)
{
    return store_add_to(pool_of(kind, size), record, size);
}

kprf_ref store_bytes(const char *bytes, size_t size)
{
    struct pool *pool = pool_of(KPRF_SECTION_STRINGS, KPRF_REF_UNIT);
    uint32_t units = (uint32_t)(size / KPRF_REF_UNIT + 1);
    char *place = next_free(pool, units);

    if (!place)
        return 0;
    memcpy(place, bytes, size);
    store_release(&pool->section->count, pool->section->count + units);
    return store_ref(place);
}

kprf_ref store_string(const char *text)
{
    return store_bytes(text, strlen(text));
}

void *store_next(struct store_walk *walk)
{
    INVARIANT(lock_is_held());
    while (!walk->section || walk->section->kind != walk->kind ||
           walk->index >= load_acquire(&walk->section->count)) {
        uint64_t next = walk->section ? walk->section->end : header()->header_size;
        if (next >= store_size() || load_relaxed(&mapping.is_abandoned))
            return NULL;
        walk->section = (const struct kprf_section *)(mapping.base + next);
        walk->index = 0;
    }
    return store_record(walk->section, walk->index++);
}

bool store_open(void)
{
    const struct pool shape = {
        .kind = KPRF_SECTION_PROCESS, .record_size = sizeof *store_process, .rank = STORE_NAMES};

    store_process = NULL;
    store_seal.start_unix_ns = 0;
    memset(pools, 0, sizeof pools);
    memset(refused, 0, sizeof refused);
    if (!mapping_open())
        return false;
    *header() = (struct kprf_header){.version = KPRF_FORMAT_VERSION,
                                     .header_size = sizeof(struct kprf_header),
                                     .used = sizeof(struct kprf_header),
                                     .content = KPRF_CONTENT_RECORDING};
    /* The first page is reserved already, so this cannot fail. */
    struct kprf_section *section = store_section(&shape, 1);
    section->count = 1;
    store_process = store_record(section, 0);
    return true;
}

void store_publish(void)
{
    store_seal.start_unix_ns = store_process->start_unix_ns;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    memcpy(mapping.base, KPRF_MAGIC, KPRF_MAGIC_SIZE);
}
