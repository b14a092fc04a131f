#include "features/sandbox/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/heap.h"
#include "base/lock.h"
#include "base/message.h"
#include "base/probe.h"
#include "code/module_file.h"
#include "features/light/patcher.h"
#include "features/sampler/sampler.h"
#include "process/process.h"
#include "process/unload.h"

#define ALLOWS(name, ...) \
    filter_allows(filter, SYS_##name, (const long[SYSTEM_ARGUMENTS]){__VA_ARGS__})

static bool may_read(const void *address)
{
    return probe_word((uintptr_t)address) != PROBE_UNREADABLE;
}

/* Libraries learn what the kernel supports from the errors that bad arguments give. */
static bool is_readable(const struct sock_fprog *filter)
{
    return may_read(filter) && filter->len > 0 && filter->len <= BPF_MAXINSNS &&
           may_read(filter->filter) && may_read(&filter->filter[filter->len - 1]);
}

static bool allows_reading_files(const struct sock_fprog *filter)
{
    return ALLOWS(openat, AT_FDCWD, 0, O_RDONLY | O_CLOEXEC | O_NONBLOCK) && ALLOWS(close, 0) &&
           ALLOWS(newfstatat, 0) && ALLOWS(mmap, 0, 0, PROT_READ, MAP_PRIVATE);
}

/* Takes now what it will be too late to ask for. */
static void stock_up(void *data)
{
    const struct sock_fprog *filter = data;

    if (!ALLOWS(mprotect, 0, 0, PROT_READ | PROT_WRITE | PROT_EXEC))
        patcher_keep_counting();
    if (!ALLOWS(mremap, 0))
        mapping_map_whole();
    if (!ALLOWS(mmap, 0, 0, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1))
        heap_stock_up();
    if (!allows_reading_files(filter) && heap_address_share() == UINT64_MAX)
        for (struct module *module = modules_first(); module; module = module->next)
            module_file_hold_for_good(module);
}

static void prepare_for(const struct sock_fprog *filter)
{
    if (!ALLOWS(rt_sigreturn, 0))
        sampler_stop();
    if (!process_is_fork())
        modules_list_all();
    unload_hold_off(stock_up, (void *)filter);
}

struct sandbox *confine_to_filter(const struct sock_fprog *filter, bool is_for_all_threads)
{
    int saved = errno;
    struct sandbox *sandbox = NULL;

    if (is_readable(filter)) {
        if (process_start() && process_is_own())
            prepare_for(filter);
        sandbox = sandbox_add(filter, is_for_all_threads);
    }
    errno = saved;
    return sandbox;
}

void confine_without_writable_code(void)
{
    if (!process_start() || !process_is_own())
        return;
    lock_write();
    patcher_keep_counting();
    lock_release();
}

void confine_without_clock(void)
{
    if (!process_start() || !process_is_own())
        return;
    message_say("recording has stopped: the program is giving up its right to read the clock");
    atomic_or(&store_process->flags, KPRF_PROCESS_CUT_SHORT);
    process_terminate();
}

/* On x86-64, strict mode also takes the time stamp counter away. */
struct sandbox *confine_strictly(void)
{
    static struct sock_filter refusal = BPF_STMT(BPF_RET | BPF_K, 0);

#ifdef __x86_64__
    confine_without_clock();
#endif
    return confine_to_filter(&(struct sock_fprog){1, &refusal}, false);
}
