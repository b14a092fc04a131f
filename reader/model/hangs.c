#include "model/hangs.h"

#include <stdlib.h>

#include "base/lookup.h"
#include "base/memory.h"

/* A running process's threads are copied one by one, so brief waits may never have overlapped. */
#define SURELY_OVERLAPPING_NS 50000000

/* A lock may be shared between processes, so a tid is also filed under no process. */
static void find_holders(const struct profile *profile, struct block *blocks)
{
    struct lookup ids = {0};

    for (uint32_t id = profile->thread_count; id--;) {
        const struct thread *thread = &profile->threads[id];
        lookup_add(&ids, (uint32_t[]){thread->process, (uint32_t)thread->tid}, sizeof(uint32_t[2]),
                   id);
        lookup_add(&ids, &thread->tid, sizeof thread->tid, id);
    }
    for (uint32_t id = 0; id < profile->thread_count; id++) {
        int32_t tid = blocks[id].wait ? blocks[id].wait->holder_tid : 0;
        const uint32_t key[] = {profile->threads[id].process, (uint32_t)tid};
        blocks[id].holder = tid ? lookup_find(&ids, key, sizeof key) : NO_ID;
        if (tid && blocks[id].holder == NO_ID)
            blocks[id].holder = lookup_find(&ids, &tid, sizeof tid);
    }
    lookup_clear(&ids);
}

static uint32_t lasting_holder(const struct profile *profile, const struct block *blocks,
                               uint32_t id)
{
    enum process_state state = profile->processes[profile->threads[id].process].state;
    bool is_lasting = blocks[id].wait && (state == PROCESS_KILLED ||
                                          blocks[id].wait->total_ns >= SURELY_OVERLAPPING_NS);

    return is_lasting ? blocks[id].holder : NO_ID;
}

/* A thread has one holder at most, so a walk that meets its own trail has found a cycle. */
static void find_cycles(const struct profile *profile, struct block *blocks)
{
    uint32_t *walks = allocate(profile->thread_count, sizeof *walks);

    for (uint32_t start = 0; start < profile->thread_count; start++) {
        uint32_t at = start;
        for (; at != NO_ID && !walks[at]; at = lasting_holder(profile, blocks, at))
            walks[at] = start + 1;
        for (; at != NO_ID && walks[at] == start + 1 && !blocks[at].is_deadlocked;
             at = blocks[at].holder)
            blocks[at].is_deadlocked = true;
    }
    free(walks);
}

static bool can_run(const struct profile *profile, const struct block *blocks, uint32_t id)
{
    return profile->threads[id].state != KPRF_THREAD_ENDED && !blocks[id].wait;
}

/* What a process's threads were doing. */
struct crew {
    bool has_runner, has_stuck_lock;
    bool awaits_the_world; /* a timer or I/O may yet wake one */
};

static bool waits_for(const struct block *block, enum kprf_wait_kind kind)
{
    return block->wait && block->wait->kind == kind;
}

/* Idle workers wait on conditions too, so those count only where no lock explains the hang. */
static void find_stuck(const struct profile *profile, struct block *blocks)
{
    struct crew *crews = allocate(profile->process_count, sizeof *crews);

    for (uint32_t id = 0; id < profile->thread_count; id++) {
        const struct block *block = &blocks[id];
        struct crew *crew = &crews[profile->threads[id].process];
        crew->has_runner |= can_run(profile, blocks, id);
        crew->awaits_the_world |= block->wait && !waits_for(block, KPRF_WAIT_LOCK) &&
                                  !waits_for(block, KPRF_WAIT_CONDITION) &&
                                  !waits_for(block, KPRF_WAIT_JOIN);
    }
    for (uint32_t id = 0; id < profile->thread_count; id++) {
        struct block *block = &blocks[id];
        struct crew *crew = &crews[profile->threads[id].process];
        bool may_get_it =
            block->holder == NO_ID ? crew->has_runner : can_run(profile, blocks, block->holder);
        block->is_stuck = waits_for(block, KPRF_WAIT_LOCK) && !may_get_it;
        crew->has_stuck_lock |= block->is_stuck;
    }
    for (uint32_t id = 0; id < profile->thread_count; id++) {
        const struct crew *crew = &crews[profile->threads[id].process];
        if (!crew->has_runner && !crew->awaits_the_world && !crew->has_stuck_lock)
            blocks[id].is_stuck = waits_for(&blocks[id], KPRF_WAIT_CONDITION);
    }
    free(crews);
}

struct block *find_blocks(const struct profile *profile)
{
    struct block *blocks = allocate(profile->thread_count, sizeof *blocks);

    for (uint32_t i = 0; i < profile->waits.count; i++) {
        const struct wait *wait = &profile->waits.items[i];
        if (wait->open_count && wait->thread != NO_ID &&
            profile->threads[wait->thread].thread_count <= 1)
            blocks[wait->thread].wait = wait;
    }
    for (uint32_t id = 0; id < profile->thread_count; id++)
        blocks[id].sighting = NO_ID;
    for (uint32_t i = 0; i < profile->sighting_count; i++)
        if (!blocks[profile->sightings[i].thread].wait)
            blocks[profile->sightings[i].thread].sighting = profile->sightings[i].context;
    find_holders(profile, blocks);
    find_cycles(profile, blocks);
    find_stuck(profile, blocks);
    return blocks;
}
