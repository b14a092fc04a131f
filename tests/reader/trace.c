/* --format trace, read by Chrome DevTools' own engine. */
#include <signal.h>

#include "traces.h"

static const char *line_of(const struct trace_event *event)
{
    int indent = 2;

    for (const struct trace_event *outer = event->around; outer; outer = outer->around)
        indent += 2;
    return text_of("\n%*s%s %ld\n", indent, "", event->name, event->end - event->start);
}

Test(reader_trace, devtools_finds_every_process_thread_and_call)
{
    build_timeline_program("scenes");
    must_run("export KPRF_TIMELINE=1K; ./prog forking && ./prog crowding");
    expect_number(run("ulimit -c 0; KPRF_TIMELINE=1K ./prog crashing").status, 128 + SIGSEGV);
    must_run("kprf-report . -o all.trace.json");
    struct trace trace = trace_of(".");
    const char *read =
        must_run("$ROOT/scripts/with-npm $PREFIX node $ROOT/tests/trace/read.js all.trace.json");
    const struct trace_event *crash = trace_event(trace, "crashing");

    expect_number(count_lines(read), trace.count + 16);
    expect_contains(read, text_of("%ld ./prog crashing: %ld prog\n", crash->pid, crash->tid));
    for (size_t i = 0; i < trace.count; i++)
        if (!strstr(read, line_of(&trace.events[i])))
            cr_assert_fail("no \"%s\" in:\n%s", line_of(&trace.events[i]), read);
}

Test(reader_trace, two_runs_with_one_pid_stay_apart_and_threads_can_be_chosen)
{
    build_timeline_program("scenes");
    must_run("KPRF_FILE=a.kPrf2 KPRF_TIMELINE=1K ./prog crowding && cp a.kPrf2 b.kPrf2");
    struct trace both = trace_of("a.kPrf2 b.kPrf2");
    const struct trace_event *main = trace_event(both, "main");

    cr_expect_neq(both.events[0].pid, both.events[both.count - 1].pid);
    expect_number(trace_of("--thread %ld a.kPrf2", main->tid).count, 2);
}
