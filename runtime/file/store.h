/* Sections and records in the profile. Unless it says otherwise, a function needs the
 * write lock. */
#ifndef KPRF_STORE_H
#define KPRF_STORE_H

#include "file/mapping.h"

/* As the profile fills, the less vital is refused first. */
enum store_rank {
    STORE_PATHS,   /* up to three quarters of the cap */
    STORE_FIGURES, /* up to fifteen sixteenths */
    STORE_NAMES,
};

/* Hands out records of one kind from ever larger sections. */
struct pool {
    struct kprf_section *section;
    uint32_t capacity, record_size;
    enum kprf_section_kind kind;
    enum store_rank rank;
    kprf_ref owner;
};

extern HIDDEN struct kprf_process *store_process;

/* Creates the profile, with a blank process record. */
bool store_open(void);
uint64_t store_size(void);
bool store_has_room(enum store_rank rank);

/* Once the process record is filled in. Readers take the file for a profile from then on. */
void store_publish(void);

/* What the file said when we last wrote there. */
extern HIDDEN struct store_seal {
    uint64_t start_unix_ns;
    const struct kprf_section *newest;
} store_seal;

/* The rest need no lock, and signal handlers may call them.
 *
 * Anybody may truncate the file or copy another onto it, at any moment. So no reference that was
 * read from it may be followed unchecked. */
INLINE bool store_holds(kprf_ref ref)
{
    return ref <= load_relaxed(&mapping.last_ref);
}

INLINE void *store_at(kprf_ref ref)
{
    return mapping.base + (size_t)(likely(store_holds(ref)) ? ref : 0) * KPRF_REF_UNIT;
}

INLINE kprf_ref store_ref(const void *record)
{
    return (kprf_ref)((size_t)((const char *)record - mapping.base) / KPRF_REF_UNIT);
}

/* Not by its `offset`, which is lost if the file is truncated under a running hook. */
INLINE char *store_first_record(const struct kprf_section *section)
{
    return (char *)ROUND_UP((uintptr_t)(section + 1), CACHE_LINE);
}

/* Whether both ends of the file are still as we wrote them. */
INLINE bool store_is_intact(void)
{
    const struct kprf_section *newest = load_acquire(&store_seal.newest);

    return store_process->start_unix_ns == store_seal.start_unix_ns &&
           newest->offset == (uint64_t)(store_first_record(newest) - mapping.base);
}

INLINE void *store_record(const struct kprf_section *section, size_t index)
{
    return store_first_record(section) + index * section->record_size;
}

void store_note_limit(enum kprf_limit limit);
bool store_is_full(enum store_rank rank);

/* Copies a record into a pool of one thread's own. Takes the lock only for a new section.
 * NULL if there is no room. */
void *store_add_to(struct pool *pool, const void *record, size_t size);
/* The same for the process's pool of a kind. */
void *store_add(enum kprf_section_kind kind, const void *record, size_t size);
/* An empty section for `capacity` records, which the caller fills and counts. */
struct kprf_section *store_section(const struct pool *shape, uint32_t capacity);

/* 0 if there is no room. */
kprf_ref store_bytes(const char *bytes, size_t size);
kprf_ref store_string(const char *text);

/* Visits every record of a kind: while ((record = store_next(&walk))). Needs the read lock. */
struct store_walk {
    enum kprf_section_kind kind;
    const struct kprf_section *section;
    uint32_t index;
};

void *store_next(struct store_walk *walk);

#endif
