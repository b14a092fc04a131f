#include "views/live/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "load/load.h"
#include "load/proc.h"
#include "model/filter.h"

/* Each reading refines the clock's rate, which moves even an idle function's time a little. */
#define IDLE_BELOW_ONE_IN 2000

const char *const order_names[ORDERS] = {"self", "total", "calls", "name"};

uint64_t watch_clock_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static struct profile *read_profile(const struct watch *watch, struct problem *problem)
{
    char *path = format_text("/proc/self/fd/%d", watch->file);
    struct profile *loaded = load_file(path, watch->options, problem);

    free(path);
    return loaded;
}

/* `threads` is as for --thread. */
static struct profile *sum_of(const struct profile *loaded, const struct options *options,
                              const char *threads, struct problem *problem)
{
    struct profile *sum = profile_new();
    struct sum_options choice = sum_options_for(options);

    choice.thread = threads;
    if (!profile_add(sum, loaded, &choice, problem)) {
        profile_free(sum);
        return NULL;
    }
    sum->time = options->raw ? METRIC_RAW_TIME : METRIC_TIME;
    profile_finish(sum);
    return sum;
}

/* Function ids differ from one reading to the next. Returns the id that the function has in the
 * table, after giving it `id` if it had none. */
static uint32_t enlist(struct lookup *table, const struct profile *profile, uint32_t function,
                       uint32_t id)
{
    const struct function *own = &profile->functions[function];
    char *key =
        format_text("%s %jx %s", own->module == NO_ID ? "" : profile->modules[own->module].path,
                    (uintmax_t)own->address, own->name);
    uint32_t known = lookup_add(table, key, strlen(key), id);

    free(key);
    return known;
}

static struct activity life_of(const struct profile *profile, uint32_t id)
{
    return (struct activity){id, function_self(profile, METRIC_CALLS, id),
                             function_self(profile, profile->time, id),
                             function_total(profile, profile->time, id)};
}

static void find_activities(struct watch *watch, const struct profile *before)
{
    const struct profile *now = watch->profile;
    struct lookup ids = {0};

    for (uint32_t id = 0; before && id < before->function_count; id++)
        enlist(&ids, before, id, id);
    watch->activities =
        reallocate(watch->activities, now->function_count, sizeof *watch->activities);
    watch->time = watch->calls = watch->activity_count = 0;
    for (uint32_t id = 0; id < now->function_count; id++) {
        uint32_t old_id = before ? enlist(&ids, now, id, NO_ID) : NO_ID;
        struct activity activity = life_of(now, id);
        if (old_id != NO_ID) {
            struct activity earlier = life_of(before, old_id);
            activity.calls = minus(activity.calls, earlier.calls);
            activity.self = minus(activity.self, earlier.self);
            activity.total = minus(activity.total, earlier.total);
        }
        watch->time = plus(watch->time, activity.self);
        watch->calls = plus(watch->calls, activity.calls);
        if ((activity.calls || activity.total > watch->interval_ns / IDLE_BELOW_ONE_IN) &&
            function_is_chosen(now, watch->options, id))
            watch->activities[watch->activity_count++] = activity;
    }
    lookup_clear(&ids);
}

static bool is_same_figure(const struct figure *a, const struct figure *b)
{
    return a->id == b->id && strcmp(a->name, b->name) == 0;
}

/* Figures keep their order, and new ones may come in between. */
static void find_figure_changes(struct watch *watch, const struct figures *before)
{
    uint32_t next = 0;

    watch->figure_changes =
        reallocate(watch->figure_changes, watch->figures.count, sizeof(int64_t));
    for (uint32_t i = 0; i < watch->figures.count; i++) {
        const struct figure *figure = &watch->figures.items[i];
        bool known = next < before->count && is_same_figure(figure, &before->items[next]);
        int64_t earlier = known ? before->items[next++].value : 0;
        if (__builtin_sub_overflow(figure->value, earlier, &watch->figure_changes[i]))
            watch->figure_changes[i] = 0;
    }
}

/* After kprf_reset or an exec, the earlier reading is no part of this one. */
static bool continues(const struct profile *before, const struct profile *now)
{
    return before && now->processes[0].state == PROCESS_RUNNING &&
           now->processes[0].start_unix_ns == before->processes[0].start_unix_ns &&
           now->metrics[METRIC_CALLS].sum >= before->metrics[METRIC_CALLS].sum;
}

/* An idle thread has made no call and used no CPU since the reading before. */
static bool is_idle(const struct watch *watch, const struct profile *before,
                    const struct thread *thread)
{
    for (uint32_t i = 0; i < before->thread_count; i++) {
        const struct thread *then = &before->threads[i];
        if (then->tid == thread->tid && then->calls == thread->calls &&
            then->cpu_ns == thread->cpu_ns)
            return proc_thread_state(watch_pid(watch), thread->tid) != 'R';
    }
    return false;
}

/* Counts the idle threads, and returns the ids of the others as for --thread. Returns NULL if none
 * is to be hidden: when all are idle, where they wait is the answer. */
static char *choose_threads(struct watch *watch, const struct profile *before)
{
    char *busy = NULL, tid[16];
    uint32_t idle = 0;

    for (uint32_t i = 0; before && !watch->shows_idle && i < watch->whole->thread_count; i++) {
        const struct thread *thread = &watch->whole->threads[i];
        snprintf(tid, sizeof tid, "%d", thread->tid);
        if (!is_idle(watch, before, thread))
            list_append(&busy, ",", tid);
        else
            idle += thread->state != KPRF_THREAD_ENDED;
    }
    watch->hidden_threads = busy ? idle : 0;
    if (idle)
        return busy;
    free(busy);
    return NULL;
}

/* Both readings are summed over the same threads, so that their difference is those threads'. */
static void compare_readings(struct watch *watch, const struct watch *last)
{
    const struct profile *before = watch->is_whole_run ? NULL : last->whole;
    char *threads = choose_threads(watch, before);
    struct problem problem;
    struct profile *now = threads ? sum_of(watch->loaded, watch->options, threads, &problem) : NULL;
    struct profile *then = now ? sum_of(last->loaded, watch->options, threads, &problem) : NULL;

    watch->profile = now ? now : watch->whole;
    find_activities(watch, now ? then : before);
    profile_free(then);
    free(threads);
}

static void forget_reading(struct watch *watch)
{
    if (watch->profile != watch->whole)
        profile_free(watch->profile);
    profile_free(watch->whole);
    profile_free(watch->loaded);
    free(watch->figures.items);
}

static bool take_reading(struct watch *watch, struct problem *problem)
{
    uint64_t read_at_ns = watch_clock_ns();
    struct profile *loaded = read_profile(watch, problem);
    struct profile *whole =
        loaded ? sum_of(loaded, watch->options, watch->options->thread, problem) : NULL;
    struct watch last = *watch;

    if (!whole) {
        profile_free(loaded);
        return false;
    }
    watch->is_whole_run = !continues(last.whole, whole);
    watch->interval_ns =
        watch->is_whole_run ? whole->processes[0].elapsed_ns : read_at_ns - last.read_at_ns;
    watch->read_at_ns = read_at_ns;
    watch->loaded = loaded;
    watch->whole = whole;
    watch->figures = figures_of(whole, watch->options->pid);
    compare_readings(watch, &last);
    find_figure_changes(watch, watch->is_whole_run ? &(struct figures){0} : &last.figures);
    forget_reading(&last);
    return true;
}

/* Takes the path over. */
static bool open_path(struct watch *watch, char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    free(path);
    if (file < 0)
        return false;
    if (watch->file >= 0)
        close(watch->file);
    watch->file = file;
    return true;
}

static enum status watch_path(struct watch *watch, const char *path)
{
    struct problem problem;

    if (!open_path(watch, copy_text(path))) {
        complain("%s: %s", path, strerror(errno));
        return STATUS_FAILED;
    }
    if (!take_reading(watch, &problem)) {
        complain("%s: %s", path, problem.text);
        return STATUS_FAILED;
    }
    if (watch->whole->process_count == 1)
        return STATUS_DONE;
    complain("%s: `top` watches one process, and this holds several", path);
    return STATUS_USAGE;
}

enum status watch_open(struct watch *watch, const struct options *options)
{
    struct paths paths = {0};
    enum status status = STATUS_FAILED;

    *watch = (struct watch){.options = options, .file = -1, .shows_idle = options->idle};
    if (paths_add_inputs(&paths, options) && paths.count == 1) {
        status = watch_path(watch, paths.items[0]);
    } else if (paths.count > 1) {
        complain("`top` watches one process: give --pid N, or its profile");
        status = STATUS_USAGE;
    }
    paths_free(&paths);
    return status;
}

void watch_update(struct watch *watch)
{
    struct problem problem;
    /* An exec ends one profile and may start another. */
    char *successor = watch->options->pid && !watch_is_live(watch)
                          ? find_profile_of_pid(watch->options->pid, &problem)
                          : NULL;

    if ((successor && open_path(watch, successor)) || watch_is_live(watch))
        take_reading(watch, &problem);
}

void watch_close(struct watch *watch)
{
    if (watch->file >= 0)
        close(watch->file);
    forget_reading(watch);
    free(watch->activities);
    free(watch->figure_changes);
}

struct sorting {
    const struct profile *profile;
    enum order order;
};

static int compare_activities(const void *left, const void *right, void *data)
{
    const struct sorting *sorting = data;
    const struct function *functions = sorting->profile->functions;
    const struct activity *a = left, *b = right;
    int order = sorting->order == BY_SELF    ? COMPARE(b->self, a->self)
                : sorting->order == BY_TOTAL ? COMPARE(b->total, a->total)
                : sorting->order == BY_CALLS ? COMPARE(b->calls, a->calls)
                                             : 0;

    return order ? order : strcmp(functions[a->function].label, functions[b->function].label);
}

void watch_sort(struct watch *watch, enum order order)
{
    qsort_r(watch->activities, watch->activity_count, sizeof *watch->activities, compare_activities,
            &(struct sorting){watch->profile, order});
}

uint64_t watch_per_second(const struct watch *watch, uint64_t amount)
{
    return (scale(amount, 2000000000, watch->interval_ns) + 1) / 2; /* to the nearest */
}
