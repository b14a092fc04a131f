/* The ways in which a process parts with the mapped file: after a fork, or after a fault. */
#include <string.h>

#include "base/probe.h"
#include "file/backing.h"
#include "file/output.h"

/* The first page of the parent's file. */
static char *view;

void *mapping_view_of(const void *record)
{
    /* An old size of 0 asks for a second mapping of the same page. */
    if (!view && backing.is_shared) {
        char *page = mremap(mapping.base, 0, PAGE, MREMAP_MAYMOVE);
        view = page == MAP_FAILED ? NULL : page;
    }
    return view ? view + (uintptr_t)record % PAGE : NULL;
}

void mapping_drop_view(void)
{
    if (view)
        munmap(view, PAGE);
    view = NULL;
}

/* Puts a private copy in the place of some pages. `used` bytes of them are worth keeping. */
static bool replace_with_copy(char *start, uint64_t size, uint64_t used)
{
    char *copy = map_at(NULL, size, MAP_PRIVATE | MAP_ANONYMOUS, -1);

    if (copy == MAP_FAILED)
        return false;
    memcpy(copy, start, used);
    if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start)
        return true;
    munmap(copy, size);
    return false;
}

void mapping_make_private(void)
{
    /* Not up to `reserved`: the parent may have trimmed the file by now. */
    if (backing.is_shared &&
        replace_with_copy(mapping.base, backing.mapped,
                          MIN(((struct kprf_header *)mapping.base)->used, backing.reserved)))
        backing.is_shared = false;
}

/* The reader has to learn that calls are missing, and no byte of the file can be changed. A longer
 * hole needs no room, so the sign is a length of one more than a multiple of 8. */
static void mark_cut_short(void)
{
    struct stat status;

    if (backing.is_shared && stat(output_path(), &status) == 0 &&
        (uint64_t)status.st_size == backing.file_size)
        backing_resize(backing.file_size | 1);
}

static void abandon_file(void)
{
    store_release(&mapping.is_abandoned, true);
    mark_cut_short();
    backing.is_shared = false;
}

void mapping_forsake(void)
{
    store_release(&mapping.is_abandoned, true);
    backing.is_shared = false;
    backing_replace_with_zeros(mapping.base, backing.mapped);
}

/* The length comes first, as qemu does not survive a probe past a file's end. */
static bool is_still_readable(const char *page)
{
    struct stat status;

    return (stat(output_path(), &status) != 0 || status.st_size > page - mapping.base) &&
           probe_word((uintptr_t)page) == PROBE_READABLE;
}

bool mapping_rescue(const void *address)
{
    char *page = (char *)((uintptr_t)address & -PAGE);
    bool is_mapped = mapping.base && (uintptr_t)page - (uintptr_t)mapping.base < backing.mapped;

    if (!is_mapped)
        return view && page == view && backing_replace_with_zeros(page, PAGE);
    abandon_file();
    /* A file that has lost a page may get another's content next, so none of it is kept. */
    return (is_still_readable(page) && replace_with_copy(page, PAGE, PAGE)) ||
           backing_replace_with_zeros(mapping.base, backing.mapped) ||
           backing_replace_with_zeros(page, PAGE);
}
