/* Debug sections that the linker compressed with zstd. */
#include <stdlib.h>
#include <zstd.h>

#include "names/parts.h"

/* ELFCOMPRESS_ZSTD, which older headers lack. */
#define COMPRESSED_BY_ZSTD 2

/* Like all else that a binary holds, the new bytes live until the program ends. */
static void unpack(Elf *elf, Elf_Scn *section, GElf_Shdr *header, size_t size)
{
    Elf_Data *data = elf_getdata(section, NULL);
    size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    void *bytes = data && data->d_size > skipped ? malloc(size) : NULL;

    if (!bytes || ZSTD_decompress(bytes, size, (const char *)data->d_buf + skipped,
                                  data->d_size - skipped) != size) {
        free(bytes);
        return;
    }
    data->d_buf = bytes;
    data->d_size = header->sh_size = size;
    data->d_type = ELF_T_BYTE;
    header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section, header);
}

void elf_unpack_zstd(Elf *elf)
{
    GElf_Shdr header;
    GElf_Chdr compression;

    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        if (gelf_getchdr(section, &compression) && compression.ch_type == COMPRESSED_BY_ZSTD &&
            elf_compress(section, 0, 0) < 0 && gelf_getshdr(section, &header))
            unpack(elf, section, &header, compression.ch_size);
}
