#include "code/sites.h"

#include <string.h>

#include "code/eh_frame.h"
#include "code/linkage.h"
#include "code/moved.h"
#include "code/patch.h"
#include "code/stubs.h"
#include "code/unwind.h"

/* A compiler may put landing pads, a stack check or the user's own padding before the hook. */
#define LONGEST_PREFIX 128

int sites_refusal;

struct branch sites_call_before(uintptr_t hook_pc)
{
    struct branch call = machine_call_before(hook_pc);

    return !in_runtime(hook_pc) && in_runtime(machine_target(&call)) ? call : (struct branch){0};
}

uintptr_t sites_function_start(uintptr_t hook_pc)
{
    uintptr_t start = unwind_function_of(hook_pc);

    if (start && moved_origin(hook_pc) - start <= LONGEST_PREFIX)
        return start;
    return machine_start_before(hook_pc);
}

/* Instructions are not told apart, but no other bytes spell out the hook's exact distance. */
bool sites_next_jump(uintptr_t pc, uintptr_t hook, struct branch *jump)
{
    enum { SHORTEST_JUMP = 4 };
    struct eh_entry function;

    if (!hook || !eh_frame_find(pc, &function))
        return false;
    for (uintptr_t at = MAX(function.start, jump->address + 1); at + SHORTEST_JUMP <= function.end;
         at++) {
        *jump = machine_jump_at(at);
        if (jump->size >= SHORTEST_JUMP && machine_target(jump) == hook)
            return true;
    }
    return false;
}

uintptr_t sites_target(const struct branch *branch)
{
    const struct stub *stub = branch->size ? stubs_at(machine_next(branch)) : NULL;

    return stub ? sites_function_start(stub->plan.body) : machine_target(branch);
}

static bool is_import(uintptr_t place)
{
    struct linkage module;
    struct image image;

    if (!image_find(place, false, &image) || !linkage_read(&module, image))
        return false;
    for (struct slot slot = {0}; linkage_next_slot(&module, &slot);)
        if ((uintptr_t)slot.place == place)
            return slot.use != SLOT_DATA;
    return false;
}

uintptr_t sites_fixed_target(const struct branch *branch)
{
    uintptr_t slot = branch->size ? machine_slot(branch) : 0;

    return !slot || is_import(slot) ? machine_target(branch) : 0;
}

struct span_of_change {
    size_t first, end;
};

static struct span_of_change difference(const struct branch *from, const struct branch *to)
{
    struct span_of_change span = {0, to->size};

    while (span.first < span.end && from->bytes[span.first] == to->bytes[span.first])
        span.first++;
    while (span.end > span.first && from->bytes[span.end - 1] == to->bytes[span.end - 1])
        span.end--;
    return span;
}

bool sites_may_change(const struct branch *from, const struct branch *to)
{
    struct span_of_change span = difference(from, to);

    return (patch_is_atomic(to->address + span.first, span.end - span.first) &&
            machine_may_change_live(from) && machine_may_change_live(to)) ||
           patch_is_alone();
}

bool sites_change(const struct branch *from, const struct branch *to)
{
    struct span_of_change span = difference(from, to);

    if (!to->size || memcmp((const void *)to->address, to->bytes, to->size) == 0)
        return to->size;
    if (sites_refusal || memcmp((const void *)from->address, from->bytes, from->size) != 0 ||
        !sites_may_change(from, to))
        return false;
    sites_refusal =
        patch_write(to->address + span.first, to->bytes + span.first, span.end - span.first);
    return !sites_refusal;
}
