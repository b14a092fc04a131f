#include "features/instrument/unwinders.h"

#include <dlfcn.h>
#include <string.h>

#include "code/cfi.h"
#include "code/linkage.h"

#if defined __x86_64__ && __GLIBC_PREREQ(2, 35)

#pragma weak _dl_find_object

/* An unwinder is done with one long before so many more are made. */
#define TABLES 256

/* An .eh_frame_hdr with no index, a common entry and one frame's entry. */
struct __attribute__((packed, aligned(8))) table {
    uint8_t header[4];
    const void *entries;
    uint32_t common_size, common_id;
    uint8_t common[16];
    uint32_t size, distance_to_common;
    uint64_t start, length;
    uint8_t rule[5];
    uint64_t return_address;
    uint8_t padding[3];
    uint32_t end;
};

/* The frame ends a word below the stack pointer, or it could not be told from the next. */
static const struct table blank = {
    .header = {1, 0, 0xff, 0xff},
    .common_size = 20,
    .common = {1, 'z', 'S', 0, 1, 0x78, 16, 0, /* a signal frame, in units of -8 */
               0x12, 7, 1,                     /* def_cfa_sf: %rsp - 8 */
               0x15, 7, 0x7f},                 /* val_offset_sf: %rsp = CFA + 8 */
    .size = 36,
    .distance_to_common = 28,
    .length = 1,
    .rule = {0, 0x16, 16, 9, 0x0e}}; /* val_expression: %rip = a constant */

static int find_object(void *address, struct dl_find_object *found)
{
    static struct table tables[TABLES];
    static uint32_t made;

    if (_dl_find_object(address, found) == 0)
        return 0;
    uintptr_t origin = cfi_described_as((uintptr_t)address);
    if (origin == (uintptr_t)address || _dl_find_object((void *)origin, found) != 0)
        return -1;
    struct table *table = &tables[atomic_add(&made, 1) % TABLES];
    *table = blank;
    table->entries = (const char *)table + offsetof(struct table, common_size);
    table->start = (uintptr_t)address;
    table->return_address = origin;
    found->dlfo_eh_frame = table;
    return 0;
}

static void point_slot(const struct image *image, bool is_entering)
{
    struct linkage module;

    if (!_dl_find_object || image_segment(image, (uintptr_t)runtime_text_start) ||
        !linkage_read(&module, *image))
        return;
    for (struct slot slot = {0}; linkage_next_slot(&module, &slot);) {
        uintptr_t old = load_relaxed(slot.place);

        if (slot.is_import && strcmp(slot.name, "_dl_find_object") == 0 &&
            (is_entering || old == (uintptr_t)find_object))
            linkage_write(&module, slot.place, old,
                          (uintptr_t)(is_entering ? find_object : _dl_find_object));
    }
}

#else
#define point_slot(image, is_entering) (void)(image)
#endif

void unwinders_enter(const struct image *image)
{
    point_slot(image, true);
}

void unwinders_leave(const struct image *image)
{
    point_slot(image, false);
}
