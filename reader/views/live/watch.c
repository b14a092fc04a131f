#include "views/live/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "load/image.h"
#include "load/proc.h"
#include "load/window.h"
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

/* After an exec, the earlier reading is no part of this one. */
static bool continues(const struct profile *before, const struct profile *now)
{
    return before && now->processes[0].state == PROCESS_RUNNING &&
           now->processes[0].start_unix_ns == before->processes[0].start_unix_ns;
}

static bool is_idle(const struct watch *watch, const struct thread *thread)
{
    return !thread->calls && !thread->cpu_ns &&
           proc_thread_state(watch_pid(watch), thread->tid) != 'R';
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
        if (!is_idle(watch, thread))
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

/* Takes `loaded` over. `threads` is as for --thread. */
static struct profile *sum_and_free(struct profile *loaded, const struct options *options,
                                    const char *threads, enum split split, struct problem *problem)
{
    struct profile *sum = loaded ? profile_new() : NULL;
    struct sum_options choice = {.split = split, .thread = threads};

    if (sum && profile_add(sum, loaded, &choice, problem)) {
        sum->time = options->raw ? METRIC_RAW_TIME : METRIC_TIME;
        profile_finish(sum);
    } else {
        profile_free(sum);
        sum = NULL;
    }
    profile_free(loaded);
    return sum;
}

/* What the threads that are shown did since the earlier copy; or NULL. */
static struct profile *read_interval(struct watch *watch, const struct image *earlier)
{
    const struct options *options = watch->options;
    struct window_facts facts;
    struct problem problem;
    struct image image;
    bool is_sound = window_between(&image, earlier, &watch->copy, &facts, &problem);
    struct profile *window = sum_and_free(is_sound ? load_image(&image, options, &problem) : NULL,
                                          options, options->thread, SPLIT_BY_THREAD, &problem);
    char *busy = window ? choose_threads(watch, window) : NULL;

    if (busy)
        window = sum_and_free(window, options, busy, SPLIT_NONE, &problem);
    free(busy);
    image_free(&image);
    return window;
}

static void forget_reading(struct watch *watch)
{
    if (watch->profile != watch->whole)
        profile_free(watch->profile);
    profile_free(watch->whole);
    image_free(&watch->copy);
    free(watch->figures.items);
}

static bool take_reading(struct watch *watch, struct problem *problem)
{
    const struct options *options = watch->options;
    struct watch last = *watch;
    struct image copy;
    char path[32];

    snprintf(path, sizeof path, "/proc/self/fd/%d", watch->file);
    if (!image_read(&copy, path, problem))
        return false;
    copy.path = "its profile";
    copy.pid = options->pid;
    struct profile *whole = sum_and_free(load_image(&copy, options, problem), options,
                                         options->thread, SPLIT_NONE, problem);
    if (!whole || (copy.live && !window_settle(&copy, UINT64_MAX, problem))) {
        profile_free(whole);
        image_free(&copy);
        return false;
    }
    watch->copy = copy;
    watch->whole = whole;
    watch->read_at_ns = copy.monotonic_ns;
    watch->hidden_threads = 0;
    struct profile *interval =
        continues(last.whole, whole) ? read_interval(watch, &last.copy) : NULL;
    watch->is_whole_run = !interval;
    watch->profile = interval ? interval : whole;
    watch->interval_ns = watch->profile->processes[0].elapsed_ns;
    watch->figures = figures_of(whole, options->pid);
    find_activities(watch);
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
