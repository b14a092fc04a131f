/* How `light` divides the time and the calls of real programs. Only ratios of CPU time are
 * checked, so load moves no figure. */
#include "scenes.h"

/* The smallest share has some 30 ms, which the usual rate would leave to chance. */
#define LIGHT "KPRF_MODE=light KPRF_LIGHT_AFTER=100 KPRF_SAMPLE_HZ=5000 "

static double ratio(yajl_val report, const char *path, const char *other, const char *field)
{
    return (double)path_int(report, path, field) / (double)path_int(report, other, field);
}

static void expect_shares(const char *compiler)
{
    build_scenes(compiler, "divided.c");
    yajl_val report = play(LIGHT "./prog shares");

    expect_number(calls_of(report, "three_parts"), 240000);
    expect_between(function_int(report, "three_parts", "timed_calls"), 1, 1000);
    expect_between(ratio(report, "main;shares;often;both;three_parts",
                         "main;shares;often;both;one_part", "self_ns"),
                   2, 5);
    expect_between(
        ratio(report, "main;shares;often;both", "main;shares;seldom_and_nap;both", "calls"), 2,
        4.5);
    expect_between(
        ratio(report, "main;shares;often;both", "main;shares;seldom_and_nap;both", "total_ns"), 2,
        4.5);
    cr_expect(path_int(report, "main;shares;seldom_and_nap;[blocked]", "self_ns") > 250 * MS);
}

Test(runtime_light_times, follow_the_work_and_put_a_sleep_under_its_caller_under_gcc)
{
    expect_shares("kprf-cc gcc");
}

Test(runtime_light_times, follow_the_work_and_put_a_sleep_under_its_caller_under_clang)
{
    expect_shares("kprf-cc clang");
}

Test(runtime_light_times, reach_a_function_that_was_inlined)
{
    static const char *const compilers[] = {"gcc", "clang"};

    for (size_t i = 0; i < 2; i++) {
        build_scenes(text_of("%s -finstrument-functions $SHARED", compilers[i]), "divided.c");
        yajl_val report = play(LIGHT "./prog host");
        expect_number(path_calls(report, "main;host;inlined"), 240000);
        expect_between(ratio(report, "main;host;inlined", "main;host", "cpu_ns"), 2, 4.5);
    }
}

Test(runtime_light_times, end_an_inlined_call_that_shares_its_exit_hook_with_a_hot_one)
{
    build_scenes("clang -finstrument-functions $SHARED", "divided.c");
    yajl_val report = play(LIGHT "./prog merged");

    expect_number(edge_calls(report, "merged", "usual_case"), 119999);
    expect_between(function_int(report, "rare_case", "total_ns"), 0, 150 * MS);
}

Test(runtime_light_times, give_the_cost_of_counting_to_overhead)
{
    build_scenes("kprf-cc gcc", "divided.c");
    yajl_val report = play(LIGHT "./prog empty_calls");

    expect_number(calls_of(report, "nothing"), 120000000);
    cr_expect(json_int(report, "overhead_ns") > json_sum(report, "threads", "cpu_ns") / 50);
}
