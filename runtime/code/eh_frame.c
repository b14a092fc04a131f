#include "code/eh_frame.h"

#include "base/heap.h"
#include "base/sort.h"
#include "code/dwarf.h"
#include "code/elf_file.h"
#include "code/image.h"

#define SMALLEST_ENTRY 20

static struct {
    struct pair *entries;
    size_t count;
} program_index;

/* Returns how its entries encode addresses, or -1 for a form that we do not know. */
static int parse_common(const uint8_t *at, struct eh_entry *entry)
{
    uint64_t length = dwarf_fixed(&at, 4);
    int encoding = 0;

    entry->common_end = at + length;
    at += 4;
    uint8_t version = *at++;
    const uint8_t *letter = at;
    while (*at++)
        continue;
    if (*letter++ != 'z')
        return -1;
    entry->code_unit = dwarf_uleb(&at);
    entry->data_unit = dwarf_sleb(&at);
    if ((version == 1 ? *at++ : dwarf_uleb(&at)) != DWARF_RETURN)
        return -1;
    length = dwarf_uleb(&at);
    entry->common = at + length;
    entry->is_signal_frame = false;
    for (; *letter; letter++) {
        if (*letter == 'R') {
            encoding = *at++;
        } else if (*letter == 'L') {
            at++;
        } else if (*letter == 'P') {
            unsigned form = *at++;
            dwarf_pointer(&at, form);
        }
        entry->is_signal_frame |= *letter == 'S';
    }
    return encoding;
}

static bool parse_entry(const uint8_t *at, struct eh_entry *entry)
{
    uint64_t length = dwarf_fixed(&at, 4);
    const uint8_t *body = at;
    uint64_t back_to_common = dwarf_fixed(&at, 4);
    int encoding = back_to_common ? parse_common(body - back_to_common, entry) : -1;

    if (encoding < 0)
        return false;
    entry->start = dwarf_pointer(&at, (unsigned)encoding);
    entry->end = entry->start + dwarf_pointer(&at, (unsigned)encoding & POINTER_FORM);
    uint64_t augmentation = dwarf_uleb(&at);
    entry->own = at + augmentation;
    entry->own_end = body + length;
    return true;
}

static const uint8_t *search_table(const uint8_t *header, uintptr_t pc)
{
    const uint8_t *at = header + 4;

    if (header[0] != 1 || header[3] != (POINTER_FROM_DATA | POINTER_S32))
        return NULL;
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

static const uint8_t *search_index(uintptr_t pc)
{
    size_t after = sort_lower_bound(program_index.entries, program_index.count, pc + 1);

    return after ? (const uint8_t *)program_index.entries[after - 1].value : NULL;
}

bool eh_frame_find(uintptr_t pc, struct eh_entry *entry)
{
    struct image image;

    if (!image_find(pc, false, &image))
        return false;
    const Elf64_Phdr *table = image_header(&image, PT_GNU_EH_FRAME);
    const uint8_t *found =
        table ? search_table((const uint8_t *)(image.bias + table->p_vaddr), pc) : search_index(pc);
    return found && parse_entry(found, entry) && pc >= entry->start && pc < entry->end;
}

static void build_index(const uint8_t *at, size_t size)
{
    const uint8_t *end = at + size;
    size_t capacity = size / SMALLEST_ENTRY, count = 0;
    struct pair *entries = heap_alloc(capacity * sizeof *entries);

    while (entries && at + 4 <= end && count < capacity) {
        const uint8_t *start = at;
        uint64_t length = dwarf_fixed(&at, 4);
        struct eh_entry entry;
        if (length > (size_t)(end - at))
            break;
        if (length && parse_entry(start, &entry))
            entries[count++] = (struct pair){entry.start, (uintptr_t)start};
        at += length;
    }
    sort_pairs(entries, count);
    program_index.entries = entries;
    program_index.count = count;
}

void eh_frame_index_program(void)
{
    struct image program = image_of_program();
    struct elf_file file;

    if (image_header(&program, PT_GNU_EH_FRAME) || !elf_file_open(&file, ELF_FILE_OF_PROGRAM))
        return;
    const Elf64_Shdr *section = elf_file_section(&file, ".eh_frame");
    if (section && image_segment(&program, program.bias + section->sh_addr))
        build_index((const uint8_t *)(program.bias + section->sh_addr), section->sh_size);
    elf_file_close(&file);
}
