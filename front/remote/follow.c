#include "remote/follow.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "load/image.h"
#include "remote/newcomers.h"

#define PATIENCE_MS 200
#define WAKE_EVERY_NS 50000000
#define LOOK_EVERY_NS 250000000
#define NS_PER_MS UINT64_C(1000000)

uint64_t follower_clock_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return timespec_ns(now);
}

static bool take_copy(const struct followed *process, struct image *copy, struct problem *problem)
{
    if (!target_copy(&process->target, copy, problem))
        return false;
    copy->path = process->path;
    if (window_settle(copy, process->released_tick ? process->released_tick : UINT64_MAX, problem))
        return true;
    image_free(copy);
    return false;
}

static bool hold(struct followed *process, uint64_t until_ns, struct problem *problem)
{
    const struct target *target = &process->target;
    uint64_t ticks = scale(minus(until_ns, follower_clock_ns()), target->process->ticks_per_second,
                           NS_PER_SECOND);
    struct hold old = process->hold;

    if (!target_is_alive(target))
        return true;
    if (!old.end_tick) {
        process->was_paused = target_is_paused(target);
        process->needs_guard = hold_matters(target);
    }
    bool is_held = hold_begin(&process->hold, target, target_now(target) + ticks,
                              process->needs_guard, problem);
    hold_end(&old, target);
    return is_held;
}

/* Takes the target over. */
static void follow(struct follower *follower, struct target *target, const char *path)
{
    struct stat status = {0};
    struct problem problem;

    if (!newcomers_meet(follower->newcomers, target, path)) {
        target_close(target);
        return;
    }
    fstat(target->file, &status);
    APPEND(follower->processes, follower->count,
           (struct followed){*target, copy_text(path), .inode = status.st_ino});
    if (follower->held_until_ns)
        hold(&follower->processes[follower->count - 1], follower->held_until_ns, &problem);
}

static bool is_followed(const struct follower *follower, const struct member *member)
{
    struct stat status;

    if (stat(member->path, &status) != 0)
        return false;
    for (size_t i = 0; i < follower->count; i++)
        if (follower->processes[i].inode == status.st_ino &&
            follower->processes[i].target.pid == member->pid)
            return true;
    return false;
}

static void follow_living(struct follower *follower, struct problem *problem)
{
    struct family family = family_now(follower->roots);
    struct target target;

    for (size_t i = 0; i < family.count; i++)
        if (!is_followed(follower, &family.members[i]) &&
            target_reach(&target, &family.members[i], problem))
            follow(follower, &target, family.members[i].path);
    family_free(&family);
}

/* Each process takes a descriptor. */
static void allow_most_files(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

bool follower_start(struct follower *follower, const struct roots *roots, bool takes_past,
                    struct problem *problem)
{
    *follower = (struct follower){.roots = roots, .newcomers = newcomers_new()};
    allow_most_files();
    problem_set(problem, "the process has ended");
    follow_living(follower, problem);
    for (size_t i = 0; !takes_past && i < follower->count; i++)
        if (!take_copy(&follower->processes[i], &follower->processes[i].last, problem))
            return false;
    return follower->count > 0;
}

static void forget(struct followed *process)
{
    hold_end(&process->hold, &process->target);
    target_close(&process->target);
    image_free(&process->last);
    free(process->path);
    free(process->data);
}

void follower_free(struct follower *follower)
{
    for (size_t i = 0; i < follower->count; i++)
        forget(&follower->processes[i]);
    free(follower->processes);
    newcomers_free(follower->newcomers);
}

static void follow_newcomer(struct target *target, const char *path, void *follower)
{
    follow(follower, target, path);
}

void follower_look(struct follower *follower)
{
    struct problem problem;

    follow_living(follower, &problem);
    newcomers_find(follower->newcomers, !follower->roots->no_children, follow_newcomer, follower);
}

bool follower_is_alive(const struct follower *follower)
{
    for (size_t i = 0; i < follower->count; i++)
        if (target_is_alive(&follower->processes[i].target))
            return true;
    return false;
}

/* A child of a paused process starts paused, so it must be found while the window is open. */
static bool has_paused(const struct follower *follower)
{
    for (size_t i = 0; i < follower->count; i++)
        if (follower->processes[i].needs_guard)
            return true;
    return false;
}

bool follower_wait(struct follower *follower, uint64_t until_ns, interrupter *is_interrupted,
                   void *data)
{
    uint64_t looked_ns = follower_clock_ns();
    bool goes_on;

    do {
        goes_on = !is_interrupted(least(minus(until_ns, follower_clock_ns()), WAKE_EVERY_NS), data);
        if (!follower_is_alive(follower) ||
            (has_paused(follower) && follower_clock_ns() - looked_ns > LOOK_EVERY_NS)) {
            follower_look(follower);
            looked_ns = follower_clock_ns();
        }
        goes_on &= follower_is_alive(follower);
    } while (goes_on && follower_clock_ns() < until_ns);
    follower_look(follower);
    return goes_on;
}

bool follower_hold(struct follower *follower, uint64_t until_ns, struct problem *problem)
{
    follower->held_until_ns = until_ns;
    for (size_t i = 0; i < follower->count; i++)
        if (!hold(&follower->processes[i], until_ns, problem))
            return false;
    return true;
}

void follower_release(struct follower *follower)
{
    struct followed *end = follower->processes + follower->count;

    follower->held_until_ns = 0;
    for (struct followed *process = follower->processes; process < end; process++) {
        process->was_answered = target_await(&process->target, process->hold.request, 0);
        hold_end(&process->hold, &process->target);
        process->released_tick = process->was_paused ? target_now(&process->target) : 0;
    }
    /* Once a process has paused again, its copy is of one moment. */
    uint64_t due = follower_clock_ns() + PATIENCE_MS * NS_PER_MS;
    for (struct followed *process = follower->processes; process < end; process++)
        if (process->was_paused && process->was_answered)
            target_await(&process->target, process->hold.request,
                         (unsigned)(minus(due, follower_clock_ns()) / NS_PER_MS));
}

static bool cut_one(struct followed *process, struct image *copy, window_taker *take, void *data,
                    struct problem *problem)
{
    struct window_facts facts;
    struct image window;
    bool is_sound =
        window_between(&window, process->last.bytes ? &process->last : NULL, copy, &facts, problem);

    image_free(&process->last);
    process->last = *copy;
    if (is_sound)
        take(process, &window, &facts, data);
    image_free(&window);
    return is_sound;
}

static bool complain_of(const struct followed *process, const struct problem *problem)
{
    complain("pid %d: cannot read its profile: %s", process->target.pid, problem->text);
    return false;
}

/* All copies are taken before any is read, so that the windows end together. */
bool follower_cut(struct follower *follower, bool only_ended, window_taker *take, void *data)
{
    struct image *copies = allocate(follower->count, sizeof *copies);
    struct problem problem;
    bool is_whole = true;
    size_t kept = 0;

    for (size_t i = 0; i < follower->count; i++) {
        const struct followed *process = &follower->processes[i];
        if (only_ended && target_is_alive(&process->target))
            copies[i].live = true;
        else if (!take_copy(process, &copies[i], &problem))
            is_whole = complain_of(process, &problem);
    }
    for (size_t i = 0; i < follower->count; i++) {
        struct followed *process = &follower->processes[i];
        if (copies[i].bytes && !cut_one(process, &copies[i], take, data, &problem))
            is_whole = complain_of(process, &problem);
        if (copies[i].live || (!copies[i].bytes && target_is_alive(&process->target)))
            follower->processes[kept++] = *process;
        else
            forget(process);
    }
    follower->count = kept;
    free(copies);
    return is_whole;
}

bool add_window(struct profile *sum, const struct image *window, const struct options *options,
                enum split split)
{
    struct problem problem;
    struct profile *part = load_image(window, options, &problem);
    struct sum_options choice = {split, .ranges = options->view.ranges};
    bool is_added = part && profile_add(sum, part, &choice, &problem);

    if (!is_added)
        complain("%s: %s", window->path, problem.text);
    profile_free(part);
    return is_added;
}
