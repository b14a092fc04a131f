#include "code/copies.h"

#include "code/image.h"

static int find_note(struct dl_phdr_info *info, size_t info_size, void *found)
{
    struct image image = image_from_loader(info);
    size_t size;
    const int32_t *offset = image_note(&image, "kprf", COPIES_NOTE_TYPE, &size);

    (void)info_size;
    if (offset && !image_segment(&image, (uintptr_t)runtime_text_start))
        *(const void **)found = (const char *)offset + *offset;
    return offset != NULL;
}

const void *copies_earlier(void)
{
    static const void *earlier;
    static bool has_searched;

    if (unlikely(!load_relaxed(&has_searched))) {
        const void *found = NULL;
        /* Set first, as the search may call instrumented code. */
        store_release(&has_searched, true);
        dl_iterate_phdr(find_note, &found);
        store_release(&earlier, found);
    }
    return earlier;
}
