#include "code/copies.h"

#include "base/attached.h"
#include "code/image.h"
#include "kprf_note.h"

/* What the copies that were loaded before this one, and this one, turn out to be. */
static struct search {
    const void *earlier;
    bool has_foreign;
} found;

static int find_note(struct dl_phdr_info *info, size_t info_size, void *data)
{
    struct search *search = data;
    struct image image = image_from_loader(info);
    size_t size;
    const int32_t *offset = image_note(&image, KPRF_NOTE_NAME, KPRF_NOTE_TYPE, &size);

    (void)info_size;
    for (uint32_t type = 1; type < KPRF_NOTE_TYPE; type++)
        search->has_foreign |= image_note(&image, KPRF_NOTE_NAME, type, &size) != NULL;
    if (offset && !image_segment(&image, (uintptr_t)runtime_text_start))
        search->earlier = (const char *)offset + *offset;
    return offset != NULL;
}

const void *copies_earlier(void)
{
    static bool has_searched;

    /* One that was attached has no note, and keeps to itself. */
    if (unlikely(!load_relaxed(&has_searched)) && !attached.is_late) {
        struct search search = {0};
        /* Set first, as the search may call instrumented code. */
        store_release(&has_searched, true);
        dl_iterate_phdr(find_note, &search);
        found = search;
    }
    return found.earlier;
}

bool copies_follow_older_release(void)
{
    return found.has_foreign;
}
