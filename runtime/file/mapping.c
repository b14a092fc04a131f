#include "file/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"
#include "base/message.h"
#include "file/backing.h"
#include "file/output.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define FIRST_SIZE ((uint64_t)16 * 1024)
#define LARGEST_STEP ((uint64_t)1024 * 1024)
/* Far from the heap and from other mappings, so that the mapping can grow in place. */
#define QUIET_ADDRESS ((char *)(UINT64_C(0x2c) << 40))
#define OTHER_QUIET_ADDRESS ((char *)(UINT64_C(0x2d) << 40))

struct mapping mapping;

struct backing backing;

/* Where a forked child's parent has its file. */
static struct {
    char *start;
    uint64_t size;
} vacated;

static uint64_t file_size_limit(void)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

static void lower_cap(uint64_t cap, enum kprf_limit cause)
{
    if (cap < mapping.cap) {
        mapping.cap = cap;
        mapping.cap_cause = cause;
    }
}

/* The last page is spare, so that no record that starts before it can leave the mapping. */
static void note_mapped(uint64_t size)
{
    backing.mapped = size;
    store_release(&mapping.last_ref, (kprf_ref)MIN((size - PAGE) / KPRF_REF_UNIT, UINT32_MAX));
}

/* Holds only the address space in use where it can, as the program may yet lower RLIMIT_AS
 * or call mlockall. A first step shows whether the mapping can grow: under valgrind it cannot. */
static bool map(int flags, int file)
{
    uint64_t size = ROUND_UP(mapping.cap, PAGE) + PAGE, first = ROUND_UP(FIRST_SIZE, PAGE) + PAGE;
    char *quiet = vacated.start == QUIET_ADDRESS ? OTHER_QUIET_ADDRESS : QUIET_ADDRESS;
    char *base = map_at(quiet, size, flags, file);

    if (base == quiet && size > first && munmap(base + PAGE, size - PAGE) == 0) {
        if (mremap(base, PAGE, first, 0) == base) {
            size = first;
        } else {
            munmap(base, PAGE);
            base = map_at(NULL, size, flags, file);
        }
    }
    if (base == MAP_FAILED)
        return false;
    mapping.base = base;
    note_mapped(size);
    backing.reserved = 0;
    return true;
}

static bool map_up_to(uint64_t end)
{
    if (end + PAGE <= backing.mapped)
        return true;
    if (mremap(mapping.base, backing.mapped, end + PAGE, 0) == MAP_FAILED)
        return false;
    note_mapped(end + PAGE);
    return true;
}

void mapping_map_whole(void)
{
    map_up_to(ROUND_UP(mapping.cap, PAGE));
}

/* Has the kernel do the first write to each page: on a full disk it then returns an error,
 * where our own write would raise SIGBUS. If a seccomp filter forbids that, we take the risk. */
static bool populate(char *start, uint64_t size)
{
    if (madvise(start, size, MADV_POPULATE_WRITE) == 0)
        return true;
    if (errno != EINVAL && errno != ENOSYS && errno != EPERM)
        return false;
    for (char *page = start; page < start + size; page += PAGE) {
        if (syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, page, sizeof(uint64_t)) != 0)
            return errno == EPERM;
        memset(page, 0, sizeof(uint64_t));
    }
    return true;
}

bool mapping_is_at(const char *path)
{
    struct stat status;

    return backing.is_shared && lstat(path, &status) == 0 &&
           status.st_dev == backing.identity.st_dev && status.st_ino == backing.identity.st_ino;
}

/* By name, as we keep no descriptor that the program could close and reuse. */
bool backing_resize(uint64_t size)
{
    if (size > backing.file_size && size > file_size_limit())
        return false;
    if (!mapping_is_at(output_path()) || truncate(output_path(), (off_t)size) != 0)
        return false;
    backing.file_size = size;
    return true;
}

static bool reserve_up_to(uint64_t end)
{
    uint64_t pages_end = ROUND_UP(end, PAGE), start = ROUND_UP(backing.reserved, PAGE);

    if (!map_up_to(pages_end)) {
        lower_cap(backing.mapped - PAGE, KPRF_LIMIT_MEMORY);
        return false;
    }
    if (backing.is_shared && ((end > backing.file_size && !backing_resize(end)) ||
                              !populate(mapping.base + start, pages_end - start)))
        return false;
    backing.reserved = end;
    return true;
}

bool mapping_reserve(uint64_t size)
{
    if (size <= backing.reserved)
        return true;
    if (size > mapping.cap)
        return false;
    uint64_t step = MIN(MAX(backing.reserved / 2, FIRST_SIZE), LARGEST_STEP);
    bool trimmed = backing.is_shared && backing.file_size < mapping.cap;
    uint64_t generous = MIN(ROUND_UP(MAX(size, backing.reserved + step), PAGE), mapping.cap);
    if ((!trimmed && reserve_up_to(generous)) || reserve_up_to(size))
        return true;
    lower_cap(backing.reserved, KPRF_LIMIT_DISK);
    return false;
}

static void drop(void)
{
    if (mapping.base)
        munmap(mapping.base, backing.mapped);
    mapping.base = NULL;
}

/* Returns 0, EFBIG, ENOSPC, or ENODEV if the file system cannot map files. */
static int map_file(int file, void *unused)
{
    uint64_t limit = file_size_limit();

    (void)unused;
    if (limit < SMALLEST_PAGE)
        return EFBIG;
    lower_cap(limit, KPRF_LIMIT_DISK);
    drop();
    backing.is_shared = true;
    backing.file_size = mapping.cap -= mapping.cap % KPRF_REF_UNIT;
    if (fstat(file, &backing.identity) != 0 || ftruncate(file, (off_t)mapping.cap) != 0)
        return errno == ENOSPC || errno == EDQUOT ? ENOSPC : ENODEV;
    if (!map(MAP_SHARED, file))
        return ENODEV;
    /* Read-ahead pays as the file grows, but a short run would only wait for it. */
    madvise(mapping.base, backing.mapped, MADV_RANDOM);
    if (reserve_up_to(MIN(FIRST_SIZE, mapping.cap))) {
        madvise(mapping.base, backing.mapped, MADV_NORMAL);
        return 0;
    }
    return ENOSPC;
}

bool mapping_open(void)
{
    mapping = (struct mapping){.cap = config.limits[KPRF_LIMIT_SIZE], .cap_cause = KPRF_LIMIT_SIZE};
    memset(&backing, 0, sizeof backing);
    lower_cap(heap_address_share(), KPRF_LIMIT_MEMORY);

    int error = output_create(map_file, NULL);
    if (!error)
        return true;
    drop();
    /* Room or descriptors may be free again by the end. Otherwise kprf_dump still works. */
    bool is_full = error == ENOSPC || error == EDQUOT;
    backing.is_shared = false;
    backing.write_at_end = is_full || error == ENODEV || error == EMFILE;
    backing.has_no_file = is_full || !backing.write_at_end;
    if (is_full)
        output_warn_of_full_disk(error);
    else if (!backing.write_at_end)
        output_give_up(error);
    if (map(MAP_PRIVATE | MAP_ANONYMOUS, -1) && mapping_reserve(SMALLEST_PAGE))
        return true;
    output_give_up(ENOMEM);
    return false;
}

bool mapping_has_no_file(void)
{
    return backing.has_no_file;
}

int mapping_copy_out(int file, uint64_t offset, uint64_t size)
{
    static uint64_t block[4096];

    if (offset + size > file_size_limit())
        return EFBIG;
    for (uint64_t end = offset + size; offset < end;) {
        size_t length = MIN(end - offset, sizeof block);
        const uint64_t *words = (const uint64_t *)(mapping.base + offset);
        for (size_t i = 0; i < length / sizeof *words; i++)
            block[i] = load_acquire(&words[i]);
        ssize_t written = pwrite(file, block, length, (off_t)offset);
        if (written < (ssize_t)sizeof *words)
            return written < 0 ? errno : ENOSPC;
        offset += (uint64_t)written / sizeof *words * sizeof *words;
    }
    return 0;
}

static int copy_all(int file, void *size)
{
    return mapping_copy_out(file, 0, *(const uint64_t *)size);
}

static void write_private_memory(uint64_t size)
{
    int error = output_create(copy_all, &size);

    if (error)
        output_give_up(error);
    backing.is_written = !error;
}

void mapping_finish(uint64_t size)
{
    /* Nothing is in use past `size`, so no running thread loses a page. */
    if (backing.is_shared && backing_resize(size))
        backing.reserved = size;
    if (backing.write_at_end && !backing.is_written)
        write_private_memory(size);
}

void mapping_resume(void)
{
    if (backing.is_shared)
        backing_resize(mapping.cap);
    else if (backing.is_written && unlink(output_path()) == 0)
        backing.is_written = false;
}

void mapping_vacate(void)
{
    if (vacated.start)
        munmap(vacated.start, vacated.size);
    vacated.start = NULL;
    if (mapping.base && backing_replace_with_zeros(mapping.base, backing.mapped)) {
        vacated.start = mapping.base;
        vacated.size = backing.mapped;
        mapping.base = NULL;
    }
    drop();
}
