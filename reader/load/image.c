#include "load/image.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "load/find.h"

#define LARGEST_FILE ((UINT64_C(1) << 32) * KPRF_REF_UNIT)
#define FIRST_BLOCK 65536

/* A hole costs its maker nothing and us memory, so a file may be only this sparse. */
#define FREE_HOLES (UINT64_C(64) << 20)
#define HOLES_PER_DATA 16

static bool is_ours(const void *bytes, size_t size)
{
    return size >= KPRF_MAGIC_SIZE && memcmp(bytes, KPRF_MAGIC, KPRF_MAGIC_SIZE) == 0;
}

bool has_our_magic(const void *bytes, size_t size)
{
    const uint32_t classic = CLASSIC_MAGIC;

    return is_ours(bytes, size) ||
           (size >= sizeof classic && memcmp(bytes, &classic, sizeof classic) == 0);
}

bool check_header(const void *bytes, size_t size, struct problem *problem)
{
    const struct kprf_header *header = bytes;

    if (!size)
        return FAIL(problem, "the file is empty");
    if (size >= 4 && memcmp(bytes, "\177ELF", 4) == 0)
        return FAIL(problem, "not a kprf profile but a program; run it to get its .kPrf2 file");
    if (size < sizeof *header && memcmp(bytes, KPRF_MAGIC, least(size, KPRF_MAGIC_SIZE)) == 0)
        return FAIL(problem, "truncated: it ends within its header");
    if (!has_our_magic(bytes, size))
        return FAIL(problem, "not a kprf profile");
    if (!is_ours(bytes, size))
        return true;
    if (header->version > KPRF_FORMAT_VERSION)
        return FAIL(problem, "format version %" PRIu32 " needs a newer kprf-report; this reads %d",
                    header->version, KPRF_FORMAT_VERSION);
    if (!header->version || header->header_size < sizeof *header || header->header_size % 8 ||
        header->used < header->header_size || header->used > LARGEST_FILE)
        return FAIL(problem, "corrupt: its header is impossible");
    return true;
}

static bool fail_truncated(struct problem *problem, uint64_t size, uint64_t used)
{
    return FAIL(problem, "truncated: it has %" PRIu64 " of its %" PRIu64 " bytes", size, used);
}

static bool fail_system(struct problem *problem)
{
    return FAIL(problem, "%s", strerror(errno));
}

/* Stops short only at the end of the file. */
static bool read_up_to(int descriptor, unsigned char *bytes, size_t *size, size_t wanted)
{
    while (*size < wanted) {
        ssize_t got = read(descriptor, bytes + *size, wanted - *size);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return false;
        *size += got < 0 ? 0 : (size_t)got;
    }
    return true;
}

/* Memory follows the bytes that arrive, not the size that the header claims. */
static bool read_rest(struct image *image, int descriptor, size_t wanted, struct problem *problem)
{
    for (size_t capacity = image->size; image->size == capacity && capacity < wanted;) {
        capacity = least(greatest(capacity * 2, FIRST_BLOCK), wanted);
        unsigned char *bytes = reallocate((void *)image->bytes, capacity, 1);
        image->bytes = bytes;
        if (!read_up_to(descriptor, bytes, &image->size, capacity))
            return fail_system(problem);
    }
    return true;
}

static bool is_mostly_holes(int descriptor, uint64_t size)
{
    off_t position = lseek(descriptor, 0, SEEK_CUR), start, end = 0;
    uint64_t data = 0;

    if (size <= FREE_HOLES)
        return false;
    while ((start = lseek(descriptor, end, SEEK_DATA)) >= 0 &&
           (end = lseek(descriptor, start, SEEK_HOLE)) > start)
        data += (uint64_t)(end - start);
    bool knows_holes = errno == ENXIO;
    lseek(descriptor, position, SEEK_SET);
    return knows_holes && size - FREE_HOLES > data * HOLES_PER_DATA;
}

void image_read_clocks(struct image *image)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
#if defined(__x86_64__)
    image->tick = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(image->tick));
#endif
    image->monotonic_ns = timespec_ns(now);
}

/* `read` may copy a number byte by byte while the writer changes it; aligned loads cannot. The
 * writer never cuts its file below `used`, so the mapping is safe to touch. */
static bool copy_live(struct image *image, int descriptor, size_t file_size)
{
    const uint64_t *shared = mmap(NULL, file_size, PROT_READ, MAP_SHARED, descriptor, 0);

    if (shared == MAP_FAILED)
        return false;
    image_read_clocks(image);
    uint64_t used = __atomic_load_n(&((const struct kprf_header *)shared)->used, __ATOMIC_ACQUIRE);
    bool fits = used >= sizeof(struct kprf_header) && used <= file_size;
    if (fits) {
        size_t words = used / sizeof *shared;
        uint64_t *copy = reallocate((void *)image->bytes, words, sizeof *copy);
        for (size_t i = 0; i < words; i++)
            copy[i] = __atomic_load_n(&shared[i], __ATOMIC_ACQUIRE);
        image->bytes = (const unsigned char *)copy;
        image->size = ((struct kprf_header *)copy)->used = words * sizeof *copy;
    }
    munmap((void *)shared, file_size);
    return fits;
}

static bool read_open_file(struct image *image, int descriptor, struct problem *problem)
{
    struct kprf_header *header = allocate(1, sizeof *header);
    struct stat status;

    image->bytes = (const unsigned char *)header;
    if (!read_up_to(descriptor, (unsigned char *)header, &image->size, sizeof *header) ||
        fstat(descriptor, &status) != 0)
        return fail_system(problem);
    if (!check_header(header, image->size, problem))
        return false;
    bool ours = is_ours(header, image->size), regular = S_ISREG(status.st_mode);
    uint64_t size = regular ? (uint64_t)status.st_size : UINT32_MAX;
    if (ours && regular && header->content == KPRF_CONTENT_LEDGER)
        header->used = greatest(header->used, least(size, LARGEST_FILE));
    uint64_t wanted = ours ? header->used : least(size, UINT32_MAX);
    if (regular && wanted > size)
        return fail_truncated(problem, size, wanted);
    if (regular && is_mostly_holes(descriptor, wanted))
        return FAIL(problem, "corrupt: it claims %" PRIu64 " bytes that were never written",
                    wanted);
    image->ran_out_of_space = ours && regular && size % 8 == 1;
    image->live = ours && regular && file_has_writer(descriptor);
    if (image->live && copy_live(image, descriptor, size))
        return true;
    image_read_clocks(image);
    if (!read_rest(image, descriptor, wanted, problem))
        return false;
    return !ours || image->size >= wanted || fail_truncated(problem, image->size, wanted);
}

/* A FIFO that nobody writes to must read as empty, not block the opening for ever. */
static int open_input(const char *path)
{
    if (strcmp(path, "-") == 0)
        return dup(STDIN_FILENO);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (descriptor >= 0)
        fcntl(descriptor, F_SETFL, 0);
    return descriptor;
}

bool image_read(struct image *image, const char *path, struct problem *problem)
{
    int descriptor = open_input(path);

    *image = (struct image){.path = path};
    if (descriptor < 0)
        return fail_system(problem);
    bool done = read_open_file(image, descriptor, problem);
    close(descriptor);
    if (!done)
        image_free(image);
    return done;
}

void image_free(struct image *image)
{
    free((void *)image->bytes);
    *image = (struct image){0};
}
