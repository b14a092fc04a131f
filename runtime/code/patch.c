#include "code/patch.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/aside.h"
#include "base/sandbox.h"
#include "code/image.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define MOST_OPEN 32

/* The pages that are writable now. */
static struct opening {
    uintptr_t start, end;
    int protection; /* 0 if the program has made them writable itself, and must find them so */
} openings[MOST_OPEN];
static size_t open_count;
/* Holds until patch_close(): the thread that would have to start another is busy here. */
static enum { UNKNOWN, ALONE, OTHERS } company;

/* On aarch64 the loader guards the pages of a module that is marked for BTI. */
static int protection_at(uintptr_t address)
{
    enum { PROPERTY_NOTE = 5, BTI_BIT = 1, BTI_PROTECTION = 0x10, BTI_CAPABILITY = 1 << 17 };
    const uint32_t features_property = 0xc0000000;
    struct image image;
    size_t size = 0;
    const uint32_t *property = ARCH_HAS_BTI && image_find_without_lock(address, &image)
                                   ? image_note(&image, "GNU", PROPERTY_NOTE, &size)
                                   : NULL;
    bool is_guarded = size >= 3 * sizeof *property && property[0] == features_property &&
                      (property[2] & BTI_BIT) && (getauxval(AT_HWCAP2) & BTI_CAPABILITY);

    return PROT_READ | PROT_EXEC | (is_guarded ? BTI_PROTECTION : 0);
}

static void store_at_once(uintptr_t address, const void *bytes, size_t size)
{
    volatile uint64_t *place = (uint64_t *)(address & -sizeof(uint64_t));
    uint64_t word = *place;

    memcpy((char *)&word + address % sizeof word, bytes, size);
    *place = word;
}

void patch_close(void)
{
    company = UNKNOWN;
    for (; open_count; open_count--) {
        const struct opening *opening = &openings[open_count - 1];
        if (opening->protection)
            mprotect((void *)opening->start, opening->end - opening->start, opening->protection);
    }
}

/* A folder has two links, and one for each folder in it. */
bool patch_is_alone(void)
{
    struct stat tasks;

    if (!company)
        company = stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3 ? ALONE : OTHERS;
    return company == ALONE;
}

/* On x86-64, taking the right to write away interrupts every CPU that runs this process. On aarch64
 * it does not, and each needs a barrier. A forked child has to register again. */
bool patch_publish(void)
{
    enum { SYNC_CORE = 1 << 5, REGISTER_SYNC_CORE = 1 << 6 };

    patch_close();
    return ARCH_CALL_PUSHES_RETURN || patch_is_alone() ||
           (syscall(SYS_membarrier, REGISTER_SYNC_CORE, 0, 0) == 0 &&
            syscall(SYS_membarrier, SYNC_CORE, 0, 0) == 0);
}

static int open_pages(uintptr_t address, size_t size)
{
    const uintptr_t page = (uintptr_t)getpagesize(), start = address & -page;
    const uintptr_t end = ROUND_UP(address + size, page);

    for (size_t i = 0; i < open_count; i++) {
        if (start >= openings[i].start && end <= openings[i].end)
            return 0;
        /* Half of it would be taken for the program's own doing. */
        if (start < openings[i].end && end > openings[i].start)
            patch_close();
    }
    if (open_count == MOST_OPEN)
        patch_close();
    bool is_writable =
        ARCH_CALL_PUSHES_RETURN && madvise((void *)start, end - start, MADV_POPULATE_WRITE) == 0;
    int protection = is_writable ? 0 : protection_at(address);
    const long closing[SYSTEM_ARGUMENTS] = {(long)start, (long)(end - start), protection};
    if (!is_writable && !sandbox_allows(SYS_mprotect, closing))
        return EPERM;
    openings[open_count++] = (struct opening){start, end, protection};
    if (is_writable || mprotect((void *)start, end - start, protection | PROT_WRITE) == 0)
        return 0;
    open_count--;
    return errno;
}

int patch_write(uintptr_t address, const void *bytes, size_t size)
{
    int error = open_pages(address, size);

    if (error)
        return error;
    if (patch_is_atomic(address, size))
        store_at_once(address, bytes, size);
    else
        memcpy((void *)address, bytes, size);
    __builtin___clear_cache((char *)address, (char *)address + size);
    return 0;
}

struct change {
    uintptr_t address;
    const void *bytes;
    size_t size;
};

static int write_through_proc(void *data)
{
    const struct change *change = data;
    int memory = open("/proc/self/mem", O_RDWR | O_CLOEXEC);

    if (memory < 0)
        return errno;
    ssize_t written = pwrite(memory, change->bytes, change->size, (off_t)change->address);
    close(memory);
    return written > 0 ? 0 : EIO;
}

bool patch_write_as_debugger(uintptr_t address, const void *bytes, size_t size)
{
    bool written = aside_try(write_through_proc, &(struct change){address, bytes, size}) == 0;

    __builtin___clear_cache((char *)address, (char *)address + size);
    written = written || patch_write(address, bytes, size) == 0;
    patch_close();
    return written;
}
