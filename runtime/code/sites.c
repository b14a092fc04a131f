#include "code/sites.h"

#include <string.h>
#include <sys/stat.h>

#include "code/eh_frame.h"
#include "code/patch.h"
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
    enum { DIRECT_CALL = 0xe8, ADDRESS_PREFIX = 0x67, DIRECT_SIZE = 5, INDIRECT_SIZE = 6 };
    uintptr_t start = unwind_function_of(hook_pc);

    if (start && hook_pc - start <= LONGEST_PREFIX)
        return start;
    const uint8_t *end = (const uint8_t *)hook_pc;
    bool is_direct = end[-DIRECT_SIZE] == DIRECT_CALL && end[-INDIRECT_SIZE] != ADDRESS_PREFIX;
    const uint8_t *call = end - (is_direct ? DIRECT_SIZE : INDIRECT_SIZE);
    bool has_landing_pad = memcmp(call - 4, "\xf3\x0f\x1e\xfa", 4) == 0;
    return (uintptr_t)(has_landing_pad ? call - 4 : call);
}

/* Instructions are not told apart, but no other bytes spell out the hook's exact distance. */
bool sites_next_jump(uintptr_t pc, uintptr_t hook, struct branch *jump)
{
    enum { SHORTEST_JUMP = 4 };
    struct eh_entry function;

    if (!eh_frame_find(pc, &function))
        return false;
    for (uintptr_t at = MAX(function.start, jump->address + 1); at + SHORTEST_JUMP <= function.end;
         at++) {
        *jump = machine_jump_at(at);
        if (jump->size >= SHORTEST_JUMP && machine_target(jump) == hook)
            return true;
    }
    return false;
}

/* A folder has two links, and one for each folder in it. */
static bool is_only_thread(void)
{
    struct stat tasks;

    return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3;
}

bool sites_change(const struct branch *from, const struct branch *to)
{
    size_t first = 0, end = to->size;

    if (!to->size || memcmp((const void *)to->address, to->bytes, to->size) == 0)
        return to->size;
    if (sites_refusal || memcmp((const void *)from->address, from->bytes, from->size) != 0)
        return false;
    while (from->bytes[first] == to->bytes[first])
        first++;
    while (from->bytes[end - 1] == to->bytes[end - 1])
        end--;
    if (!patch_is_atomic(to->address + first, end - first) && !is_only_thread())
        return false;
    sites_refusal = patch_write(to->address + first, to->bytes + first, end - first);
    return !sites_refusal;
}

enum pad sites_fill_pad(const struct branch *call, const struct stub_plan *plan)
{
    uint8_t code[MACHINE_PAD_SIZE];

    if (machine_pad_after(call) == PAD_UNUSED && !sites_refusal) {
        machine_make_pad(call, plan, code);
        sites_refusal = patch_write(machine_pad_address(call), code, sizeof code);
    }
    return machine_pad_after(call);
}

struct branch sites_idle_form(const struct branch *site)
{
    enum pad pad = sites_fill_pad(site, NULL);

    if (pad == PAD_NONE)
        return machine_silenced(site);
    return pad == PAD_DOES_NOTHING ? machine_into_pad(site) : machine_over_pad(site);
}
