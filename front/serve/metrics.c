#include "serve/metrics.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/filter.h"
#include "serve/totals.h"
#include "views/live/prometheus.h"

/* Later ones share a series. */
#define MOST_FUNCTIONS 100
#define MOST_LOCKS 100
#define OTHERS "(others)"
#define LONGEST_LABEL 250

/* Six buckets to each power of ten, from 100 ns to 70 s. */
static const uint64_t first_bounds[] = {100, 150, 200, 300, 500, 700};
#define BOUNDS (9 * LENGTH(first_bounds))

/* Of one function or lock. */
struct series {
    char *label;
    uint64_t count, ns;
    uint64_t buckets[BOUNDS + 1];
    bool has_durations;
};

struct series_set {
    struct series *items;
    uint32_t count, most;
    struct lookup by_label;
};

struct metrics {
    struct options options;
    struct series_set functions, locks;
    struct totals totals;
    bool has_named;
};

struct metrics *metrics_new(const struct options *options)
{
    struct metrics *metrics = allocate(1, sizeof *metrics);

    metrics->options = *options;
    /* Samples pile up over the days, and would make each scrape slower. */
    metrics->options.skips_samples = metrics->options.skips_locations = true;
    metrics->functions.most = MOST_FUNCTIONS;
    metrics->locks.most = MOST_LOCKS;
    return metrics;
}

static void free_set(struct series_set *set)
{
    for (uint32_t i = 0; i < set->count; i++)
        free(set->items[i].label);
    free(set->items);
    lookup_clear(&set->by_label);
}

void metrics_free(struct metrics *metrics)
{
    free_set(&metrics->functions);
    free_set(&metrics->locks);
    totals_free(&metrics->totals);
    free(metrics);
}

static uint64_t bound_of(size_t bucket)
{
    uint64_t bound = first_bounds[bucket % LENGTH(first_bounds)];

    for (size_t power = bucket / LENGTH(first_bounds); power--;)
        bound *= 10;
    return bound;
}

/* Names that come out alike share a series, as Prometheus refuses one that is there twice. */
static struct series *series_of(struct series_set *set, const char *name)
{
    char *safe = text_safe(name), *fitted = text_fit(safe, LONGEST_LABEL);
    const char *label = fitted;

    if (set->count >= set->most && lookup_find(&set->by_label, label, strlen(label)) == NO_ID)
        label = OTHERS;
    uint32_t id = lookup_add(&set->by_label, label, strlen(label), set->count);
    if (id == set->count)
        APPEND(set->items, set->count, (struct series){.label = copy_text(label)});
    free(fitted);
    free(safe);
    return &set->items[id];
}

static void add_function(struct metrics *metrics, const struct profile *window, uint32_t id)
{
    const struct spread *spread = &window->functions[id].spread;
    struct series *series = series_of(&metrics->functions, window->functions[id].name);
    size_t bucket = 0;

    series->count = plus(series->count, function_self(window, METRIC_CALLS, id));
    series->has_durations |= window->time_basis == TIME_WALL;
    for (uint32_t i = 0; !spread->incomplete && i < spread->bin_count; i++) {
        const struct histogram_bin *bin = &spread->bins[i];
        while (bucket < BOUNDS && bin->ns > bound_of(bucket))
            bucket++;
        series->buckets[bucket] = plus(series->buckets[bucket], bin->calls);
        series->ns = plus(series->ns, scale(bin->ns, bin->calls, 1));
    }
}

/* Those of KPRF_TIME come first, in case not all can have a series. */
static void add_functions(struct metrics *metrics, const struct profile *window)
{
    const char *pattern = metrics->options.name;

    for (uint32_t id = 0; id < window->function_count; id++)
        if (window->functions[id].flags & FUNCTION_PINNED)
            add_function(metrics, window, id);
    for (uint32_t id = 0; pattern && id < window->function_count; id++) {
        const struct function *function = &window->functions[id];
        if (!function_has(window, METRIC_CALLS, id) || !function_matches(function, pattern))
            continue;
        metrics->has_named = true;
        if (!(function->flags & FUNCTION_PINNED))
            add_function(metrics, window, id);
    }
}

/* An address differs from worker to worker, so a lock with no name is called after its user. */
static void add_locks(struct metrics *metrics, const struct profile *window)
{
    for (uint32_t i = 0; i < window->waits.row_count; i++) {
        const struct wait *wait = &window->waits.rows[i].sum;
        if (wait->kind != KPRF_WAIT_LOCK)
            continue;
        uint32_t user = wait->waiter == NO_ID ? wait->call : wait->waiter;
        char *name = wait->object && strncmp(wait->object, "0x", 2) != 0
                         ? copy_text(wait->object)
                         : format_text("(in %s)", window->functions[user].name);
        struct series *series = series_of(&metrics->locks, name);
        series->count = plus(series->count, wait->count);
        series->ns = plus(series->ns, wait->total_ns);
        free(name);
    }
}

static void take_window(struct followed *process, const struct image *image,
                        const struct window_facts *facts, void *data)
{
    struct metrics *metrics = data;
    struct problem problem;
    struct profile *window = load_image(image, &metrics->options, &problem);
    struct profile *whole = window ? load_image(&process->last, &metrics->options, &problem) : NULL;

    if (whole) {
        profile_finish(window);
        add_functions(metrics, window);
        add_locks(metrics, window);
        totals_add(&metrics->totals, process, whole, facts->begins_at_reset);
    } else {
        complain("%s: %s", process->path, problem.text);
    }
    profile_free(window);
    profile_free(whole);
}

void metrics_update(struct metrics *metrics, struct follower *follower, bool only_ended)
{
    follower_look(follower);
    totals_clear_levels(&metrics->totals);
    follower_cut(follower, only_ended, take_window, metrics);
}

bool metrics_has_named(const struct metrics *metrics)
{
    return metrics->has_named;
}

static void write_family(const char *name, const char *type, const char *help, FILE *out)
{
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/* Leaves the list of labels open. */
static void write_name(const char *name, const char *key, const struct series *series, FILE *out)
{
    fprintf(out, "%s{%s=\"", name, key);
    prometheus_escape(series->label, "\\\"", out);
    fputc('"', out);
}

static void write_counts(const struct series_set *set, const char *name, const char *key,
                         const char *help, FILE *out)
{
    write_family(name, "counter", help, out);
    for (uint32_t i = 0; i < set->count; i++) {
        write_name(name, key, &set->items[i], out);
        fprintf(out, "} %" PRIu64 "\n", set->items[i].count);
    }
}

static void write_time(const char *name, const char *key, const struct series *series, FILE *out)
{
    write_name(name, key, series, out);
    fputs("} ", out);
    prometheus_seconds((int64_t)series->ns, out);
}

#define DURATION "kprf_function_duration_seconds"
#define LOCK_TIME "kprf_lock_wait_seconds_total"

static void write_histogram(const struct series *series, FILE *out)
{
    uint64_t calls = 0;

    for (size_t bucket = 0; bucket <= BOUNDS; bucket++) {
        calls = plus(calls, series->buckets[bucket]);
        write_name(DURATION "_bucket", "function", series, out);
        if (bucket < BOUNDS)
            fprintf(out, ",le=\"%g\"} %" PRIu64 "\n", (double)bound_of(bucket) / NS_PER_SECOND,
                    calls);
        else
            fprintf(out, ",le=\"+Inf\"} %" PRIu64 "\n", calls);
    }
    write_time(DURATION "_sum", "function", series, out);
    write_name(DURATION "_count", "function", series, out);
    fprintf(out, "} %" PRIu64 "\n", calls);
}

static void write_processes(const struct follower *follower, FILE *out)
{
    size_t paused = 0;

    for (size_t i = 0; i < follower->count; i++)
        paused += target_is_paused(&follower->processes[i].target);
    if (!follower->count)
        fputs("# The process has ended. These are its last figures.\n", out);
    write_family("kprf_processes", "gauge", "Profiled processes that are alive", out);
    fprintf(out, "kprf_processes %zu\n", follower->count);
    write_family("kprf_processes_paused", "gauge", "Those that record nothing now", out);
    fprintf(out, "kprf_processes_paused %zu\n", paused);
}

void metrics_write(const struct metrics *metrics, const struct follower *follower, FILE *out)
{
    write_processes(follower, out);
    write_counts(&metrics->functions, "kprf_function_calls_total", "function", "Calls begun", out);
    write_family(DURATION, "histogram", "How long the calls took that were timed", out);
    for (uint32_t i = 0; i < metrics->functions.count; i++)
        if (metrics->functions.items[i].has_durations)
            write_histogram(&metrics->functions.items[i], out);
    write_counts(&metrics->locks, "kprf_lock_waits_total", "lock", "Times that it was not free",
                 out);
    write_family(LOCK_TIME, "counter", "Time that threads waited for it", out);
    for (uint32_t i = 0; i < metrics->locks.count; i++)
        write_time(LOCK_TIME, "lock", &metrics->locks.items[i], out);
    figures_write_prometheus(NULL, &metrics->totals.figures, out);
}
