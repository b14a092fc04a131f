#include "features/statistics/peer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/aside.h"
#include "base/message.h"
#include "base/text.h"

#define MAPS_FIELDS_BEFORE_PATH 5

/* Another process writes it, so every offset is checked. */
struct profile {
    const char *bytes;
    uint64_t size;
};

struct listing {
    int pid;
    struct kprf_stat_info *stats;
    size_t capacity, count;
};

static const void *range_of(struct profile profile, uint64_t offset, uint64_t size)
{
    bool fits = offset % 8 == 0 && offset <= profile.size && size <= profile.size - offset;

    return fits ? profile.bytes + offset : NULL;
}

static void add_stats(struct listing *listing, struct profile profile, struct kprf_section section)
{
    for (uint64_t i = 0; i < section.count && section.record_size; i++) {
        const struct kprf_stat_record *record =
            range_of(profile, section.offset + i * section.record_size, sizeof *record);
        uint64_t name_offset = record ? (uint64_t)record->name * KPRF_REF_UNIT : UINT64_MAX;
        const char *name = range_of(profile, name_offset, 1);
        if (!record || !name)
            return;
        if (listing->count < listing->capacity) {
            struct kprf_stat_info *info = &listing->stats[listing->count];
            *info =
                (struct kprf_stat_info){record->id, record->type, load_relaxed(&record->value), ""};
            memcpy(info->name, name,
                   strnlen(name, MIN(profile.size - name_offset, sizeof info->name - 1)));
        }
        listing->count++;
    }
}

/* False if it is another process's profile. */
static bool list_sections(struct listing *listing, struct profile profile, uint64_t at)
{
    bool is_its_own = false;

    for (const struct kprf_section *found; (found = range_of(profile, at, sizeof *found));) {
        struct kprf_section section = *found;
        const struct kprf_process *process = range_of(profile, section.offset, sizeof *process);
        if (section.kind == KPRF_SECTION_PROCESS)
            is_its_own = process && process->pid == listing->pid;
        if (!is_its_own || section.end <= at)
            break;
        if (section.kind == KPRF_SECTION_STATS)
            add_stats(listing, profile, section);
        at = section.end;
    }
    return is_its_own;
}

/* Mapped rather than read, as only an aligned load is sure not to tear. */
static bool list_file(struct listing *listing, const char *path)
{
    struct kprf_header header;
    struct stat status;
    void *bytes = MAP_FAILED;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    if (pread(file, &header, sizeof header, 0) == sizeof header &&
        memcmp(header.magic, KPRF_MAGIC, KPRF_MAGIC_SIZE) == 0 &&
        header.version <= KPRF_FORMAT_VERSION && header.used <= (uint64_t)status.st_size)
        bytes = mmap(NULL, header.used, PROT_READ, MAP_SHARED, file, 0);
    close(file);
    if (bytes == MAP_FAILED)
        return false;
    bool listed = list_sections(listing, (struct profile){bytes, header.used}, header.header_size);
    munmap(bytes, header.used);
    return listed;
}

/* /proc/PID/maps spells a newline in octal. */
static const char *unescape(char *path)
{
    char *to = path;

    for (const char *from = path; *from; from++) {
        bool is_newline = strncmp(from, "\\012", 4) == 0;
        *to++ = (char)(is_newline ? '\n' : *from);
        from += is_newline ? 3 : 0;
    }
    *to = '\0';
    return path;
}

static bool list_mapping(struct listing *listing, struct span line)
{
    static char path[PATH_MAX + 32];
    struct span fields[MAPS_FIELDS_BEFORE_PATH] = {0};

    for (size_t i = 0; i < MAPS_FIELDS_BEFORE_PATH; i++)
        span_next(&line, " ", &fields[i]);
    line = span_trim(line);
    return span_is(fields[1], "rw-s") &&
           text_format(path, sizeof path, "/proc/%lu/root%.*s", (uint64_t)listing->pid,
                       SPAN_ARGUMENTS(line)) &&
           (list_file(listing, path) || list_file(listing, unescape(path)));
}

static bool search_maps(struct listing *listing, int maps)
{
    static char block[4096], line[PATH_MAX + 128];
    size_t length = 0;

    for (ssize_t got; (got = read(maps, block, sizeof block)) > 0;) {
        for (const char *byte = block; byte < block + got; byte++) {
            if (*byte == '\n' && list_mapping(listing, (struct span){line, length}))
                return true;
            if (*byte == '\n')
                length = 0;
            else if (length < sizeof line)
                line[length++] = *byte;
        }
    }
    return false;
}

static int list_process(void *data)
{
    struct listing *listing = data;
    char path[48];

    text_format(path, sizeof path, "/proc/%lu/maps", (uint64_t)listing->pid);
    int maps = open(path, O_RDONLY | O_CLOEXEC);
    if (maps < 0)
        return errno == ENOENT ? message_fail(ESRCH, "no process has that pid")
                               : message_fail(EACCES, "that process is not ours to read");
    bool found = search_maps(listing, maps);
    close(maps);
    return found ? 0 : message_fail(ENOENT, "that process is writing no profile that we can read");
}

int peer_list_stats(int pid, struct kprf_stat_info *stats, size_t capacity, size_t *count)
{
    struct listing listing = {pid, stats, capacity, 0};
    int error = aside_run(list_process, &listing);

    *count = listing.count;
    return error;
}
