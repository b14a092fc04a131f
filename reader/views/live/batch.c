#include "views/live/batch.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "model/filter.h"
#include "views/live/wording.h"

#define USUAL_ROWS 20
#define STACK_COLUMN (8 + THREAD_NAME_WIDTH + 1)

/* Takes the text over. */
static void print_and_free(FILE *out, char *text, const char *end)
{
    fprintf(out, "%s%s", text, end);
    free(text);
}

static void print_functions(const struct watch *watch, FILE *out)
{
    uint64_t limit = watch->options->limit == OPTION_UNSET ? USUAL_ROWS : watch->options->limit;

    fputs(ACTIVITY_TITLES "  function\n", out);
    for (uint32_t i = 0; i < watch->activity_count && (!limit || i < limit); i++) {
        const struct activity *activity = &watch->activities[i];
        print_and_free(out, wording_activity(watch, activity), "  ");
        print_and_free(
            out, text_safe(function_title(watch->profile, watch->options, activity->function)),
            "\n");
    }
}

static void print_threads(const struct watch *watch, FILE *out)
{
    int width = watch->options->width ? (int)watch->options->width - STACK_COLUMN : INT_MAX;
    const char *titles = THREAD_TITLES "\n";

    for (uint32_t i = 0; i < watch->profile->thread_count; i++) {
        const struct thread *thread = &watch->profile->threads[i];
        if (thread->state == KPRF_THREAD_ENDED)
            continue;
        char *name = text_safe(thread->name);
        fprintf(out, "%s%7d %-*s ", titles, thread->tid, THREAD_NAME_WIDTH, name);
        print_and_free(out, wording_stack(watch, thread, width), "\n");
        free(name);
        titles = "";
    }
}

static bool find_order(const char *name, enum order *order)
{
    for (*order = 0; *order < ORDERS; ++*order)
        if (!name || strcmp(name, order_names[*order]) == 0)
            return true;
    complain("`top` sorts by self, total, calls or name, not by '%s'", name);
    return false;
}

enum status batch_run(struct watch *watch, FILE *out)
{
    const struct options *options = watch->options;
    uint64_t interval_ns = (uint64_t)(options->interval * NS_PER_SECOND), printed = 0;
    enum order order;

    if (!find_order(options->sort, &order))
        return STATUS_USAGE;
    do {
        if (watch_is_live(watch)) {
            uint64_t due = watch->read_at_ns + interval_ns;
            clock_nanosleep(
                CLOCK_MONOTONIC, TIMER_ABSTIME,
                &(struct timespec){(time_t)(due / NS_PER_SECOND), (long)(due % NS_PER_SECOND)},
                NULL);
            watch_update(watch);
        }
        watch_sort(watch, order);
        fputs(printed ? "\n" : "", out);
        print_and_free(out, wording_process(watch, false), "\n");
        print_and_free(out, wording_interval(watch), "\n");
        print_functions(watch, out);
        print_threads(watch, out);
    } while (fflush(out) == 0 && ++printed != options->iterations && watch_is_live(watch));
    return STATUS_DONE;
}
