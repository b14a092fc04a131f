#include "base/vdso.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/auxv.h>

/* The whole file is mapped, with its section headers. */
uintptr_t vdso_function(const char *name)
{
    int saved = errno;
    const char *file = (const char *)getauxval(AT_SYSINFO_EHDR);
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file;

    errno = saved;
    if (!file)
        return 0;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(file + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        const Elf64_Sym *symbols = (const Elf64_Sym *)(file + table->sh_offset);
        for (size_t i = 0; table->sh_type == SHT_DYNSYM && i < table->sh_size / sizeof *symbols;
             i++)
            if (strcmp(file + sections[table->sh_link].sh_offset + symbols[i].st_name, name) == 0)
                return (uintptr_t)file + symbols[i].st_value - (table->sh_addr - table->sh_offset);
    }
    return 0;
}
