#include "threads/names.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/guests.h"
#include "base/lock.h"
#include "base/text.h"
#include "threads/threads.h"

#define KERNEL_NAME_SIZE 16
/* Threads are mostly named as they start. */
#define EAGER_POLLS 32
#define POLLS_PER_SECOND 50

struct polling {
    uint64_t count, last_tick;
};

extern HIDDEN struct feature names_feature;

void names_set(struct kprf_thread *record, const char *name)
{
    char padded[sizeof record->name] = "";

    text_format(padded, sizeof padded, "%s", name);
    memcpy(record->name, padded, sizeof padded);
}

void names_give(struct thread *thread, const char *name)
{
    shield_raise();
    thread->has_given_name = true;
    thread->record->flags |= KPRF_THREAD_NAMED;
    names_set(thread->record, name);
    shield_lower();
}

void names_read(struct thread *thread)
{
    char path[48], name[20] = "";

    if (thread->has_given_name)
        return;
    if (thread == this_lane->thread) {
        if (prctl(PR_GET_NAME, name) == 0)
            names_set(thread->record, name);
        return;
    }
    text_format(path, sizeof path, "/proc/self/task/%lu/comm", (uint64_t)thread->record->tid);
    size_t length = text_read_file(path, name, sizeof name);
    if (length > 0) {
        name[length - 1] = '\0';
        names_set(thread->record, name);
    }
}

void names_poll(struct thread *thread)
{
    struct polling *polling = thread_state(thread, &names_feature);
    uint64_t now = clock_now();

    if (polling->count++ >= EAGER_POLLS &&
        now - polling->last_tick < store_process->ticks_per_second / POLLS_PER_SECOND)
        return;
    int saved = errno;
    polling->last_tick = now;
    names_read(thread);
    errno = saved;
}

static struct thread *thread_with(int32_t tid)
{
    struct thread *thread = threads_first();

    while (thread && (thread->record->tid != tid || thread->has_ended))
        thread = thread->next;
    return thread;
}

void names_note(int32_t tid, const char *name)
{
    char kept[KERNEL_NAME_SIZE] = "";

    if (!gate_is_open() || guests_is_caller())
        return;
    memcpy(kept, name, strnlen(name, sizeof kept - 1));
    lock_write();
    struct thread *thread = tid ? thread_with(tid) : threads_own();
    /* A vfork child sees its parent's thread as its own. */
    if (thread && !thread->has_given_name && (tid || thread->record->tid == syscall(SYS_gettid)))
        names_set(thread->record, kept);
    lock_release();
}

static void on_tick(void)
{
    if (threads_own())
        names_poll(threads_own());
}

struct feature names_feature = {.tick = on_tick, .thread_state_size = sizeof(struct polling)};
