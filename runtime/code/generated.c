#include "code/generated.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/aside.h"
#include "base/clock.h"
#include "base/heap.h"
#include "base/sort.h"
#include "base/text.h"
#include "file/store.h"
#include "kprf_format/perf_map.h"
#include "kprf_format/samples.h"

#define BUFFER_SIZE ((size_t)64 << 10)
#define LONGEST_NAME 1000

struct name {
    struct name *earlier;
    size_t length;
    char text[];
};

struct naming {
    struct pair *frames; /* from an address to its struct name, or 0 */
    size_t count;
    struct name *latest;
    char *buffer;
};

static size_t list_frames(struct pair *frames, size_t room)
{
    struct store_walk walk = {.kind = KPRF_SECTION_BACKTRACES};
    size_t count = 0;

    for (const struct kprf_backtrace *frame; count < room && (frame = store_next(&walk));) {
        if (frame->module || !frame->address)
            continue;
        if (frames)
            frames[count] = (struct pair){frame->address, 0};
        count++;
    }
    return count;
}

static void take_line(struct naming *naming, const char *start, const char *end)
{
    struct perf_map_line line;

    if (!perf_map_read_line(start, end, &line))
        return;
    struct pair *frame =
                    naming->frames + sort_lower_bound(naming->frames, naming->count, line.start),
                *last = naming->frames + naming->count;
    size_t length = MIN(line.name_length, LONGEST_NAME);
    struct name *name = frame < last && frame->key - line.start < line.size
                            ? heap_alloc(sizeof *name + length)
                            : NULL;
    if (!name)
        return;
    *name = (struct name){naming->latest, length};
    memcpy(name->text, line.name, length);
    for (naming->latest = name; frame < last && frame->key - line.start < line.size; frame++)
        frame->value = (uintptr_t)name;
}

/* Of a line that does not fit, the start is enough. */
static void read_lines(struct naming *naming, int descriptor)
{
    char *buffer = naming->buffer;
    size_t kept = 0;

    for (ssize_t count; (count = read(descriptor, buffer + kept, BUFFER_SIZE - kept)) > 0;) {
        char *start = buffer, *end = buffer + kept + count;
        for (char *newline; (newline = memchr(start, '\n', (size_t)(end - start)));
             start = newline + 1)
            take_line(naming, start, newline);
        kept = MIN((size_t)(end - start), BUFFER_SIZE / 2);
        memmove(buffer, start, kept);
    }
    take_line(naming, buffer, buffer + kept);
}

static int read_map(void *naming)
{
    char path[sizeof PERF_MAP_PATH + 20];
    struct stat status;

    text_format(path, sizeof path, PERF_MAP_PATH, (unsigned long)store_process->pid);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (descriptor < 0)
        return 0;
    if (fstat(descriptor, &status) == 0 &&
        perf_map_is_own(&status, (uid_t)syscall(SYS_geteuid),
                        clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME), store_process->birth,
                        store_process->start_unix_ns))
        read_lines(naming, descriptor);
    close(descriptor);
    return 0;
}

/* A symbol covers only the frames that it names, as the map's lines may overlap. */
static void store_names(const struct naming *naming)
{
    for (size_t first = 0, last; first < naming->count; first = last + 1) {
        const struct pair *frames = naming->frames;
        const struct name *name = (const struct name *)frames[first].value;
        for (last = first;
             last + 1 < naming->count && frames[last + 1].value == frames[first].value;)
            last++;
        struct kprf_symbol record = {frames[first].key, frames[last].key - frames[first].key + 1, 0,
                                     name ? store_bytes(name->text, name->length) : 0};
        if (record.name)
            store_add(KPRF_SECTION_SYMBOLS, &record, sizeof record);
    }
}

void generated_store_names(void)
{
    struct naming naming = {.count = list_frames(NULL, SIZE_MAX)};

    if (!naming.count)
        return;
    naming.frames = heap_alloc(naming.count * sizeof *naming.frames);
    naming.buffer = heap_alloc(BUFFER_SIZE);
    if (naming.frames && naming.buffer) {
        sort_pairs(naming.frames, list_frames(naming.frames, naming.count));
        aside_run(read_map, &naming);
        store_names(&naming);
    }
    for (struct name *name = naming.latest, *earlier; name; name = earlier) {
        earlier = name->earlier;
        heap_free(name, sizeof *name + name->length);
    }
    heap_free(naming.buffer, BUFFER_SIZE);
    heap_free(naming.frames, naming.count * sizeof *naming.frames);
}
