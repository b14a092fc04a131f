/* Names for generated code. A finished process has stored them. One that runs, or was killed, may
 * still have its map. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "kprf_format/perf_map.h"
#include "kprf_format/samples.h"
#include "load/recording/recording.h"

#define LONGEST_NAME 1000

void add_generated(struct recording *recording, uint64_t address, uint64_t size, const char *name)
{
    static const struct kprf_module anywhere;
    struct mapping *mapping = &recording->generated;

    if (!mapping->record) {
        mapping->record = &anywhere;
        mapping->module =
            profile_add_module(recording->profile, &(struct module){.path = "generated code"});
        mapping->was_opened = true;
    }
    spans_add(&mapping->symbols, (struct span){address, size, name, 0});
}

static uint64_t now_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return timespec_ns(now);
}

/* A process owns its profile, so that tells its user. */
static FILE *open_map(const struct recording *recording)
{
    const struct kprf_process *process = recording->process;
    const struct image *image = recording->records.image;
    const char *host = recording->profile->processes[0].host;
    char own_host[HOST_NAME_MAX + 1] = "";
    struct stat profile, map;

    gethostname(own_host, HOST_NAME_MAX);
    if (stat(image->path, &profile) != 0 || (!image->pid && strcmp(host, own_host) != 0))
        return NULL;
    char *root = image->pid ? format_text("/proc/%d/root", image->pid) : copy_text("");
    char *path = format_text("%s" PERF_MAP_PATH, root, (unsigned long)process->pid);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    free(root);
    free(path);
    if (descriptor < 0)
        return NULL;
    if (fstat(descriptor, &map) == 0 &&
        perf_map_is_own(&map, profile.st_uid, now_ns(CLOCK_REALTIME) - now_ns(CLOCK_BOOTTIME),
                        process->birth, process->start_unix_ns))
        return fdopen(descriptor, "r");
    close(descriptor);
    return NULL;
}

static void read_map(struct recording *recording, FILE *map, struct spans *frames)
{
    struct perf_map_line line;
    char *text = NULL;
    size_t room = 0;

    while (getline(&text, &room, map) > 0) {
        if (!perf_map_read_line(text, text + strcspn(text, "\n"), &line))
            continue;
        char *name = format_text("%.*s", (int)least(line.name_length, LONGEST_NAME), line.name);
        for (uint32_t i = spans_count_before(frames, line.start);
             i < frames->count && frames->items[i].start - line.start < line.size; i++)
            frames->items[i].item = profile_text(recording->profile, name);
        free(name);
    }
    free(text);
}

void read_perf_map(struct recording *recording)
{
    struct spans frames = {0};

    for (struct cursor at = records_of(&recording->records, KPRF_SECTION_BACKTRACES);
         cursor_next(&at);) {
        const struct kprf_backtrace *frame = at.record;
        if (frame->address && !frame->module && !mapping_at(recording, 0, frame->address))
            spans_add(&frames, (struct span){.start = frame->address});
    }
    FILE *map = frames.count ? open_map(recording) : NULL;
    if (map) {
        read_map(recording, map, &frames);
        fclose(map);
    }
    for (uint32_t i = 0; i < frames.count; i++)
        if (frames.items[i].item)
            add_generated(recording, frames.items[i].start, 1, frames.items[i].item);
    spans_free(&frames);
}
