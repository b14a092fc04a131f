#include "process/primary.h"

#include "code/image.h"

#define TEXT(value) #value
#define NUMBER(macro) TEXT(macro)

/* A note, as a program that links the archive exports no symbol for others to look up. */
__asm__(".pushsection .note.kprf, \"a\", %note\n"
        ".balign 4\n"
        ".long 5, 4, " NUMBER(PRIMARY_NOTE_TYPE) "\n"
                                                 ".asciz \"kprf\"\n"
                                                 ".balign 4\n"
                                                 ".long this_runtime - .\n"
                                                 ".popsection\n");

static int find_note(struct dl_phdr_info *info, size_t info_size, void *found)
{
    struct image image = image_from_loader(info);
    size_t size;
    const int32_t *offset = image_note(&image, "kprf", PRIMARY_NOTE_TYPE, &size);

    (void)info_size;
    if (offset)
        *(const void **)found = (const char *)offset + *offset;
    return offset != NULL;
}

const struct runtime *primary_runtime(void)
{
    static const struct runtime *primary;

    if (unlikely(!load_relaxed(&primary))) {
        const struct runtime *found = &this_runtime;
        /* Set first, as the search may call instrumented code. */
        store_release(&primary, found);
        dl_iterate_phdr(find_note, &found);
        store_release(&primary, found);
    }
    return primary;
}
