/* Reads .eh_frame and the exception tables. libdw walks the entries and runs their rules, but does
 * not decode the addresses in them. */
#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "module.h"

enum { DWARF_RSP = 7 };

/* Past its end, it reads zeros. */
struct cursor {
    const uint8_t *at, *end;
    uint64_t address; /* of `at` */
};

struct encodings {
    uint8_t code, exception_table;
    bool has_data, is_signal_frame;
};

static uint8_t read_byte(struct cursor *cursor)
{
    if (cursor->at >= cursor->end)
        return 0;
    cursor->address++;
    return *cursor->at++;
}

static uint64_t read_leb(struct cursor *cursor)
{
    uint64_t number = 0;

    for (unsigned shift = 0, byte = 0x80; byte & 0x80; shift += 7) {
        byte = read_byte(cursor);
        number |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
    }
    return number;
}

static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding)
{
    static const unsigned sizes[8] = {
        [DW_EH_PE_absptr] = 8, [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    uint64_t place = cursor->address, number = 0;
    unsigned size = sizes[encoding & 7];

    if (encoding == DW_EH_PE_omit)
        return 0;
    if (!size)
        number = read_leb(cursor);
    for (unsigned i = 0; i < size; i++)
        number |= (uint64_t)read_byte(cursor) << 8 * i;
    if (encoding & DW_EH_PE_signed && size && size < 8 && number >> (8 * size - 1))
        number -= UINT64_C(1) << 8 * size;
    return number && (encoding & 0x70) == DW_EH_PE_pcrel ? number + place : number;
}

static struct encodings encodings_of(const Dwarf_CIE *common)
{
    struct cursor data = {common->augmentation_data,
                          common->augmentation_data + common->augmentation_data_size, 0};
    struct encodings found = {DW_EH_PE_absptr, DW_EH_PE_omit, common->augmentation[0] == 'z',
                              false};

    for (const char *letter = common->augmentation; *letter; letter++) {
        if (*letter == 'R')
            found.code = read_byte(&data);
        else if (*letter == 'L')
            found.exception_table = read_byte(&data);
        else if (*letter == 'P')
            read_encoded(&data, read_byte(&data));
        found.is_signal_frame |= *letter == 'S';
    }
    return found;
}

void unwinding_add_units(struct module *module, Elf_Scn *section)
{
    const unsigned char *ident = (const unsigned char *)elf_getident(module->elf, NULL);
    Elf_Data *data = elf_rawdata(section, NULL);
    Dwarf_CFI_Entry entry, common;
    Dwarf_Off next, unused;
    GElf_Shdr header;
    uint32_t previous = 0;

    if (!data || !data->d_buf || !gelf_getshdr(section, &header))
        return;
    for (Dwarf_Off at = 0; dwarf_next_cfi(ident, data, true, at, &next, &entry) == 0; at = next) {
        if (dwarf_cfi_cie_p(&entry) ||
            dwarf_next_cfi(ident, data, true, entry.fde.CIE_pointer, &unused, &common) != 0 ||
            !dwarf_cfi_cie_p(&common))
            continue;
        struct encodings encodings = encodings_of(&common.cie);
        struct cursor cursor = {entry.fde.start, entry.fde.end,
                                header.sh_addr +
                                    (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf)};
        uint64_t start = read_encoded(&cursor, encodings.code);
        uint64_t size = read_encoded(&cursor, encodings.code & 0xf);
        uint64_t table = encodings.has_data && read_leb(&cursor)
                             ? read_encoded(&cursor, encodings.exception_table)
                             : 0;
        if (size && start >= module->code_start && start < module->code_end &&
            size <= module->code_end - start && module_bytes(module, start, size))
            APPEND(module->units, module->unit_count,
                   (struct unit){(uint32_t)start, (uint32_t)(start + size),
                                 .exception_table = (uint32_t)table, .previous_entry = previous,
                                 .has_unwind_entry = !encodings.is_signal_frame});
        previous = (uint32_t)start;
    }
}

static struct cursor cursor_at(const struct module *module, uint64_t address)
{
    for (size_t i = 0; address && i < module->segment_count; i++) {
        const struct segment *segment = &module->segments[i];

        if (address - segment->start < segment->size)
            return (struct cursor){segment->bytes + (address - segment->start),
                                   segment->bytes + segment->size, address};
    }
    return (struct cursor){0};
}

void unwinding_mark_landing_pads(const struct module *module, const struct unit *unit)
{
    struct cursor cursor = cursor_at(module, unit->exception_table);

    if (!cursor.at)
        return;
    uint8_t base_encoding = read_byte(&cursor);
    uint64_t base =
        base_encoding == DW_EH_PE_omit ? unit->start : read_encoded(&cursor, base_encoding);
    if (read_byte(&cursor) != DW_EH_PE_omit)
        read_leb(&cursor);
    uint8_t encoding = read_byte(&cursor);
    uint64_t size = read_leb(&cursor), end = cursor.address + size;
    while (cursor.address < end && cursor.at < cursor.end) {
        read_encoded(&cursor, encoding);
        read_encoded(&cursor, encoding);
        uint64_t pad = read_encoded(&cursor, encoding);
        read_leb(&cursor);
        if (pad)
            module_mark(module, base + pad, MARK_FIXED);
    }
}

enum frame unwinding_frame_at(const struct module *module, uint64_t address)
{
    enum frame kind = FRAME_OTHER;
    Dwarf_Frame *frame;
    Dwarf_Op *rule;
    size_t count;

    if (!module->cfi || dwarf_cfi_addrframe(module->cfi, address, &frame) != 0)
        return kind;
    if (dwarf_frame_cfa(frame, &rule, &count) == 0 && count == 1 && rule->atom == DW_OP_bregx &&
        rule->number == DWARF_RSP)
        kind = rule->number2 == sizeof address ? FRAME_NONE : FRAME_BY_SP;
    free(frame);
    return kind;
}
