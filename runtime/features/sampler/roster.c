#include "features/sampler/roster.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/heap.h"
#include "base/lock.h"
#include "base/map.h"
#include "features/sampler/cpu_timer.h"
#include "file/store.h"
#include "threads/tasks.h"

#define SHARE_OF_QUEUE 8

struct member {
    struct member *next, *previous; /* in a ring, the oldest first */
    pid_t tid;
    cpu_timer timer;
    uint64_t cpu_ns; /* at the last review that had too few timers */
    bool is_barred, is_foreign, is_listed, has_run;
};

static struct roster {
    struct map by_tid;
    struct member *oldest;
    uint64_t timers, most_timers, waiting;
} roster;

/* What is left of our share after the program has found the queue full. */
static uint64_t ceiling = UINT64_MAX;

static bool wants_timer(const struct member *member)
{
    return !member->timer && !member->is_barred && !member->is_foreign;
}

static void disarm(struct member *member)
{
    cpu_timer_disarm(member->timer);
    roster.timers -= member->timer != 0;
    member->timer = 0;
}

static void arm(struct member *member)
{
    if (!wants_timer(member))
        return;
    if (roster.timers < roster.most_timers)
        member->timer = cpu_timer_arm(member->tid);
    roster.timers += member->timer != 0;
    roster.waiting += !member->timer;
}

static struct member *find(pid_t tid)
{
    return (struct member *)map_get(&roster.by_tid, (uint64_t)tid);
}

static struct member *find_or_add(pid_t tid)
{
    struct member *member = find(tid), *first = roster.oldest;

    if (member)
        return member;
    if (!(member = heap_alloc(sizeof *member)) ||
        !map_put(&roster.by_tid, (uint64_t)tid, (uintptr_t)member)) {
        heap_free(member, sizeof *member);
        return NULL;
    }
    *member = (struct member){first ? first : member, first ? first->previous : member, tid,
                              .has_run = true};
    member->next->previous = member->previous->next = member;
    roster.oldest = member->next;
    return member;
}

static void drop(struct member *member)
{
    disarm(member);
    map_remove(&roster.by_tid, (uint64_t)member->tid);
    member->next->previous = member->previous;
    member->previous->next = member->next;
    if (roster.oldest == member)
        roster.oldest = member->next == member ? NULL : member->next;
    heap_free(member, sizeof *member);
}

static struct member *after(const struct member *member)
{
    return member->next == roster.oldest ? NULL : member->next;
}

static void read_limit(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

    getrlimit(RLIMIT_SIGPENDING, &limit);
    roster.most_timers = MIN(limit.rlim_cur / SHARE_OF_QUEUE, ceiling);
}

static bool has_run_since_last_look(struct member *member)
{
    uint64_t before = member->cpu_ns;

    member->cpu_ns = clock_ns(tasks_cpu_clock(member->tid));
    return member->cpu_ns != before;
}

/* Threads that run keep theirs. */
static void take_from_a_sleeper(void)
{
    for (struct member *member = roster.oldest; member; member = after(member)) {
        if (member->timer && !has_run_since_last_look(member)) {
            disarm(member);
            roster.waiting++;
            return;
        }
    }
}

void roster_start(void)
{
    read_limit();
}

void roster_stop(void)
{
    while (roster.oldest)
        drop(roster.oldest);
    map_free(&roster.by_tid);
    roster_forget();
}

/* The id may be that of an earlier thread, whose timer is of no use. */
void roster_bar(pid_t tid, bool is_barred)
{
    struct member *member = find_or_add(tid);

    if (!member)
        return;
    disarm(member);
    member->is_barred = is_barred;
    member->is_foreign = false;
    if (!is_barred && roster.timers >= roster.most_timers)
        take_from_a_sleeper();
    arm(member);
}

void roster_add(pid_t tid)
{
    roster_bar(tid, false);
}

void roster_remove(pid_t tid)
{
    struct member *member = find(tid);

    if (member)
        drop(member);
}

/* libc gives each of its threads this list. Any other may lack the storage that our handler needs,
 * or be one of the kernel's own. */
static bool is_foreign(pid_t tid)
{
    void *list = NULL;
    size_t size;

    return syscall(SYS_get_robust_list, tid, &list, &size) == 0 && !list;
}

static void note_listed(uint64_t tid, void *unused)
{
    bool is_new = !find((pid_t)tid);
    struct member *member = find_or_add((pid_t)tid);

    (void)unused;
    if (!member)
        return;
    member->is_listed = true;
    if (is_new || member->is_foreign) {
        member->is_foreign = is_foreign(member->tid);
        arm(member);
    }
}

static void compare_with_kernel(void)
{
    for (struct member *member = roster.oldest; member; member = after(member))
        member->is_listed = false;
    if (!tasks_each(note_listed, NULL))
        return;
    struct member *member = roster.oldest, *next;
    for (size_t left = roster.by_tid.count; left > 0; left--, member = next) {
        next = member->next;
        /* The list skips threads when others end meanwhile. */
        if (!member->is_listed && !clock_ns(tasks_cpu_clock(member->tid)))
            drop(member);
    }
}

static void share_out(void)
{
    uint64_t running = 0;

    for (struct member *member = roster.oldest; member; member = after(member)) {
        member->has_run = has_run_since_last_look(member);
        running += member->has_run && wants_timer(member);
    }
    for (struct member *member = roster.oldest; member; member = after(member))
        if (!member->has_run && roster.timers + running > roster.most_timers)
            disarm(member);
    for (struct member *member = roster.oldest; member; member = after(member))
        if (roster.timers > roster.most_timers)
            disarm(member);
    for (struct member *member = roster.oldest; member; member = after(member))
        if (member->has_run)
            arm(member);
    roster.waiting = 0;
    for (struct member *member = roster.oldest; member; member = after(member)) {
        arm(member);
        if (member->has_run && wants_timer(member))
            atomic_or(&store_process->flags, KPRF_PROCESS_TIMER_FAILED);
    }
}

void roster_review(void)
{
    size_t count = tasks_count();

    read_limit();
    if (count && count != roster.by_tid.count)
        compare_with_kernel();
    if (roster.waiting || roster.timers > roster.most_timers)
        share_out();
}

bool roster_make_room(void)
{
    if (!roster.timers)
        return false;
    roster.most_timers = ceiling = roster.timers / 2;
    share_out();
    return true;
}

bool roster_has_timer(pid_t tid)
{
    lock_read();
    const struct member *member = find(tid);
    bool has_timer = member && member->timer;
    lock_release();
    return has_timer;
}

void roster_forget(void)
{
    roster = (struct roster){.most_timers = roster.most_timers};
}
