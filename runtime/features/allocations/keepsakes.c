#include "features/allocations/keepsakes.h"

#include <stdio.h>

#include "code/modules.h"
#include "code/unwind.h"
#include "features/allocations/libraries.h"

#define DEEPEST_CHAIN 64

extern FILE *_IO_list_all __attribute__((weak));

/* libc lists the streams that the program has left open, but they are the program's to close. Only
 * the list's head lies in libc's data, as it grows at that end. */
static bool is_open_stream(uintptr_t address)
{
    return &_IO_list_all && address == (uintptr_t)_IO_list_all;
}

static void search(keepsake_taker *take, const uintptr_t *words, size_t size, unsigned depth)
{
    /* Another thread may free a block meanwhile, so each page is probed. */
    struct cursor reader = {0};
    uintptr_t word;
    size_t inner_size;

    for (size_t i = 0;
         i < size / sizeof word && unwind_read(&reader, (uintptr_t)(words + i), &word); i++)
        if (word && !is_open_stream(word) && take(word, &inner_size) && depth < DEEPEST_CHAIN)
            search(take, (const uintptr_t *)word, inner_size, depth + 1);
}

void keepsakes_find(keepsake_taker *take)
{
    const struct library *library;

    for (size_t i = 0; (library = libraries_item(i)); i++) {
        const struct image image = library->image;
        /* A C++ library that came with a plugin may have gone with it. */
        if (!modules_at(library->start))
            continue;
        for (const Elf64_Phdr *header = image.headers; header < image.headers + image.header_count;
             header++)
            if (header->p_type == PT_LOAD && header->p_flags & PF_W)
                search(take,
                       (const void *)ROUND_UP(image.bias + header->p_vaddr, sizeof(uintptr_t)),
                       header->p_memsz, 0);
    }
}
