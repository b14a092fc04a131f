#include "features/attach/called_slots.h"

#include "base/heap.h"

enum { IS_CALLED = 1, IS_READ = 2 };

typedef int32_t __attribute__((aligned(1))) any_distance;

/* Of the module that was asked about last. */
static struct {
    uintptr_t module;
    uintptr_t first, size; /* the stretch that holds its address slots */
    uint8_t *uses;         /* of each word there */
} known;

static bool follows_branch(const uint8_t *distance)
{
    enum { INDIRECT = 0xff, CALL_BY_DISTANCE = 0x15, JUMP_BY_DISTANCE = 0x25 };

    return distance[-2] == INDIRECT &&
           (distance[-1] == CALL_BY_DISTANCE || distance[-1] == JUMP_BY_DISTANCE);
}

/* Instructions are not told apart. Bytes that name a slot by chance only leave it alone. */
static void search(const uint8_t *code, size_t size)
{
    const uintptr_t first = known.first, stretch = known.size;

    for (const uint8_t *at = code + 2; at + sizeof(any_distance) <= code + size; at++) {
        uintptr_t offset =
            (uintptr_t)(at + sizeof(any_distance) + *(const any_distance *)at) - first;

        if (unlikely(offset < stretch) && offset % sizeof offset == 0)
            known.uses[offset / sizeof offset] |= follows_branch(at) ? IS_CALLED : IS_READ;
    }
}

static void learn(const struct linkage *module)
{
    uintptr_t first = UINTPTR_MAX, end = 0;

    for (struct slot slot = {0}; linkage_next_slot(module, &slot);) {
        if (slot.use == SLOT_ADDRESS) {
            first = MIN(first, (uintptr_t)slot.place);
            end = MAX(end, (uintptr_t)(slot.place + 1));
        }
    }
    if (known.uses)
        heap_free(known.uses, known.size / sizeof(uintptr_t));
    known = (__typeof__(known)){(uintptr_t)module->dynamic, first, end - first,
                                heap_alloc((end - first) / sizeof(uintptr_t))};
    for (size_t i = 0; known.uses && i < module->image.header_count; i++) {
        const Elf64_Phdr *segment = &module->image.headers[i];

        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && segment->p_flags & PF_R)
            search((const uint8_t *)(module->image.bias + segment->p_vaddr), segment->p_filesz);
    }
}

bool called_slots_has(const struct linkage *module, const struct slot *slot)
{
    uintptr_t place = (uintptr_t)slot->place;

    if (slot->use != SLOT_ADDRESS)
        return slot->use == SLOT_CALL;
    if (known.module != (uintptr_t)module->dynamic || place - known.first >= known.size)
        learn(module);
    return known.uses && known.uses[(place - known.first) / sizeof place] == IS_CALLED;
}
