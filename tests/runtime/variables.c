/* The KPRF_ variables: their spellings, and the caps that they set. */
#include "bounds.h"

static void build_branching(void)
{
    build_program("../workloads/branching.c", "");
}

/* Runs ./prog, which must say nothing, and returns the report. */
static yajl_val profile_with(const char *variables, const char *arguments)
{
    struct outcome outcome = run("rm -f *.kPrf2; %s ./prog %s", variables, arguments);

    cr_expect(outcome.status == 0 && !*outcome.err, "%s: status %d, %s", variables, outcome.status,
              outcome.err);
    return report_of("--raw .");
}

static void expect_advice(const char *variable)
{
    expect_contains(must_run("kprf-report"), variable);
}

Test(runtime_variables, values_may_be_spelled_freely)
{
    build_branching();
    const char *const sixteen[] = {"KPRF_MAX_FRAMES=16", "KPRF_MAX_FRAMES=' 0X10 '",
                                   "KPRF2_CFRAMES=0x10", "KPRF_MAX_FRAMES= KPRF2_CFRAMES=16",
                                   "KPRF_MAX_FRAMES=16 KPRF2_CFRAMES=3"};

    for (size_t i = 0; i < sizeof sixteen / sizeof *sixteen; i++) {
        must_run("rm -f *.kPrf2; %s ./prog 15", sixteen[i]);
        expect_contains(must_run("kprf-report threads --format csv --columns max_depth"), "\n16");
    }
    yajl_val report =
        profile_with("KPRF_MODE=' CoUnT ' KPRF_MAX_SIZE=1g KPRF_MAX_STACKS=2K KPRF_START=", "3");
    cr_expect_str_eq(json_text(report, "mode"), "count");
}

Test(runtime_variables, a_bad_one_gets_one_line_and_the_default)
{
    const char *const settings[] = {"KPRF_MODE=fast",
                                    "KPRF_START=later",
                                    "KPRF_CLOCK=sundial",
                                    "KPRF_MAX_SIZE=1",
                                    "KPRF_MAX_SIZE=99999999999G",
                                    "KPRF_MAX_FRAMES=-1",
                                    "KPRF_MAX_FRAMES=0",
                                    "KPRF_MAX_FRAMES=1.5",
                                    "KPRF_MAX_THREADS=18446744073709551617",
                                    "KPRF2_CFUNCTIONS=0x",
                                    "KPRF_MAX_STACKS=$'1\\n2'",
                                    "KPRF_FILE=out%q",
                                    "KPRF_FILE=out%",
                                    "KPRF_MAX_FRAME=1",
                                    "KPRF2_FRAMES=1"};

    build_branching();
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        struct outcome outcome = run("rm -f *.kPrf2; %s ./prog 3", settings[i]);
        cr_expect(outcome.status == 0 && count_lines(outcome.err) == 1, "%s: %s", settings[i],
                  outcome.err);
        expect_contains(outcome.err, text_of("%.*s", (int)strcspn(settings[i], "="), settings[i]));
        expect_number(calls_of(report_of("kPrf2-*.kPrf2"), "left"), 8);
    }
}

Test(runtime_variables, past_the_function_cap_time_goes_to_the_caller)
{
    build_program("known_times.c", "");
    yajl_val bounds = parse_bounds(must_run("KPRF2_CFUNCTIONS=3 ./prog spins_and_sleeps"));
    yajl_val report = report_of("--raw .");

    expect_near(function_int(report, "parent", "self_ns"), bounds, "parent", 0.01);
    expect_number(json_sum(report, "functions", "calls"), 3);
    expect_number(json_int(report, "losses.calls"), 12);
    expect_advice("KPRF_MAX_FUNCTIONS");
}

Test(runtime_variables, past_the_depth_cap_time_goes_to_the_deepest_frame)
{
    build_program("known_times.c", "");
    yajl_val bounds = parse_bounds(must_run("KPRF_MAX_FRAMES=5 ./prog spins_and_sleeps"));
    yajl_val report = report_of("--raw .");

    expect_near(function_int(report, "recursive", "self_ns"), bounds, "recursive", 0.01);
    expect_number(calls_of(report, "recursive"), 3);
    expect_number(json_sum(report, "threads", "overflows"), 7);
    expect_number(json_int(report, "losses.calls"), 7);
    expect_advice("KPRF_MAX_FRAMES");

    report = profile_with("KPRF_MAX_FRAMES=5", "thread_figures");
    expect_number(path_calls(report, "digger;spinner"), 1);
    expect_number(json_int(report, "losses.calls"), 16);
}

Test(runtime_variables, later_threads_fold_into_one)
{
    build_program("known/thread_destructors.cpp", "");
    yajl_val whole = profile_with("", ""), report = profile_with("KPRF2_CTHREADS=10", "");

    expect_number(json_length(whole, "threads"), 101);
    expect_number(json_length(report, "threads"), 11);
    expect_number(json_sum(report, "threads", "calls"), json_sum(whole, "threads", "calls"));
    expect_number(path_calls(report, "value_ends;after"), 400);
    expect_advice("KPRF_MAX_THREADS");
}

Test(runtime_variables, calls_past_the_stack_cap_are_counted_as_lost)
{
    build_program("known/coroutines_many.c", "");
    int64_t all = json_sum(profile_with("", ""), "functions", "calls");
    yajl_val report = profile_with("KPRF2_CSTACKS=100", "");

    expect_between(json_int(report, "losses.calls"), 1, all);
    expect_number(json_sum(report, "functions", "calls") + json_int(report, "losses.calls"), all);
    expect_number(path_calls(report, "main;generation;resume"), 6000);
    expect_advice("KPRF_MAX_STACKS");
}

Test(runtime_variables, the_module_cap_costs_names_only)
{
    build_branching();
    yajl_val report = profile_with("KPRF2_CBMODSEGS=10", "3");

    expect_number(json_sum(report, "functions", "calls"), json_sum(report, "threads", "calls"));
    expect_between(json_sum(report, "functions", "calls"), 16, 17);
    expect_advice("KPRF_MAX_MODSEGS");
}

Test(runtime_variables, functions_stay_exact_past_the_size_cap)
{
    build_branching();
    yajl_val report = profile_with("KPRF_MAX_SIZE=256K", "18");
    double total = (double)function_int(report, "main", "total_ns");
    size_t cuts = 0;

    must_run("test $(stat -c %%s *.kPrf2) -le 262144");
    expect_number(calls_of(report, "left"), 1 << 18);
    expect_number(calls_of(report, "right"), (1 << 18) - 1);
    expect_number(json_sum(report, "functions", "calls_made"),
                  json_sum(report, "functions", "calls") - 1);
    expect_between(json_sum(report, "functions", "self_ns"), total * 0.999, total * 1.001);
    expect_between(function_int(report, "left", "total_ns"),
                   (double)function_int(report, "left", "max_ns") * 0.999,
                   (double)function_int(report, "left", "max_ns") * 1.001);
    expect_between(function_int(report, "right", "total_ns"),
                   function_int(report, "right", "max_ns"), total);
    for (size_t i = 0; i < json_length(report, "contexts"); i++)
        cuts += json_bool(json_item(report, "contexts", i), "truncated");
    cr_expect(cuts > 0 && json_int(report, "losses.contexts") > 0);
    expect_number(json_int(report, "losses.calls"), 0);
    expect_advice("KPRF_MAX_SIZE");
}

Test(runtime_variables, known_times_survive_a_full_tree)
{
    build_program("known_times.c", "");
    yajl_val bounds = parse_bounds(must_run("KPRF_MAX_SIZE=64K ./prog after_many_paths"));
    yajl_val report = report_of("--raw .");

    expect_number(path_calls(report, "main;after_many_paths;spins_and_sleeps;parent"), 0);
    expect_near(function_int(report, "parent", "total_ns"), bounds, "parent", 0.01);
    expect_near(function_int(report, "parent", "self_ns"), bounds, "parent_self", 0.01);
    expect_near(function_int(report, "recursive", "total_ns"), bounds, "recursive", 0.01);
}

/* Whatever runs out, each call is either in the profile or counted as lost. */
Test(runtime_variables, no_cap_harms_a_program_or_hides_a_loss)
{
    const char *const programs[] = {"coroutines_threads.c", "longjmp_inlined.c", "static_pie.c",
                                    "exception_kinds.cpp", "thread_destructors.cpp"};
    const char *const caps[] = {"KPRF_MAX_SIZE=16K", "KPRF_MAX_FRAMES=1",  "KPRF_MAX_FRAMES=2",
                                "KPRF_MAX_STACKS=1", "KPRF_MAX_THREADS=0", "KPRF_MAX_FUNCTIONS=1"};

    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
        build_program(text_of("known/%s", programs[i]), "");
        int64_t all = json_sum(profile_with("", ""), "functions", "calls");
        for (size_t j = 0; j < sizeof caps / sizeof *caps; j++) {
            yajl_val report = profile_with(caps[j], "");
            int64_t seen =
                json_sum(report, "functions", "calls") + json_int(report, "losses.calls");
            cr_expect(seen == all, "%s, %s: %ld of %ld", programs[i], caps[j], seen, all);
        }
    }
}
