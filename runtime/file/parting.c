/* The ways in which a process parts with the mapped file: after a fork, or after a fault. */
#include <string.h>
#include <sys/syscall.h>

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

/* Hooks that are under way go on with what they find in place of the lost pages, and may take any
 * number for a reference. So every address that a reference can give gets harmless memory. */
static void pad(void)
{
    const uint64_t reach = ((uint64_t)UINT32_MAX + SMALLEST_PAGE) * KPRF_REF_UNIT;
    char *end = mapping.base + backing.mapped;

    if (backing.padding)
        return;
    /* Closed at first, or mlockall would fill it. */
    char *padding = mmap(end, reach, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (padding == end) {
        backing.padding = reach;
        syscall(SYS_munlock, padding, reach);
        mprotect(padding, reach, PROT_READ | PROT_WRITE);
    } else if (padding != MAP_FAILED) {
        munmap(padding, reach);
    }
}

static void abandon_file(void)
{
    store_release(&mapping.is_abandoned, true);
    pad();
    mark_cut_short();
    backing.is_shared = false;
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

    if (!is_mapped && !(view && page == view))
        return false;
    if (is_mapped)
        abandon_file();
    bool can_read = is_mapped && is_still_readable(page);
    return (can_read && replace_with_copy(page, PAGE, PAGE)) ||
           map_at(page, PAGE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1) == page;
}
