#include "remote/target.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "load/find.h"
#include "load/image.h"
#include "load/proc.h"
#include "load/recording/recording.h"

#define US_PER_MS 1000

bool target_copy(const struct target *target, struct image *image, struct problem *problem)
{
    char *path = format_text("/proc/self/fd/%d", target->file);
    bool done = image_read(image, path, problem);

    image->path = NULL;
    image->pid = target->pid;
    free(path);
    return done;
}

/* The offset of a kind's first record, or 0. */
static size_t offset_of(const struct records *records, uint32_t kind)
{
    struct cursor at = records_of(records, kind);

    return cursor_next(&at) ? at.section->offset : 0;
}

static bool map_records(struct target *target, struct records *records, struct problem *problem)
{
    size_t process = offset_of(records, KPRF_SECTION_PROCESS);
    size_t remote = offset_of(records, KPRF_SECTION_REMOTE);

    if (!process || !remote)
        return FAIL(problem, "its runtime is from a release that takes no requests; link the "
                             "program again");
    target->size = greatest(process + sizeof *target->process, remote + sizeof *target->remote);
    char *base = mmap(NULL, target->size, PROT_READ | PROT_WRITE, MAP_SHARED, target->file, 0);
    if (base == MAP_FAILED)
        return FAIL(problem, "cannot map its profile: %s", strerror(errno));
    target->header = (struct kprf_header *)base;
    target->process = (const struct kprf_process *)(base + process);
    target->remote = (struct kprf_remote *)(base + remote);
    return true;
}

bool target_reach(struct target *target, const struct member *member, struct problem *problem)
{
    struct records records = {0};
    struct image image = {0};

    *target = (struct target){.pid = member->pid, .file = open(member->path, O_RDWR | O_CLOEXEC)};
    if (target->file < 0)
        return FAIL(problem, "cannot leave a request in %s: %s", member->path, strerror(errno));
    bool done = target_copy(target, &image, problem) &&
                (memcmp(image.bytes, KPRF_MAGIC, least(image.size, KPRF_MAGIC_SIZE)) == 0 ||
                 FAIL(problem, "%s is no recording", member->path)) &&
                records_index(&records, &image, problem) && map_records(target, &records, problem);
    records_free(&records);
    image_free(&image);
    if (!done)
        close(target->file);
    return done;
}

void target_close(struct target *target)
{
    munmap(target->header, target->size);
    close(target->file);
}

uint64_t target_now(const struct target *target)
{
    struct image clocks = {0};

    image_read_clocks(&clocks);
    return tick_of_copy(target->process, &clocks);
}

uint64_t target_ask(const struct target *target)
{
    struct kprf_remote *remote = target->remote;

    __atomic_store_n(&remote->asked_tick, 0, __ATOMIC_SEQ_CST);
    uint64_t request = __atomic_add_fetch(&remote->asked, 1, __ATOMIC_SEQ_CST);
    __atomic_store_n(&target->header->is_asked, 1, __ATOMIC_SEQ_CST);
    /* Read last, so that no call can have begun after this time and missed the request. */
    __atomic_store_n(&remote->asked_tick, target_now(target), __ATOMIC_SEQ_CST);
    return request;
}

bool target_await(const struct target *target, uint64_t request, unsigned milliseconds)
{
    while (__atomic_load_n(&target->remote->answered, __ATOMIC_ACQUIRE) < request) {
        if (!milliseconds-- || !target_is_alive(target))
            return false;
        usleep(US_PER_MS);
    }
    return true;
}

bool target_is_alive(const struct target *target)
{
    return file_has_writer(target->file);
}

bool target_is_paused(const struct target *target)
{
    return __atomic_load_n(&target->process->stopped_tick, __ATOMIC_ACQUIRE) != 0;
}

const char *target_excuse(const struct target *target)
{
    struct proc_status status;

    if (proc_read(target->pid, &status) && !status.running_threads)
        return "is asleep";
    if (!target->process->sample_period_ns ||
        target->process->flags & (KPRF_PROCESS_SIGNAL_TAKEN | KPRF_PROCESS_SIGNAL_BLOCKED))
        return "takes no samples, and has made no call that kprf sees";
    return "has hardly run";
}
