/* kprf.h's calls for the profile, threads and regions. */
#include "bounds.h"

#define STRICT "-Wall -Wextra -Werror -I$PREFIX/include"
#define SOURCE "$ROOT/tests/programs/interface.c"

static const char *const builds[] = {
    "gcc -O2 -finstrument-functions " STRICT " " SOURCE " $ARCHIVE",
    "clang++ -O0 -finstrument-functions " STRICT " -x c++ " SOURCE " $SHARED -pthread",
    "kprf-cc g++ -O2 " STRICT " -x c++ " SOURCE,
};

#define FOR_EACH_BUILD(build) \
    for (size_t build = 0; (build) < sizeof builds / sizeof *builds; (build)++)

static const char *play(size_t build, const char *scene)
{
    return must_run("rm -f *.kPrf2; %s -o prog && ./prog %s 2>&1", builds[build], scene);
}

Test(runtime_interface, a_restart_accumulates_and_keeps_paths_whole)
{
    FOR_EACH_BUILD(build)
    {
        yajl_val bounds = parse_bounds(play(build, "stop_and_start"));
        yajl_val report = report_of("--raw .");
        expect_number(path_calls(report, "main;stop_and_start;before"), 2);
        expect_number(path_calls(report, "main;stop_and_start;restarter;after"), 1);
        expect_number(calls_of(report, "during") + calls_of(report, "restarter"), 0);
        expect_within(function_int(report, "main", "total_ns"), bounds, "stop_and_start");
    }
}

Test(runtime_interface, a_paused_start_waits_for_kprf_start)
{
    must_run("%s -o prog && KPRF_START=' Paused ' ./prog stop_and_start", builds[0]);
    yajl_val report = report_of(".");

    expect_number(path_calls(report, "main;stop_and_start;before"), 1);
    expect_number(path_calls(report, "main;stop_and_start;restarter;after"), 1);
    expect_number(json_sum(report, "functions", "calls"), 2);
}

Test(runtime_interface, a_reset_keeps_the_open_stack)
{
    FOR_EACH_BUILD(build)
    {
        yajl_val bounds = parse_bounds(play(build, "reset")), report = report_of("--raw .");
        expect_number(path_calls(report, "main;reset;after"), 1);
        expect_number(calls_of(report, "before"), 0);
        expect_within(function_int(report, "main", "total_ns"), bounds, "reset");
    }
}

Test(runtime_interface, orders_reach_other_threads)
{
    play(0, "steer_another_thread");
    expect_number(path_calls(report_of("."), "follower;during"), 2 + 8);

    must_run("rm *.kPrf2; ./prog churn");
    yajl_val report = report_of("--raw .");
    expect_number(path_calls(report, "main;churn;after"), 1);
    expect_number(path_calls(report, "busy;during"), calls_of(report, "during"));
    expect_between(json_int(report, "total_ns"), 1,
                   2 * json_int(json_item(report, "processes", 0), "elapsed_ns"));
}

Test(runtime_interface, terminate_is_final)
{
    FOR_EACH_BUILD(build)
    {
        cr_expect_str_eq(play(build, "terminate"), "1\n");
        yajl_val report = report_of(".");
        cr_expect(json_bool(report, "complete"));
        expect_number(path_calls(report, "main;terminate;before"), 1);
        expect_number(calls_of(report, "after"), 0);
    }
}

Test(runtime_interface, dumps_are_snapshots_while_threads_run)
{
    cr_expect_str_eq(play(0, "dump"), "1 1 No such file or directory\n1 1 1\n");
    must_run("rm prog && test -c /dev/null && ! ls *.part");
    int64_t earlier = 0;

    for (int i = 1; i <= 20; i++) {
        yajl_val report = report_of("dump%d", i);
        expect_number(path_calls(report, "main;dump;before"), i);
        cr_expect(!json_bool(report, "partial"));
        cr_expect(path_calls(report, "busy;during") >= earlier);
        earlier = path_calls(report, "busy;during");
    }
    cr_expect(json_bool(report_of("kPrf2-*"), "complete"));
}

Test(runtime_interface, a_thread_is_named_suspended_and_ended)
{
    FOR_EACH_BUILD(build)
    {
        yajl_val bounds = parse_bounds(play(build, "thread_calls")), report = report_of("--raw .");
        yajl_val thread = thread_named(report, "a name that is longer than the kernel's");
        expect_near(json_int(thread, "sleep_ns"), bounds, "sleep_ns", 0.01);
        expect_within(function_int(report, "napper", "total_ns"), bounds, "napper");
        expect_number(path_calls(report, "napper;before"), 1);
        expect_number(json_int(thread, "calls"), 2);
    }
}

Test(runtime_interface, regions_nest_and_end_with_their_function)
{
    FOR_EACH_BUILD(build)
    {
        yajl_val bounds = parse_bounds(play(build, "regions")), report = report_of("--raw .");
        expect_number(path_calls(report, "main;regions;phase 0;scoped;during"), 3);
        expect_number(path_calls(report, "main;regions;phase 1;after"), 3);
        expect_number(path_calls(report, "main;regions;leaves_open;left open;during"), 1);
        expect_number(path_calls(report, "main;regions;jumps_out;jumped from"), 1);
        expect_number(path_calls(report, "main;regions;before"), 1);
        expect_near(function_int(report, "timed", "total_ns"), bounds, "timed", 0.01);
    }
}

Test(runtime_interface, regions_need_no_instrumentation)
{
    must_run("gcc -std=c99 -pedantic " STRICT " $ROOT/tests/programs/regions_only.c $SHARED && "
             "./a.out");
    yajl_val report = report_of(".");

    expect_number(path_calls(report, "outer;inner"), 3);
    expect_number(json_sum(report, "functions", "calls"), 6);
}

Test(runtime_interface, disabling_needs_no_library)
{
    must_run("for compiler in gcc clang 'g++ -x c++' 'clang++ -x c++'; do "
             "$compiler -DKPRF_DISABLE " STRICT " " SOURCE " -pthread -o prog && ./prog regions && "
             "! nm -u prog | grep kprf_ || exit 1; done");
    cr_expect_str_eq(must_run("ls"), "prog\n");
}

Test(runtime_interface, every_call_is_harmless_when_profiling_is_off)
{
    must_run("%s -o prog && for scene in stop_and_start reset steer_another_thread terminate "
             "churn thread_calls regions; do KPRF_MODE=off ./prog $scene || exit 1; done",
             builds[0]);
    cr_expect_str_eq(must_run("ls"), "prog\n");
}
