/* Questions put to the output of `kprf-report --format trace`. */
#ifndef TESTS_TRACES_H
#define TESTS_TRACES_H

#include "report.h"

struct trace_event {
    const char *name, *category;
    int64_t pid, tid;
    int64_t start, end;               /* in nanoseconds */
    const struct trace_event *around; /* NULL at the top */
    bool open, set_aside, continued;
};

struct trace {
    yajl_val json;
    struct trace_event *events; /* the complete ones, in the file's order */
    size_t count;
};

/* Fails the test unless each thread's events are in order and nest, with no two
 * ending at one moment. */
PRINTF_LIKE struct trace trace_of(const char *format, ...);
void trace_free(struct trace trace);

/* Events of that name, but not those that continue another. */
int64_t trace_calls(struct trace trace, const char *name);

/* The first event of that name. Fails the test if there is none. */
const struct trace_event *trace_event(struct trace trace, const char *name);

/* Builds ./prog from tests/programs/timeline. */
void build_timeline_program(const char *name);

#endif
