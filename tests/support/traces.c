#include "traces.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static int64_t ns_at(yajl_val event, const char *key)
{
    return llround(YAJL_GET_DOUBLE(json_at(event, key)) * 1000);
}

static bool has_argument(yajl_val event, const char *name)
{
    return yajl_tree_get(event, (const char *[]){"args", name, NULL}, yajl_t_true);
}

static void nest(struct trace_event *event, const struct trace_event *before)
{
    if (!before || before->pid != event->pid || before->tid != event->tid)
        return;
    if (event->start < before->start)
        cr_assert_fail("%s is out of order", event->name);
    while (before && before->end <= event->start && before->end < event->end)
        before = before->around;
    if (before && event->end >= before->end && event->end > event->start)
        cr_assert_fail("%s sticks out of %s", event->name, before->name);
    event->around = before;
}

struct trace trace_of(const char *format, ...)
{
    char *arguments;
    va_list list;

    va_start(list, format);
    cr_assert(vasprintf(&arguments, format, list) >= 0);
    va_end(list);
    struct trace trace = {parse_json(must_run("kprf-report --format trace %s", arguments)), NULL,
                          0};
    yajl_val all = json_at(trace.json, "traceEvents");
    trace.events = calloc(all->u.array.len + 1, sizeof *trace.events);
    for (size_t i = 0; i < all->u.array.len; i++) {
        yajl_val item = all->u.array.values[i];
        if (strcmp(json_text(item, "ph"), "X") != 0)
            continue;
        struct trace_event *event = &trace.events[trace.count];
        *event = (struct trace_event){json_text(item, "name"),
                                      json_text(item, "cat"),
                                      json_int(item, "pid"),
                                      json_int(item, "tid"),
                                      ns_at(item, "ts"),
                                      ns_at(item, "ts") + ns_at(item, "dur"),
                                      .open = has_argument(item, "open"),
                                      .set_aside = has_argument(item, "set_aside"),
                                      .continued = has_argument(item, "continued")};
        nest(event, trace.count++ ? event - 1 : NULL);
    }
    free(arguments);
    return trace;
}

void trace_free(struct trace trace)
{
    yajl_tree_free(trace.json);
    free(trace.events);
}

int64_t trace_calls(struct trace trace, const char *name)
{
    int64_t count = 0;

    for (size_t i = 0; i < trace.count; i++)
        count += !trace.events[i].continued && strcmp(trace.events[i].name, name) == 0;
    return count;
}

const struct trace_event *trace_event(struct trace trace, const char *name)
{
    size_t i = 0;

    while (i < trace.count && strcmp(trace.events[i].name, name) != 0)
        i++;
    cr_assert(i < trace.count, "the trace has no %s", name);
    return &trace.events[i];
}

void build_timeline_program(const char *name)
{
    build_program(text_of("timeline/%s.c", name), "-I$ROOT/include");
}
