/* For programs that print bounds with tests/programs/stopwatch.h. */
#ifndef TESTS_BOUNDS_H
#define TESTS_BOUNDS_H

#include "report.h"

static inline yajl_val parse_bounds(const char *printed)
{
    return parse_json(text_of("{%s \"\": 0}", printed));
}

/* `error` is the share by which the value may miss them. */
#define expect_near(value, bounds, name, error)                                             \
    expect_between(value, (double)json_int(json_at(bounds, name), "least") * (1 - (error)), \
                   (double)json_int(json_at(bounds, name), "most") * (1 + (error)))

/* A function's own entry and exit lie outside any bounds that it measures itself, and the kernel
 * may preempt it there. The scenes leave more time than that between right and wrong. */
#define PREEMPTION_NS 15e6
#define expect_within(value, bounds, name)                                         \
    expect_between(value, (double)json_int(json_at(bounds, name), "least") * 0.99, \
                   (double)json_int(json_at(bounds, name), "most") + PREEMPTION_NS)

static inline yajl_val thread_named(yajl_val report, const char *name)
{
    size_t i = 0;

    while (strcmp(json_text(json_item(report, "threads", i), "name"), name) != 0)
        i++;
    return json_item(report, "threads", i);
}

#endif
