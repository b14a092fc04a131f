#include "record/arcs.h"

#include "base/lock.h"
#include "code/functions.h"
#include "code/modules.h"
#include "code/moved.h"

static struct map call_sites;

/* The lowest bit is left for the kind of arc. */
static uint64_t key_of(const struct kprf_call_site *site)
{
    uint64_t key = scatter(((uint64_t)site->caller << 32 | site->callee) + scatter(site->flags));

    return scatter((key ^ key >> 32) + site->address) << 2 | 2;
}

static kprf_ref find_site(struct kprf_call_site *site, enum store_rank rank)
{
    lock_read();
    kprf_ref ref = (kprf_ref)map_get(&call_sites, key_of(site));
    lock_release();
    if (ref || store_is_full(STORE_FIGURES) || !store_has_room(rank))
        return ref;
    const struct module *module = site->address ? modules_at(site->address) : NULL;
    site->module = module ? module->ref : 0;
    lock_write();
    const void *record = store_add(KPRF_SECTION_CALL_SITES, site, sizeof *site);
    if (record)
        map_put(&call_sites, key_of(site), ref = store_ref(record));
    lock_release();
    return ref;
}

struct kprf_arc *arcs_find(struct lane *lane, struct arc_source source, kprf_ref callee,
                           enum arc_kind kind)
{
    struct kprf_call_site site = {.address = moved_origin(source.site),
                                  .caller = source.caller,
                                  .callee = callee,
                                  .flags = source.flags};
    uint64_t key = key_of(&site) + kind;
    struct kprf_arc *arc = (struct kprf_arc *)map_get(&lane->arcs, key);
    struct pool *pool = &lane->arc_pools[kind];

    if (!lane->is_recording || callee <= FUNCTION_DROPPED)
        return &lane->spare_arc;
    if (arc)
        return arc;
    /* A count-only call has no other record, so it may take the last of the room. */
    if (!pool->kind)
        *pool =
            (struct pool){.kind = KPRF_SECTION_ARCS,
                          .record_size = kind == ARC_COUNTED ? KPRF_SHORT_ARC_SIZE : sizeof *arc,
                          .rank = kind == ARC_COUNTED ? STORE_NAMES : STORE_PATHS,
                          .owner = store_ref(lane->record)};
    const struct kprf_arc blank = {
        .site = store_is_full(pool->rank) ? 0 : find_site(&site, pool->rank)};
    arc = blank.site ? store_add_to(pool, &blank, pool->record_size) : NULL;
    return arc && map_put(&lane->arcs, key, (uintptr_t)arc) ? arc : &lane->spare_arc;
}

static void clear(struct kprf_arc *arc, bool is_short)
{
    arc->counted = arc->writer_state = 0;
    if (!is_short)
        arc->calls = arc->ticks = 0;
}

void arcs_clear_all(void)
{
    struct store_walk walk = {.kind = KPRF_SECTION_ARCS};

    for (struct kprf_arc *arc; (arc = store_next(&walk));)
        clear(arc, walk.section->record_size == KPRF_SHORT_ARC_SIZE);
    walk = (struct store_walk){.kind = KPRF_SECTION_CALL_SITES};
    for (struct kprf_call_site *site; (site = store_next(&walk));)
        site->spot_checks = 0;
}

void arcs_clear_lane(const struct lane *lane)
{
    for (const struct map_slot *slot = lane->arcs.slots;
         slot < lane->arcs.slots + lane->arcs.capacity; slot++)
        if (slot->key)
            clear((struct kprf_arc *)slot->value, slot->key % 2 == ARC_COUNTED);
}

void arcs_forget(void)
{
    call_sites = (struct map){0};
}
