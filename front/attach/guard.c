#include "attach/guard.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "attach/plans.h"
#include "attach/proc_files.h"
#include "attach/refusal.h"
#include "attach/requests.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "load/load.h"
#include "load/proc.h"

#define LOOK_EVERY_MS 50
#define SEARCH_EVERY_MS 1000

/* A process with one program in it. */
struct image_id {
    int32_t pid;
    ino_t program;
};

struct guard {
    const struct plan *plan;
    int lifeline;
    struct lodging *lodgings;
    struct roots known; /* the plan's, and all that have been joined: a parent may end first */
    struct image_id *tried;
    size_t tried_count, joined_count;
};

static ino_t program_of(int32_t pid)
{
    struct stat status = {0};
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    stat(path, &status);
    return status.st_ino;
}

static bool is_cut_off(const struct guard *guard, uint64_t wait_ms)
{
    return poll(&(struct pollfd){.fd = guard->lifeline}, 1, (int)wait_ms) > 0;
}

/* A child that a joined process has forked records in the same lodging. */
static bool records_for_us(const struct guard *guard, int32_t pid)
{
    struct problem problem;
    char *path = find_profile_of_pid(pid, &problem);
    const struct lodging *lodging = guard->lodgings;

    while (lodging && !(path && strstr(path, lodging->name)))
        lodging = lodging->next;
    free(path);
    return lodging;
}

/* Two visits at once would overwrite each other's stub. */
static bool take_turn(const struct space *space, struct problem *problem)
{
    return flock(space->memory, LOCK_EX | LOCK_NB) == 0 ||
           FAIL(problem, "another kprf is just attaching to it or leaving it; try again");
}

static bool plan_hooks(int32_t pid, const struct lodging *lodging, struct problem *problem)
{
    char folder[32];

    snprintf(folder, sizeof folder, "/proc/self/fd/%d", lodging->folder);
    return !plans_are_wanted() || plans_write(pid, folder) ||
           FAIL(problem, "cannot prepare its functions' hooks in its %s", lodging->path);
}

static bool join(struct guard *guard, int32_t pid, struct problem *problem)
{
    struct space space;
    const struct lodging *lodging;
    bool is_joined = refusal_open(&space, pid, problem) && take_turn(&space, problem) &&
                     (lodging = lodging_for(&guard->lodgings, space.living_thread,
                                            guard->plan->wishes, problem)) &&
                     plan_hooks(pid, lodging, problem) && request_join(&space, lodging, problem);

    if (is_joined && plans_are_wanted())
        request_code_change(&space);
    space_close(&space);
    return is_joined;
}

static bool is_new(struct guard *guard, int32_t pid)
{
    const struct image_id id = {pid, program_of(pid)};

    for (size_t i = 0; i < guard->tried_count; i++)
        if (guard->tried[i].pid == id.pid && guard->tried[i].program == id.program)
            return false;
    APPEND(guard->tried, guard->tried_count, id);
    /* kprf itself may be in the tree, if the tree is that of its shell. */
    return !pids_have(&guard->plan->spared, pid) && id.program != program_of(getpid());
}

/* A descendant that has ended by now is no news. */
static void join_newcomers(struct guard *guard, bool complains)
{
    struct pids pids = family_pids(&guard->known);
    struct problem problem;

    for (size_t i = 0; i < pids.count && !is_cut_off(guard, 0); i++) {
        int32_t pid = pids.items[i];
        if (!is_new(guard, pid))
            continue;
        if (records_for_us(guard, pid) || join(guard, pid, &problem)) {
            guard->joined_count++;
            if (!pids_have(&guard->known.pids, pid))
                APPEND(guard->known.pids.items, guard->known.pids.count, pid);
        } else if (complains &&
                   (pids_have(&guard->plan->roots.pids, pid) || proc_files_is_alive(pid))) {
            complain("pid %d: %s", pid, problem.text);
        }
    }
    free(pids.items);
}

/* A pid may be given to another process later. */
static bool forget_the_ended(struct guard *guard)
{
    struct pids *pids = &guard->known.pids;
    struct proc_status status;
    size_t kept = 0;

    for (size_t i = 0; i < pids->count; i++)
        if (proc_files_is_alive(pids->items[i]) ||
            (proc_read(pids->items[i], &status) && status.living_thread))
            pids->items[kept++] = pids->items[i];
    pids->count = kept;
    return kept > 0;
}

static void keep_watch(struct guard *guard)
{
    double seconds = guard->plan->seconds;
    uint64_t now = monotonic_ms(), search_ms = now + SEARCH_EVERY_MS;
    uint64_t end_ms = seconds > 0 ? now + (uint64_t)(seconds * 1000) : UINT64_MAX;

    while (now < end_ms && !is_cut_off(guard, least(end_ms - now, LOOK_EVERY_MS))) {
        if (!forget_the_ended(guard)) {
            complain("the process has ended");
            return;
        }
        if ((now = monotonic_ms()) >= search_ms && now < end_ms) {
            join_newcomers(guard, false);
            search_ms = (now = monotonic_ms()) + SEARCH_EVERY_MS;
        }
    }
}

/* One that cannot be visited leaves by itself when the lease ends. */
static bool tell(int32_t pid, bool (*request)(struct space *space, struct problem *problem))
{
    struct space space;
    struct problem problem;
    bool is_done =
        space_open(&space, pid) && flock(space.memory, LOCK_EX) == 0 && request(&space, &problem);

    space_close(&space);
    return is_done;
}

/* A process may fork until it has left, so the search is repeated until it finds none. */
static void leave_all(struct guard *guard)
{
    struct pids asked = {0}, left = {0};

    guard->known.no_children = false;
    for (size_t before = SIZE_MAX; before != asked.count;) {
        struct pids pids = family_pids(&guard->known);
        before = asked.count;
        for (size_t i = 0; i < pids.count; i++) {
            int32_t pid = pids.items[i];
            if (pids_have(&asked, pid) || !records_for_us(guard, pid))
                continue;
            APPEND(asked.items, asked.count, pid);
            if (tell(pid, request_leave))
                APPEND(left.items, left.count, pid);
        }
        free(pids.items);
    }
    for (size_t i = 0; i < left.count; i++)
        tell(left.items[i], request_release);
    free(asked.items);
    free(left.items);
}

static void announce(const struct guard *guard)
{
    size_t count = guard->joined_count;

    if (guard->plan->seconds > 0)
        complain("recording %zu process%s for %g s", count, count == 1 ? "" : "es",
                 guard->plan->seconds);
    else
        complain("recording %zu process%s until Ctrl-C", count, count == 1 ? "" : "es");
}

enum status guard_run(const struct plan *plan, int lifeline)
{
    struct guard guard = {plan, lifeline, .known.no_children = plan->roots.no_children};

    for (size_t i = 0; i < plan->roots.pids.count; i++)
        APPEND(guard.known.pids.items, guard.known.pids.count, plan->roots.pids.items[i]);
    /* The second search finds what was forked during the first. */
    join_newcomers(&guard, true);
    if (guard.joined_count) {
        join_newcomers(&guard, true);
        if (!plan->is_quiet)
            announce(&guard);
        keep_watch(&guard);
        leave_all(&guard);
    }
    for (const struct lodging *each = guard.lodgings; each; each = each->next)
        lodging_repeat_messages(each);
    bool is_saved = lodging_vacate_all(guard.lodgings);
    free(guard.known.pids.items);
    free(guard.tried);
    return is_saved && guard.joined_count ? STATUS_DONE : STATUS_FAILED;
}
