#include "process/brief.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/aside.h"
#include "base/clock.h"
#include "base/config.h"
#include "base/lock.h"
#include "base/map.h"
#include "process/bill.h"
#include "record/gate.h"

/* A run with fewer images than this has a profile of each. */
#define RECORDED_FIRST 48
#define LONG_STREAK 3
#define RECORDED_ONE_IN 128
#define BRIEF_ELAPSED_NS 250000000

extern void *__libc_stack_end;

bool brief_is_asleep;

static struct kprf_brief entry;
static uint64_t key, start_ns;
/* 0 in the child of a process that was awake: it has its modules, and must not ask the loader. */
static uint64_t loads_at_start;

/* The part of the ledger that concerns this program. */
struct standing {
    uint32_t recorded;
    struct kprf_streak streak;
};

static off_t streak_offset(void)
{
    return (off_t)(offsetof(struct kprf_ledger, streaks) +
                   (key >> 32) % KPRF_LEDGER_STREAKS * sizeof(struct kprf_streak));
}

static bool read_standing(int file, struct standing *standing)
{
    bool is_read = pread(file, &standing->recorded, sizeof standing->recorded,
                         offsetof(struct kprf_ledger, recorded)) == sizeof standing->recorded &&
                   pread(file, &standing->streak, sizeof standing->streak, streak_offset()) ==
                       sizeof standing->streak;

    if (standing->streak.tag != (uint16_t)(key >> 16))
        standing->streak = (struct kprf_streak){(uint16_t)(key >> 16), 0};
    return is_read;
}

static int look_up(void *standing)
{
    int file = open(config.ledger, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (file < 0)
        return errno;
    bool is_read = read_standing(file, standing);
    close(file);
    return is_read ? 0 : EIO;
}

/* The loader leaves the count and the arguments there, though a static program has none. /proc
 * would cost more than all the rest. */
static void note_command(void)
{
    char *const *word = (char *const *)__libc_stack_end + 1;

    if (*word != program_invocation_name)
        return;
    for (; *word && entry.command_size < sizeof entry.command; word++) {
        size_t size = MIN(strlen(*word) + 1, sizeof entry.command - entry.command_size);
        memcpy(entry.command + entry.command_size, *word, size);
        entry.command_size += (uint32_t)size;
    }
}

static bool may_sleep(void)
{
    struct standing standing = {0};

    if (aside_try(look_up, &standing) != 0)
        return false;
    return standing.recorded == KPRF_LEDGER_ALL_BRIEF ||
           (standing.recorded >= RECORDED_FIRST && standing.streak.length >= LONG_STREAK &&
            (scatter(start_ns) >> 32) % RECORDED_ONE_IN != 0);
}

static int count_loads(struct dl_phdr_info *info, size_t size, void *loads)
{
    (void)size;
    *(uint64_t *)loads = info->dlpi_adds;
    return 1;
}

bool brief_has_new_module(void)
{
    uint64_t loads = UINT64_MAX;

    if (loads_at_start)
        dl_iterate_phdr(count_loads, &loads);
    return loads != loads_at_start;
}

/* The thread may be half way into the loader's lock, or into a dlopen. */
bool brief_may_wake_at(uintptr_t pc)
{
    const uintptr_t reach = 2048;

    return !loads_at_start ||
           (pc - (uintptr_t)pthread_mutex_lock + reach > 2 * reach &&
            pc - (uintptr_t)pthread_mutex_unlock + reach > 2 * reach && !brief_has_new_module());
}

bool brief_fall_asleep(bool is_fork)
{
    const char *program = (const char *)getauxval(AT_EXECFN);

    if (!config.ledger || config.ledger[0] != '/' || !program || config.instrument || config.time ||
        config.args)
        return false;
    if (!is_fork)
        note_command();
    if (!entry.command_size)
        return false;
    key = scatter(map_text_key(program) + is_fork);
    start_ns = clock_ns(CLOCK_MONOTONIC);
    if (!brief_is_asleep && !may_sleep())
        return false;
    if (!brief_is_asleep)
        loads_at_start = 0;
    if (!is_fork)
        dl_iterate_phdr(count_loads, &loads_at_start);
    entry.start_unix_ns = clock_ns(CLOCK_REALTIME);
    entry.pid = getpid();
    entry.parent_pid = getppid();
    entry.flags = is_fork ? KPRF_PROCESS_FORKED : 0;
    return brief_is_asleep = true;
}

/* A write past this limit would raise SIGXFSZ. */
static int open_to_write(int flags)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY)
        return -1;
    return open(config.ledger, flags | O_CLOEXEC | O_NONBLOCK);
}

static int append_entry(void *unused)
{
    int file = open_to_write(O_WRONLY | O_APPEND);

    (void)unused;
    if (file < 0)
        return EIO;
    ssize_t written = write(file, &entry, sizeof entry);
    close(file);
    return written == sizeof entry ? 0 : EIO;
}

/* A vfork child shares all this with its parent. The time of a child that only execs shows in the
 * next image's usage. */
void brief_list(uint32_t flags)
{
    int saved = errno;

    if (getpid() == entry.pid && !(flags & KPRF_BILL_EXECED && entry.flags & KPRF_PROCESS_FORKED) &&
        bill_read_usage(&entry.usage)) {
        entry.bill = bill_total(flags | KPRF_BILL_BRIEF);
        entry.elapsed_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
        aside_try(append_entry, NULL);
        entry.pid = flags & KPRF_BILL_EXECED ? entry.pid : 0;
    }
    errno = saved;
}

static bool was_brief(void)
{
    struct store_walk walk = {.kind = KPRF_SECTION_FUNCTIONS};
    const struct kprf_usage *usage = &store_process->usage;
    const struct kprf_bill bill = bill_total(0);

    for (const struct kprf_function *function; (function = store_next(&walk));)
        if (!(function->flags & (KPRF_FUNCTION_WAIT | KPRF_FUNCTION_UNHOOKED)))
            return false;
    return usage->user_ns + usage->system_ns < bill.before_ns + bill.runtime_ns + BRIEF_CPU_NS &&
           clock_ns(CLOCK_MONOTONIC) - start_ns < BRIEF_ELAPSED_NS;
}

static int note_verdict(void *is_brief)
{
    struct standing standing = {0};
    int file = open_to_write(O_RDWR);

    if (file < 0)
        return EIO;
    bool is_done = read_standing(file, &standing);
    standing.streak.length =
        *(bool *)is_brief ? (uint16_t)MIN(standing.streak.length + 1, LONG_STREAK) : 0;
    is_done =
        is_done && pwrite(file, &standing.streak, sizeof standing.streak, streak_offset()) > 0;
    if (is_done && standing.recorded < RECORDED_FIRST) {
        if (++standing.recorded == RECORDED_FIRST)
            is_done = pwrite(file, KPRF_MAGIC, KPRF_MAGIC_SIZE, 0) > 0;
        is_done = is_done && pwrite(file, &standing.recorded, sizeof standing.recorded,
                                    offsetof(struct kprf_ledger, recorded)) > 0;
    }
    close(file);
    return is_done ? 0 : EIO;
}

void brief_judge(void)
{
    if (!key)
        return;
    lock_write();
    if (gate_is_open())
        aside_try(note_verdict, &(bool){was_brief()});
    lock_release();
}
