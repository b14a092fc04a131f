/* For the tests that play the scenes of tests/programs/waits. */
#ifndef TESTS_WAITS_H
#define TESTS_WAITS_H

#include <stdlib.h>

#include "scenes.h"

#define WAITING "$ROOT/tests/programs/waits/"
#define PRELOAD "LD_PRELOAD=$PREFIX/lib/libkprf.so "

/* What a scene's own stopwatch allows, widened for the error in the rate of kprf's clock. */
struct span_ns {
    double least, most;
};

static inline struct span_ns span_in(const char *path)
{
    char *rest;
    double least = strtod(read_file(path), &rest);

    return (struct span_ns){0.98 * least, 1.02 * strtod(rest, NULL)};
}

static inline bool text_is(yajl_val row, const char *key, const char *text)
{
    return text ? !json_is_null(row, key) && strcmp(json_text(row, key), text) == 0
                : json_is_null(row, key);
}

/* NULL if there is none. A NULL `object` or `function` matches any. */
static inline yajl_val find_wait(yajl_val report, const char *call, const char *object,
                                 const char *function)
{
    for (size_t i = 0; i < json_length(report, "waits"); i++) {
        yajl_val row = json_item(report, "waits", i);
        if (text_is(row, "call", call) && (!object || text_is(row, "object", object)) &&
            (!function || text_is(row, "function", function)))
            return row;
    }
    return NULL;
}

static inline yajl_val expect_wait(yajl_val report, const char *call, const char *object,
                                   const char *function, int64_t count)
{
    yajl_val row = find_wait(report, call, object, function);

    cr_assert(row, "no %s on %s by %s in:\n%s", call, object, function,
              must_run("kprf-report waits --limit 0 out"));
    cr_expect(json_int(row, "count") == count, "%s on %s: %ld calls", call, object,
              json_int(row, "count"));
    cr_expect(json_int(row, "max_ns") <= json_int(row, "total_ns"));
    return row;
}

/* For a wait that a scene has forced. `holder` may be NULL. */
static inline void expect_held(yajl_val row, const char *holder)
{
    expect_between(json_int(row, "max_ns"), span_in("bounds").least, span_in("bounds").most);
    cr_expect(text_is(row, "holder", holder), "%s is not held by %s in:\n%s",
              json_text(row, "call"), holder, must_run("kprf-report waits out"));
}

#endif
