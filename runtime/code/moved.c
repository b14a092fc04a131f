#include "code/moved.h"

static struct moved_area *areas;

void moved_add(struct moved_area *area)
{
    area->next = areas;
    store_release(&areas, area);
}

static const struct moved_area *area_at(uintptr_t address)
{
    const struct moved_area *area = load_acquire(&areas);

    while (area && address - area->start >= area->size)
        area = area->next;
    return area;
}

bool moved_holds(uintptr_t address, size_t size)
{
    const struct moved_area *area = area_at(address);

    return area && size <= area->start + area->size - address;
}

/* NULL in the ways to the hooks, which come first. */
static const struct kprf_plan_place *place_at(const struct moved_area *area, uintptr_t address)
{
    uint32_t low = 0, high = area ? area->place_count : 0;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (area->places[middle].offset <= address - area->start)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &area->places[low - 1] : NULL;
}

bool moved_leads_to_hook(uintptr_t address)
{
    const struct moved_area *area = area_at(address);

    return area && !place_at(area, address);
}

uintptr_t moved_origin(uintptr_t address)
{
    const struct moved_area *area = area_at(address);
    const struct kprf_plan_place *place = place_at(area, address);

    return place ? area->bias + place->address : address;
}

uintptr_t moved_function(uintptr_t address)
{
    const struct moved_area *area = area_at(address);
    const struct kprf_plan_place *place = place_at(area, address);

    return place ? area->bias + place->function : 0;
}

uintptr_t moved_owner(uintptr_t start)
{
    for (const struct moved_area *area = load_acquire(&areas); area; area = area->next) {
        for (uint32_t low = 0, high = area->piece_count; low < high;) {
            uint32_t middle = low + (high - low) / 2;
            uintptr_t found = area->bias + area->pieces[middle].start;

            if (found == start)
                return area->bias + area->pieces[middle].function;
            if (found < start)
                low = middle + 1;
            else
                high = middle;
        }
    }
    return 0;
}
