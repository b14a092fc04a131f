#include "features/signals/masks.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/aside.h"
#include "base/lock.h"
#include "base/text.h"
#include "features/sampler/sampler.h"
#include "features/traps/traps.h"

/* The signals that this thread believes to be blocked, and that are not. */
static THREAD_LOCAL uint64_t spared;
static int hiding_threads;

static uint64_t bit_of(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

uint64_t masks_spared(void)
{
    return spared;
}

static void set_spared(uint64_t signals)
{
    if ((signals ^ spared) & bit_of(SAMPLER_SIGNAL))
        atomic_add(&hiding_threads, signals & bit_of(SAMPLER_SIGNAL) ? 1 : -1);
    spared = signals;
}

void masks_inherit(uint64_t creators)
{
    set_spared(creators);
}

bool masks_hide_sampler(void)
{
    return load_relaxed(&hiding_threads) > 0;
}

/* A set's first word is the kernel's mask. */
static unsigned long *word_of(sigset_t *set)
{
    return &set->__val[0];
}

static uint64_t needed_of(uint64_t blocked)
{
    return (blocked & bit_of(SAMPLER_SIGNAL) && sampler_needs_unblocked() ? bit_of(SAMPLER_SIGNAL)
                                                                          : 0) |
           (blocked & bit_of(SIGTRAP) && traps_exist() ? bit_of(SIGTRAP) : 0) |
           (gate.value != GATE_SHUT ? blocked & bit_of(SIGBUS) : 0);
}

int masks_change(int (*real)(int, const sigset_t *, sigset_t *), int how, const sigset_t *set,
                 sigset_t *old)
{
    uint64_t before = spared, after = spared;
    sigset_t wanted;

    if (set) {
        wanted = *set;
        uint64_t kept_open = how == SIG_UNBLOCK ? 0 : needed_of(*word_of(&wanted));
        after = (how == SIG_SETMASK ? 0 : before & ~*word_of(&wanted)) | kept_open;
        *word_of(&wanted) &= ~kept_open;
    }
    int error = real(how, set ? &wanted : NULL, old);
    if (error)
        return error;
    set_spared(after);
    if (set && how != SIG_BLOCK &&
        (how == SIG_UNBLOCK) == ((*word_of(&wanted) & bit_of(SAMPLER_SIGNAL)) != 0))
        sampler_unblocked();
    if (old)
        *word_of(old) |= before;
    return 0;
}

void masks_keep_open(int signal)
{
    if (shield_hides_blocked(signal) && needed_of(bit_of(signal))) {
        shield_unblock_later(signal);
        set_spared(spared | bit_of(signal));
    }
}

void masks_reinstate(int signal)
{
    const uint64_t set = spared & bit_of(signal);

    set_spared(spared & ~set);
    if (set)
        syscall(SYS_rt_sigprocmask, SIG_BLOCK, &set, NULL, sizeof set);
}

struct listing {
    _Alignas(struct dirent64) char entries[4096];
    long size;
    off_t position;
    uint64_t lister;
};

static int list_more_threads(void *data)
{
    struct listing *listing = data;
    int folder = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (folder < 0)
        return errno;
    syscall(SYS_lseek, folder, listing->position, SEEK_SET);
    listing->size = syscall(SYS_getdents64, folder, listing->entries, sizeof listing->entries);
    listing->lister = (uint64_t)syscall(SYS_gettid);
    close(folder);
    return listing->size > 0 ? 0 : ENOENT;
}

void masks_each_thread(void (*visit)(uint64_t tid, void *data), void *data)
{
    static struct listing listing;
    const uint64_t own = (uint64_t)syscall(SYS_gettid);
    const struct dirent64 *entry;
    uint64_t tid;

    for (listing.position = 0; aside_run(list_more_threads, &listing) == 0;) {
        for (long at = 0; at < listing.size; at += entry->d_reclen) {
            entry = (const struct dirent64 *)(listing.entries + at);
            listing.position = entry->d_off;
            struct span digits = span_of(entry->d_name);
            if (span_number(&digits, 10, &tid) && (tid == own || tid != listing.lister))
                visit(tid, data);
        }
    }
}

bool masks_other_blocks(uint64_t tid, int signal)
{
    static char status[4096];
    char path[48];
    struct span rest, line;
    uint64_t mask;

    if (tid == (uint64_t)syscall(SYS_gettid))
        return false;
    text_format(path, sizeof path, "/proc/self/task/%lu/status", tid);
    rest = (struct span){status, text_read_file(path, status, sizeof status)};
    while (span_next(&rest, "\n\t", &line))
        if (span_is(line, "SigBlk:") && span_number(&rest, 16, &mask))
            /* Only our shield and glibc block glibc's own signals, and not for long. */
            return mask & bit_of(signal) && !(mask & bit_of(__SIGRTMIN));
    return false;
}
