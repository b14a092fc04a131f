/* Counts and times against measurements that owe nothing to kprf. */
#include <stdlib.h>

#include "bounds.h"

static yajl_val play(const char *variables, const char *scene)
{
    build_program("known_times.c", "");
    return parse_bounds(run("rm -f *.kPrf2; %s ./prog %s", variables, scene).out);
}

Test(runtime_values, duktape_counts_equal_those_of_a_counting_hook)
{
    must_run("gcc -O2 %s $ROOT/tests/programs/counting_hooks.c $SHARED -lm -pie "
             "-Wl,--wrap=__cyg_profile_func_enter -o prog",
             duktape_object(DUKTAPE_WITH_FLAG));
    cr_expect_str_eq(must_run("./prog 2>counts"), "608955\n");
    char *lines = (char *)must_run("export LC_ALL=C; nm prog | grep ' [tT] ' | sort | "
                                   "join counts - | cut -d' ' -f2,4");
    yajl_val report = report_of("--raw .");
    int64_t all = 0;

    expect_between(count_lines(lines), 500, 2000);
    for (char *line; (line = strsep(&lines, "\n")) && *line;) {
        int64_t calls = strtoll(line, &line, 10);
        cr_expect(calls_of(report, line + 1) == calls, "%s was called %ld times", line, calls);
        all += calls;
    }
    expect_number(json_sum(report, "functions", "calls"), all);
    expect_number(json_sum(report, "functions", "calls_made"), all - 1);
    expect_number(json_sum(report, "threads", "calls"), all);
    expect_between(json_sum(report, "threads", "unwinds"), 5000, 500000);

    /* Each figure is rounded to a nanosecond. */
    double total = (double)function_int(report, "main", "total_ns");
    double rounding = (double)json_length(report, "contexts");
    expect_between(json_sum(report, "functions", "self_ns"), total - rounding, total + rounding);
    expect_between(json_sum(report, "contexts", "self_ns"), total - rounding, total + rounding);
}

static void check_spins_and_sleeps(const char *variables)
{
    yajl_val bounds = play(variables, "spins_and_sleeps"), report = report_of("--raw .");

    expect_near(function_int(report, "parent", "total_ns"), bounds, "parent", 0.01);
    expect_near(function_int(report, "parent", "self_ns"), bounds, "parent_self", 0.01);
    expect_near(function_int(report, "parent", "self_max_ns"), bounds, "parent_self", 0.01);
    expect_near(function_int(report, "spinner", "self_ns"), bounds, "spinner", 0.01);
    expect_near(function_int(report, "sleeper", "total_ns"), bounds, "sleeper", 0.01);
    expect_near(function_int(report, "recursive", "total_ns"), bounds, "recursive", 0.01);
    expect_near(function_int(report, "recursive", "self_ns"), bounds, "recursive", 0.01);
    expect_number(function_int(report, "recursive", "calls_made"), 9);
    expect_near(function_int(report_of("."), "sleeper", "total_ns"), bounds, "sleeper", 0.01);
}

Test(runtime_values, preempted_coroutines_are_not_charged_for_each_other)
{
    build_program("known/coroutines_preempted.c", "");
    int64_t elapsed = strtoll(
        must_run("start=$(date +%%s%%N); ./prog; echo $(($(date +%%s%%N) - start))"), NULL, 10);

    expect_between(function_int(report_of("--raw ."), "task", "total_ns"), 1e6, (double)elapsed);
}

Test(runtime_values, spins_and_sleeps)
{
    check_spins_and_sleeps("");
    /* Samples would give the spins' time to the clock that they read. */
    check_spins_and_sleeps("KPRF_MODE=light KPRF_SAMPLE_HZ=0");
}

Test(runtime_values, the_monotonic_clock_gives_the_same_times)
{
    check_spins_and_sleeps("KPRF_CLOCK=monotonic");
    expect_contains(json_text(json_item(report_of("."), "processes", 0), "clock"), "monotonic");
}

Test(runtime_values, percentiles_are_within_a_tenth)
{
    yajl_val bounds = play("", "spread"), report = report_of(".");

    expect_near(function_int(report, "spinner", "min_ns"), bounds, "min_ns", 0.01);
    expect_near(function_int(report, "spinner", "p50_ns"), bounds, "p50_ns", 0.1);
    expect_near(function_int(report, "spinner", "p90_ns"), bounds, "p90_ns", 0.1);
    expect_near(function_int(report, "spinner", "p99_ns"), bounds, "p99_ns", 0.1);
    expect_near(function_int(report, "spinner", "max_ns"), bounds, "max_ns", 0.01);
}

Test(runtime_values, a_coroutine_is_not_charged_while_switched_out)
{
    yajl_val bounds = play("", "switches"), report = report_of("--raw .");

    expect_near(function_int(report, "coroutine", "total_ns"), bounds, "coroutine", 0.01);
    expect_within(function_int(report, "switches", "self_ns"), bounds, "switches");
    expect_number(json_sum(report, "threads", "stack_switches"), 10);
}

Test(runtime_values, a_call_ends_when_it_is_jumped_out_of)
{
    yajl_val bounds = play("", "jumps");

    expect_near(function_int(report_of("--raw ."), "jumper", "total_ns"), bounds, "jumper", 0.01);
}

Test(runtime_values, figures_of_a_thread)
{
    yajl_val bounds = play("", "thread_figures"), report = report_of("--raw .");
    yajl_val digger = thread_named(report, "digger"), first = thread_named(report, "prog");

    expect_number(json_length(report, "threads"), 2);
    expect_number(json_int(first, "tid"), json_int(first, "pid"));
    expect_number(json_int(first, "calls"), 2);
    expect_number(json_int(digger, "calls"), 22);
    expect_number(json_int(digger, "max_depth"), 21);
    expect_between(json_int(digger, "max_stack_bytes"), 200000, 210000);
    expect_number(json_int(digger, "unwinds"), 20);
    expect_number(json_int(digger, "overflows") + json_int(digger, "sleep_ns"), 0);
    expect_near(json_int(digger, "total_ns"), bounds, "digger", 0.01);
    expect_between(json_int(digger, "overhead_ns"), 1, json_int(digger, "total_ns") - 9900000);
}

Test(runtime_values, figures_of_a_process)
{
    play("", "jumps 'two words'");
    yajl_val report = report_of("."), process = json_item(report, "processes", 0);
    int64_t now = strtoll(must_run("date +%%s%%N"), NULL, 10);

    expect_contains(json_text(process, "command"), "./prog jumps ");
    expect_contains(json_text(process, "command"), "two words");
    cr_expect_str_eq(text_of("%s\n", json_text(process, "host")), must_run("uname -n"));
    expect_between(now - json_int(process, "start_unix_ns"), 35e6, 200e9);
    expect_between(json_int(process, "usage.max_resident_bytes"), 1e5, 1e9);
    expect_between(json_int(process, "hook_cost_ps.inner") +
                       json_int(process, "hook_cost_ps.outer"),
                   1000, 1e7);
    expect_contains(must_run("readelf -n prog"),
                    json_text(json_item(report, "modules", 0), "build_id"));
}

Test(runtime_values, a_killed_process_has_its_times_and_its_open_stack)
{
    yajl_val bounds = play("", "killed"), report = report_of("--raw .");
    const char *text = must_run("kprf-report");

    expect_near(function_int(report, "doomed", "total_ns"), bounds, "doomed", 0.02);
    cr_expect(!json_bool(report, "complete"));
    expect_contains(text, "did not finish");
    expect_contains(must_run("kprf-report threads"), "doomed");
}

Test(runtime_values, names_outlive_the_binary)
{
    must_run("gcc -O2 -finstrument-functions -fPIC -shared -o plugin_one.so "
             "$ROOT/tests/programs/known/plugins/plugin_one.c && gcc -O2 -finstrument-functions "
             "-fPIC -shared -o plugin_two.so $ROOT/tests/programs/known/plugins/plugin_two.c");
    build_program("known/dlopen_reuse.c", "-ldl");
    must_run("./prog && rm prog plugin_one.so && cp /bin/true plugin_two.so");
    yajl_val report = report_of(".");

    expect_number(path_calls(report, "main;use_plugin;one_run;one_step"), 30);
    expect_number(path_calls(report, "main;use_plugin;two_run;two_step"), 40);
}
