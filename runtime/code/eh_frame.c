#include "code/eh_frame.h"

#include "code/dwarf.h"
#include "code/frame_index.h"

#define LONG_FORM UINT32_MAX

/* How an entry of either kind begins. */
struct head {
    const uint8_t *rest, *end;
    const uint8_t *common; /* NULL if it is a common information entry itself */
};

static bool read_head(const struct frame_table *table, const uint8_t *at, struct head *head)
{
    if (at < table->start || at >= table->end)
        return false;
    uint64_t length = dwarf_fixed(&at, 4);
    unsigned id_size = length == LONG_FORM && table->is_debug ? 8 : 4;
    if (length == LONG_FORM)
        length = dwarf_fixed(&at, 8);
    if (at > table->end || length > (uint64_t)(table->end - at))
        return false;
    *head = (struct head){at, at + length, NULL};
    uint64_t id = length ? dwarf_fixed(&head->rest, id_size) : 0;
    if (table->is_debug && length && (uint32_t)id != UINT32_MAX)
        head->common = table->start + id;
    else if (!table->is_debug && id)
        head->common = at - id;
    return true;
}

static void read_augmentation(const uint8_t *letter, const uint8_t *data, struct eh_entry *entry)
{
    for (; *letter; letter++) {
        if (*letter == 'R' && data < entry->common) {
            entry->encoding = *data++;
        } else if (*letter == 'L') {
            data++;
        } else if (*letter == 'P' && data < entry->common) {
            unsigned form = *data++;
            dwarf_pointer(&data, form);
        }
        entry->is_signal_frame |= *letter == 'S';
    }
}

static bool read_common(const struct head *head, struct eh_entry *entry, bool *has_data)
{
    enum { FIRST_WITH_ADDRESS_SIZES = 4 };
    const uint8_t *at = head->rest;
    uint8_t version = *at++;
    const uint8_t *letters = at;

    while (at < head->end && *at++)
        continue;
    if (at >= head->end)
        return false;
    at += version >= FIRST_WITH_ADDRESS_SIZES ? 2 : 0;
    entry->code_unit = dwarf_uleb(&at);
    entry->data_unit = dwarf_sleb(&at);
    entry->return_register = version == 1 ? *at++ : dwarf_uleb(&at);
    *has_data = *letters == 'z';
    uint64_t length = *has_data ? dwarf_uleb(&at) : 0;
    if (at > head->end || length > (uint64_t)(head->end - at))
        return false;
    entry->common = at + length;
    entry->common_end = head->end;
    read_augmentation(letters, at, entry);
    return entry->return_register <= MAX(DWARF_SP, DWARF_RETURN);
}

const uint8_t *eh_frame_after(const struct frame_table *table, const uint8_t *at)
{
    struct head head;

    return read_head(table, at, &head) ? head.end : table->end;
}

bool eh_frame_read(const struct frame_table *table, const uint8_t *at, struct eh_entry *entry)
{
    struct head own, common;
    bool has_data;

    *entry = (struct eh_entry){.bias = table->bias};
    if (!read_head(table, at, &own) || !own.common || !read_head(table, own.common, &common) ||
        common.common || !read_common(&common, entry, &has_data))
        return false;
    at = own.rest;
    entry->start = table->bias + dwarf_pointer(&at, entry->encoding);
    entry->end = entry->start + dwarf_pointer(&at, entry->encoding & POINTER_FORM);
    uint64_t length = has_data ? dwarf_uleb(&at) : 0;
    if (at > own.end || length > (uint64_t)(own.end - at))
        return false;
    entry->own = at + length;
    entry->own_end = own.end;
    return true;
}

const uint8_t *eh_frame_header(const struct image *image)
{
    const Elf64_Phdr *segment = image_header(image, PT_GNU_EH_FRAME);
    const uint8_t *header = segment ? (const uint8_t *)(image->bias + segment->p_vaddr) : NULL;

    return header && segment->p_memsz && header[0] == 1 &&
                   header[3] == (POINTER_FROM_DATA | POINTER_S32)
               ? header
               : NULL;
}

static const uint8_t *search_table(const uint8_t *header, uintptr_t pc)
{
    const uint8_t *at = header + 4;

    dwarf_pointer(&at, header[1]);
    size_t low = 0, high = dwarf_pointer(&at, header[2]);
    const struct {
        int32_t start, entry;
    } *rows = (const void *)at;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if ((uintptr_t)(header + rows[middle].start) <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? header + rows[low - 1].entry : NULL;
}

static bool find_by_header(const struct image *image, uintptr_t pc, struct eh_entry *entry)
{
    const uint8_t *header = eh_frame_header(image),
                  *found = header ? search_table(header, pc) : NULL;
    const Elf64_Phdr *segment = found ? image_segment(image, (uintptr_t)found) : NULL;

    if (!segment)
        return false;
    const uint8_t *start = (const uint8_t *)(image->bias + segment->p_vaddr);
    return eh_frame_read(&(struct frame_table){.start = start, .end = start + segment->p_memsz},
                         found, entry) &&
           pc >= entry->start && pc < entry->end;
}

bool eh_frame_find(uintptr_t pc, struct eh_entry *entry)
{
    struct image image;

    return image_find(pc, false, &image) &&
           (find_by_header(&image, pc, entry) || frame_index_find(&image, pc, entry));
}
