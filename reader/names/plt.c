/* Names the stubs through which a module calls others. No symbol table lists them. */
#include <string.h>

#include "base/memory.h"
#include "names/parts.h"

#define AARCH64_PLT_HEADER 32
#define AARCH64_PLT_STUB 16
#define X86_64_JUMP "\xff\x25" /* jmp *slot(%rip), followed by a 32-bit distance */
#define X86_64_JUMP_SIZE 6

/* Adds a span for each slot of the global offset table that a relocation names. */
static void add_slots(struct spans *slots, Elf *elf, const char *table)
{
    GElf_Shdr header, symbols_header;
    GElf_Rela relocation;
    GElf_Sym symbol;
    Elf_Scn *section = elf_section(elf, table, &header);
    Elf_Scn *symbols = elf_section(elf, ".dynsym", &symbols_header);

    if (!section || !symbols)
        return;
    Elf_Data *data = elf_getdata(section, NULL), *symbol_data = elf_getdata(symbols, NULL);
    for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
        if (!gelf_getsym(symbol_data, (int)GELF_R_SYM(relocation.r_info), &symbol))
            continue;
        const char *name = elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
        if (name && *name)
            spans_add(slots, (struct span){relocation.r_offset, 1, name, (uint32_t)i});
    }
}

static void add_stub(struct spans *symbols, uint64_t address, uint64_t size, const char *target)
{
    spans_add(symbols, (struct span){address, size, format_text("%s@plt", target), 0});
}

static void add_x86_64_stubs(struct spans *symbols, Elf *elf, const char *name, struct spans *slots)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_section(elf, name, &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

    if (!data || !data->d_buf)
        return;
    size_t size = header.sh_entsize == 8 ? 8 : 16;
    for (size_t offset = 0; offset + size <= data->d_size; offset += size) {
        const char *stub = (const char *)data->d_buf + offset;
        const char *jump = memmem(stub, size - sizeof(int32_t), X86_64_JUMP, 2);
        int32_t distance;
        if (!jump)
            continue;
        memcpy(&distance, jump + 2, sizeof distance);
        uint64_t address = header.sh_addr + offset;
        const struct span *slot = spans_find(slots, address + (uint64_t)(jump - stub) +
                                                        X86_64_JUMP_SIZE + (uint64_t)distance);
        if (slot)
            add_stub(symbols, address, size, slot->item);
    }
}

/* There the stubs follow the order of their relocations. */
static void add_aarch64_stubs(struct spans *symbols, Elf *elf, const struct spans *slots)
{
    GElf_Shdr header;

    if (!elf_section(elf, ".plt", &header))
        return;
    for (uint32_t i = 0; i < slots->count; i++) {
        uint64_t offset = AARCH64_PLT_HEADER + (uint64_t)slots->items[i].rank * AARCH64_PLT_STUB;
        if (offset < header.sh_size)
            add_stub(symbols, header.sh_addr + offset, AARCH64_PLT_STUB, slots->items[i].item);
    }
}

void add_plt_stubs(struct spans *symbols, Elf *elf)
{
    struct spans slots = {0};
    GElf_Ehdr header;

    if (!elf || !gelf_getehdr(elf, &header))
        return;
    add_slots(&slots, elf, ".rela.plt");
    if (header.e_machine == EM_AARCH64)
        add_aarch64_stubs(symbols, elf, &slots);
    if (header.e_machine == EM_X86_64) {
        add_slots(&slots, elf, ".rela.dyn");
        add_x86_64_stubs(symbols, elf, ".plt", &slots);
        add_x86_64_stubs(symbols, elf, ".plt.sec", &slots);
        add_x86_64_stubs(symbols, elf, ".plt.got", &slots);
    }
    spans_free(&slots);
}
