#include "views/live/wording.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/filter.h"

static const char *state_of(const struct watch *watch, bool is_frozen)
{
    switch (watch_is_live(watch) ? PROCESS_RUNNING : watch->whole->processes[0].state) {
    case PROCESS_RUNNING:
        if (is_frozen)
            return "PAUSED";
        return count_processes_with(watch->whole, PROCESS_STOPPED) == watch->whole->process_count
                   ? "running, but recording is paused (`kprf start` resumes it)"
                   : "running";
    case PROCESS_FINISHED:
        return "ENDED";
    case PROCESS_SNAPSHOT:
        return "snapshot";
    default:
        return "ENDED without finishing";
    }
}

char *wording_process(const struct watch *watch, bool is_frozen)
{
    const struct process *process = &watch->whole->processes[0];
    char *command = text_safe(process->command);
    uint32_t others = watch->whole->process_count - 1;
    char *more = others ? format_text(" and %u more", others) : copy_text("");
    int32_t pid = watch->feeds.items[0].pid;
    char *line = format_text("pid %d%s  %s  %s  %s", pid ? pid : process->pid, more,
                             state_of(watch, is_frozen),
                             human(process->elapsed_ns, UNIT_NANOSECONDS).text, command);

    free(more);
    free(command);
    return line;
}

char *wording_interval(const struct watch *watch)
{
    const struct profile *profile = watch->profile;
    const struct losses *losses = &profile->losses;
    char *line =
        format_text("%s %s: %s calls/s, %s of %s time", watch->is_whole_run ? "All" : "Last",
                    human(watch->interval_ns, UNIT_NANOSECONDS).text,
                    human(watch_per_second(watch, watch->calls), UNIT_COUNT).text,
                    human(watch->time, metric_unit(profile, profile->time)).text,
                    time_basis_name(profile->time_basis));

    if (watch->hidden_threads) {
        char *hidden = format_text("%u idle thread%s hidden", watch->hidden_threads,
                                   watch->hidden_threads == 1 ? "" : "s");
        list_append(&line, "; ", hidden);
        free(hidden);
    }
    if (losses->calls || losses->contexts || losses->samples || losses->allocations)
        list_append(&line, "; ", "has losses: see `info`");
    return line;
}

static struct short_text share_text(const struct watch *watch, uint32_t id, uint64_t time)
{
    const struct profile *profile = watch->profile;
    struct short_text text = {"-"};

    if (function_has(profile, profile->time, id))
        snprintf(text.text, sizeof text.text, "%s%.8s",
                 profile->functions[id].flags & FUNCTION_ESTIMATED ? "~" : "",
                 human_share(share_of(least(time, watch->time), watch->time)).text);
    return text;
}

char *wording_activity(const struct watch *watch, const struct activity *activity)
{
    uint32_t id = activity->function;

    return format_text("%13s %7s %7s",
                       function_has(watch->profile, METRIC_CALLS, id)
                           ? human(watch_per_second(watch, activity->calls), UNIT_COUNT).text
                           : "-",
                       share_text(watch, id, activity->total).text,
                       share_text(watch, id, activity->self).text);
}

/* Innermost first, so that a narrow screen loses the least telling frames. */
char *wording_stack(const struct watch *watch, const struct thread *thread, int width)
{
    char *text = NULL;

    if (thread->state == KPRF_THREAD_SUSPENDED)
        return copy_text("(suspended)");
    for (uint32_t depth = thread->stack_depth, repeats; depth; depth -= repeats) {
        uint32_t id = thread->stack[depth - 1];
        for (repeats = 1; repeats < depth && thread->stack[depth - 1 - repeats] == id;)
            repeats++;
        char *name =
            text_safe(id == NO_ID ? "?" : function_title(watch->profile, watch->options, id));
        char *frame = repeats > 1 ? format_text("%s x%u", name, repeats) : copy_text(name);
        size_t needed = text_width(frame) + strlen(depth > repeats ? " <  < .." : " < ");
        bool fits = !text || text_width(text) + needed <= (size_t)MAX(width, 0);
        list_append(&text, " < ", fits ? frame : "..");
        free(frame);
        free(name);
        if (!fits)
            break;
    }
    return text ? text : copy_text("-");
}
