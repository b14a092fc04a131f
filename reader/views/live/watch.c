#include "views/live/watch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "load/proc.h"
#include "model/filter.h"

const char *const order_names[ORDERS] = {"self", "total", "calls", "name"};

uint64_t watch_clock_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void find_activities(struct watch *watch)
{
    const struct profile *profile = watch->profile;

    watch->activities =
        reallocate(watch->activities, profile->function_count, sizeof *watch->activities);
    watch->time = watch->calls = watch->activity_count = 0;
    for (uint32_t id = 0; id < profile->function_count; id++) {
        struct activity activity = {id, function_self(profile, METRIC_CALLS, id),
                                    function_self(profile, profile->time, id),
                                    function_total(profile, profile->time, id)};
        watch->time = plus(watch->time, activity.self);
        watch->calls = plus(watch->calls, activity.calls);
        if ((activity.calls || activity.total) && function_is_chosen(profile, watch->options, id))
            watch->activities[watch->activity_count++] = activity;
    }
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

static bool is_idle(const struct watch *watch, const struct profile *window,
                    const struct thread *thread)
{
    int32_t pid = watch->feeds.items[thread->process].pid;

    return !thread->calls && !thread->cpu_ns &&
           proc_thread_state(pid ? pid : window->processes[thread->process].pid, thread->tid) !=
               'R';
}

/* Counts the idle threads, and returns the ids of the others as for --thread. Returns NULL if none
 * is to be hidden: when all are idle, where they wait is the answer. */
static char *choose_threads(struct watch *watch, const struct profile *window)
{
    char *busy = NULL, tid[16];
    uint32_t idle = 0;

    for (uint32_t i = 0; !watch->shows_idle && i < window->thread_count; i++) {
        const struct thread *thread = &window->threads[i];
        snprintf(tid, sizeof tid, "%d", thread->tid);
        if (!is_idle(watch, window, thread))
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

static void finish(struct profile *profile, const struct options *options)
{
    profile->time = options->raw ? METRIC_RAW_TIME : METRIC_TIME;
    profile_finish(profile);
}

/* What the threads that are shown did since the reading before; or NULL. */
static struct profile *read_interval(struct watch *watch)
{
    struct profile *window = feeds_interval(&watch->feeds, watch->options);
    struct problem problem;

    if (!window)
        return NULL;
    struct profile *shown = profile_new();
    char *busy = choose_threads(watch, window);
    profile_add(shown, window, &(struct sum_options){.thread = busy}, &problem);
    finish(shown, watch->options);
    free(busy);
    profile_free(window);
    return shown;
}

static void forget_reading(struct watch *watch)
{
    if (watch->profile != watch->whole)
        profile_free(watch->profile);
    profile_free(watch->whole);
    free(watch->figures.items);
}

bool watch_is_live(const struct watch *watch)
{
    for (uint32_t i = 0; i < watch->whole->process_count; i++)
        if (watch->whole->processes[i].state == PROCESS_RUNNING)
            return true;
    return false;
}

static bool take_reading(struct watch *watch, struct problem *problem)
{
    uint64_t read_at_ns = watch_clock_ns();
    struct profile *whole = feeds_read(&watch->feeds, watch->options, problem);
    struct watch last = *watch;

    if (!whole)
        return false;
    finish(whole, watch->options);
    watch->whole = whole;
    watch->read_at_ns = read_at_ns;
    watch->hidden_threads = 0;
    struct profile *interval = last.whole && watch_is_live(watch) ? read_interval(watch) : NULL;
    watch->is_whole_run = !interval;
    watch->profile = interval ? interval : whole;
    watch->interval_ns = profile_elapsed_ns(watch->profile);
    watch->figures = figures_of(whole, watch->feeds.items[0].pid);
    find_activities(watch);
    find_figure_changes(watch, watch->is_whole_run ? &(struct figures){0} : &last.figures);
    forget_reading(&last);
    return true;
}

/* Workers come and go, and an exec ends one profile and may start another. */
static void look_for_processes(struct watch *watch)
{
    struct family family = family_now(&watch->options->roots);

    for (size_t i = 0; i < family.count; i++)
        feeds_add(&watch->feeds, family.members[i].pid, family.members[i].path);
    family_free(&family);
}

static bool open_inputs(struct watch *watch)
{
    struct paths paths = {0};
    bool is_good = paths_add_inputs(&paths, watch->options);

    look_for_processes(watch);
    for (size_t i = 0; is_good && !watch->options->roots.pids.count && i < paths.count; i++)
        if (!(is_good = feeds_add(&watch->feeds, 0, paths.items[i])))
            complain("%s: %s", paths.items[i], strerror(errno));
    paths_free(&paths);
    return is_good && watch->feeds.count;
}

enum status watch_open(struct watch *watch, const struct options *options)
{
    struct problem problem;

    *watch = (struct watch){.options = options, .shows_idle = options->idle};
    if (!open_inputs(watch))
        return STATUS_FAILED;
    if (!take_reading(watch, &problem)) {
        complain("cannot read the profile: %s", problem.text);
        return STATUS_FAILED;
    }
    if (watch->whole->process_count == watch->feeds.count)
        return STATUS_DONE;
    complain("`top` watches processes, and a merged file holds only their sum");
    return STATUS_USAGE;
}

void watch_update(struct watch *watch)
{
    size_t known = watch->feeds.count;
    struct problem problem;

    if (watch->options->roots.pids.count)
        look_for_processes(watch);
    if (watch->feeds.count > known || watch_is_live(watch))
        take_reading(watch, &problem);
}

void watch_close(struct watch *watch)
{
    feeds_free(&watch->feeds);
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
