/* KPRF_TIMELINE, seen through --format trace. */
#include <stdlib.h>

#include "answers.h"
#include "traces.h"

static struct trace play(const char *scene, const char *variables)
{
    build_timeline_program("scenes");
    run("ulimit -c 0; KPRF_TIMELINE=64K %s ./prog %s >printed", variables, scene);
    return trace_of(".");
}

Test(runtime_timeline, a_call_takes_24_bytes_and_the_report_says_how_far_back_they_reach)
{
    build_timeline_program("rota");
    must_run("KPRF_FILE=a.kPrf2 KPRF_TIMELINE=24000 ./prog 100000");
    struct trace trace = trace_of("a.kPrf2");
    expect_number(trace.count, 1000);
    cr_expect_str_eq(trace.events[999].name, "turn4");

    yajl_val reach = json_item(report_of("a.kPrf2"), "timelines", 0);
    expect_number(json_int(reach, "calls"), 1000);
    cr_expect(!json_bool(reach, "whole"));
    expect_number(json_int(reach, "since_ns") - trace.events[1].end, 0);
    expect_contains(must_run("kprf-report info a.kPrf2"), "its last 1,000 calls");
    expect_contains(run("kprf-report --format trace a.kPrf2").err, "has every call of its last");
}

Test(runtime_timeline, the_ring_needs_no_system_call)
{
    build_timeline_program("rota");
    long without = strtol(must_run("KPRF_FILE=a.kPrf2 ./prog count 100000"), NULL, 10);
    long with =
        strtol(must_run("KPRF_FILE=a.kPrf2 KPRF_TIMELINE=1K ./prog count 100000"), NULL, 10);

    /* The ring goes round more than 2,000 times. */
    expect_between(without, 1, 1000);
    expect_between(with, 1, without + 200);
}

Test(runtime_timeline, a_crash_leaves_the_last_calls_and_the_open_ones)
{
    struct trace trace = play("crashing", "");

    expect_number(trace.count, 4);
    cr_expect(trace_event(trace, "main")->open && trace_event(trace, "crashing")->open);
    cr_expect(!trace_event(trace, "during")->open);
    cr_expect_eq(trace_event(trace, "during")->around, trace_event(trace, "crashing"));
}

Test(runtime_timeline, a_pause_sets_calls_aside)
{
    struct trace trace = play("pausing", "");

    expect_number(trace_calls(trace, "during"), 0);
    expect_number(trace_calls(trace, "pausing"), 1);
    cr_expect(trace_event(trace, "before")->around->set_aside);
    cr_expect(trace_event(trace, "after")->around->continued);
    cr_expect_str_eq(trace_event(trace, "after")->around->name, "pausing");
}

Test(runtime_timeline, a_reset_forgets_all_before_it)
{
    struct trace trace = play("resetting", "KPRF_SLOW=20ms");

    expect_number(trace.count, 3);
    cr_expect(trace_event(trace, "after")->around->continued);
    expect_number(json_length(report_of("slow ."), "slow_calls"), 0);
}

Test(runtime_timeline, regions_are_events_and_their_names_stay_text)
{
    const struct trace_event *region = trace_event(play("regions", ""), "during")->around;

    cr_expect_str_eq(region->name, "load </script> \"a\"\n");
    cr_expect_str_eq(region->category, "region");
}

Test(runtime_timeline, a_child_has_only_its_own_calls_on_the_same_clock)
{
    const int64_t slack = 200000;
    struct trace trace = play("forking", "");
    char *rest;
    int64_t start = strtoll(read_file("printed"), &rest, 10), end = strtoll(rest, NULL, 10);
    const struct trace_event *child = trace_event(trace, "during");

    expect_number(trace_calls(trace, "before"), 1);
    cr_expect_neq(child->pid, trace_event(trace, "before")->pid);
    cr_expect(child->around->continued);
    expect_between(child->start, start - slack, end + slack);
    expect_between(child->start, trace_event(trace, "doze")->end,
                   trace_event(trace, "after")->start);
}

Test(runtime_timeline, light_does_not_split_a_call_when_another_function_turns_count_only)
{
    struct trace trace = play("warming", "KPRF_MODE=light KPRF_LIGHT_AFTER=100");

    expect_between(trace_calls(trace, "tiny"), 1, 1000);
    for (size_t i = 0; i < trace.count; i++)
        cr_assert(!trace.events[i].continued, "%s is split", trace.events[i].name);
    cr_expect_eq(trace_event(trace, "before")->around, trace_event(trace, "after")->around);
}

Test(runtime_timeline, rings_of_ended_threads_are_bounded)
{
    struct trace trace = play("churning", "KPRF_TIMELINE=256K");
    yajl_val report = report_of(".");

    expect_number(calls_of(report, "tiny"), 300 * 403);
    expect_between(trace_calls(trace, "worker"), 16, 300);
    expect_between(strtol(must_run("cat *.kPrf2 | wc -c"), NULL, 10), 1, 12 << 20);
    expect_contains(must_run("kprf-report --format trace . 2>&1 >/dev/null"), "threads that ended");
    /* A ring that is used again shows nothing of the thread that had it before. */
    for (size_t i = 0; i < json_length(report, "timelines"); i++) {
        int64_t calls = json_int(json_item(report, "timelines", i), "calls");
        cr_assert(calls == 2 || calls == 4 || calls == 401, "a thread has %ld calls", calls);
    }
}

Test(runtime_timeline, rings_count_against_the_cap_and_leave_room_for_the_profile)
{
    build_timeline_program("scenes");
    must_run("KPRF_FILE=a.kPrf2 KPRF_TIMELINE=256K KPRF_MAX_SIZE=2M ./prog crowding");
    yajl_val report = report_of("a.kPrf2");

    expect_between(strtol(must_run("wc -c <a.kPrf2"), NULL, 10), 1, 2 << 20);
    expect_number(path_calls(report, "staying_worker;worker;tiny"), 12 * 20000);
    expect_number(json_length(report, "timelines"), 13);
    expect_contains(must_run("kprf-report info a.kPrf2"), "Raise KPRF_MAX_SIZE");
}

Test(runtime_timeline, without_one_the_message_names_the_variable)
{
    build_timeline_program("rota");
    must_run("KPRF_FILE=a.kPrf2 ./prog 10");
    struct outcome trace = run("kprf-report a.kPrf2 -o a.trace.json");
    struct outcome slow = run("kprf-report slow a.kPrf2");

    cr_expect(trace.status == 1 && slow.status == 1 && run("test -e a.trace.json").status == 1);
    expect_contains(trace.err, "KPRF_TIMELINE");
    expect_contains(slow.err, "KPRF_SLOW");
    expect_contains(run("KPRF_MODE=count KPRF_TIMELINE=1M ./prog 10").err, "times no call");
    expect_contains(run("KPRF_TIMELINE=1 ./prog 10").err, "number of bytes");
}

static void expect_each_call_once(struct trace trace, yajl_val report, const char *label)
{
    int64_t ns = 0, raw_ns = json_int(report, "total_ns");

    for (size_t i = 0; i < json_length(report, "functions"); i++) {
        yajl_val function = json_item(report, "functions", i);
        int64_t found = trace_calls(trace, json_text(function, "name"));
        cr_expect(found == json_int(function, "calls"), "%s: %ld events of %s", label, found,
                  json_text(function, "name"));
    }
    for (size_t i = 0; i < trace.count; i++)
        ns += trace.events[i].around ? 0 : trace.events[i].end - trace.events[i].start;
    cr_expect(llabs(ns - raw_ns) <= raw_ns / 10, "%s: %ld ns, not %ld", label, ns, raw_ns);
}

static int64_t events_on_edge(struct trace trace, const char *caller, const char *callee)
{
    int64_t count = 0;

    for (const struct trace_event *event = trace.events; event < trace.events + trace.count;
         event++)
        count += !event->continued && event->around && strcmp(event->name, callee) == 0 &&
                 strcmp(event->around->name, caller) == 0;
    return count;
}

static const char *name_in(yajl_val report, int64_t context)
{
    int64_t function = json_int(json_item(report, "contexts", (size_t)context), "function");

    return json_text(json_item(report, "functions", (size_t)function), "name");
}

static void expect_true_callers(struct trace trace, yajl_val report, const char *label)
{
    for (size_t i = 0; i < json_length(report, "contexts"); i++) {
        yajl_val context = json_item(report, "contexts", i);
        if (json_is_null(context, "parent"))
            continue;
        const char *callee = name_in(report, (int64_t)i);
        const char *caller = name_in(report, json_int(context, "parent"));
        cr_expect(events_on_edge(trace, caller, callee) == edge_calls(report, caller, callee),
                  "%s: %s is not within %s as often as it should be", label, callee, caller);
    }
}

Test(runtime_timeline, agrees_with_the_tree_across_jumps_exceptions_handlers_coroutines_and_forks)
{
    static const struct {
        const char *source;
        int recipe;
    } programs[] = {
        {"longjmp_recursive.c", GCC_O2},   {"longjmp_callback.c", KPRF_CC_GCC},
        {"exception_unwind.cpp", GCC_O2},  {"siglongjmp_handler.c", CLANG_O2},
        {"sigaltstack_handler.c", GCC_O2}, {"coroutines.c", KPRF_CC_GCC},
        {"coroutines_nested.c", GCC_O2},   {"coroutines_setcontext.c", GCC_O2},
        {"fork_children.c", GCC_O2},       {"fork_in_thread.c", GCC_O2},
    };

    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
        const char *source = programs[i].source;
        build_known(text_of("%s/tests/programs/known/%s", getenv("KPRFTEST_ROOT"), source),
                    &recipes[programs[i].recipe]);
        must_run("rm -f *.kPrf2; KPRF_TIMELINE=4M KPRF_SLOW=100us ./prog");
        struct trace trace = trace_of(".");
        yajl_val report = report_of("--raw .");
        expect_each_call_once(trace, report, source);
        expect_true_callers(trace, report, source);
        trace_free(trace);
    }
}
