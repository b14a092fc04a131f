/* KPRF_MODE: count, auto and off. */
#include <stdlib.h>

#include "scenes.h"

static const char *const compilers[] = {"kprf-cc gcc", "kprf-cc clang"};

static bool is_estimated(yajl_val report, const char *name)
{
    return json_bool(find_function(report, name), "estimated");
}

Test(runtime_modes, count_has_exact_paths_and_cpu_times)
{
    for (size_t i = 0; i < 2; i++) {
        build_scenes(compilers[i], "tiny.c");
        yajl_val report = play("KPRF_MODE=count ./prog hot");

        cr_expect_str_eq(json_text(report, "time_basis"), "cpu");
        expect_number(path_calls(report, "main;hot;uneven;mix"), 1000000);
        expect_number(path_calls(report, "main;hot;heavy"), 50);
        expect_between(function_int(report, "heavy", "total_ns"), 70 * MS, 150 * MS);
        cr_expect(json_is_null(find_function(report, "mix"), "p50_ns"));
        expect_contains(must_run("kprf-report out"), "CPU time");
    }
}

Test(runtime_modes, samples_in_the_hooks_are_overhead)
{
    build_scenes("kprf-cc gcc", "tiny.c");
    yajl_val report = play("KPRF_MODE=count ./prog hooks_only");

    cr_expect(json_sum(report, "threads", "overhead_ns") >
              json_sum(report, "functions", "self_ns") / 4);
    expect_lacks(must_run("kprf-report -n 0 out"), "__fentry__");
}

/* One pause of the machine in a timed call is multiplied, so the best of a few runs counts. */
static double share_of_mix(const char *command)
{
    double best = 0;

    for (int i = 0; i < 5 && best < 0.8; i++) {
        yajl_val report = play(command);
        best = (double)function_int(report, "mix", "total_ns") /
               (double)function_int(report, "uneven", "total_ns");
    }
    return best;
}

Test(runtime_modes, auto_estimates_only_what_is_tiny_and_hot)
{
    for (size_t i = 0; i < 2; i++) {
        build_scenes(compilers[i], "tiny.c");
        expect_between(share_of_mix("KPRF_MODE=auto ./prog hot"), 0.8, 1);
        yajl_val report = report_of("out");

        expect_number(path_calls(report, "main;hot;uneven;mix"), 1000000);
        cr_expect(is_estimated(report, "mix") && !is_estimated(report, "heavy"));
        must_run("kprf-report out | grep '~.* mix'");
    }
}

Test(runtime_modes, auto_times_a_context_fully_once_it_turns_slow)
{
    for (size_t i = 0; i < 2; i++) {
        build_scenes(compilers[i], "tiny.c");
        yajl_val report = play("KPRF_MODE=auto ./prog turns_slow");
        double slow_ns = strtod(read_file("printed"), NULL) * 1000;

        expect_number(calls_of(report, "moody"), 200600);
        expect_between(function_int(report, "moody", "total_ns"), slow_ns * 0.7, slow_ns * 1.3);
        /* Most of the timed calls are the tiny ones, but all the slow ones are among them. */
        cr_expect(function_int(report, "moody", "p99_ns") >= 400000);
    }
}

Test(runtime_modes, auto_does_not_multiply_a_stall)
{
    build_scenes("kprf-cc gcc", "tiny.c");
    for (int i = 0; i < 4; i++) {
        yajl_val report = play("KPRF_MODE=auto ./prog stalls");
        double stalled_ns = strtod(read_file("printed"), NULL) * 1000;

        cr_expect((double)function_int(report, "mostly_quick", "total_ns") < stalled_ns / 3);
    }
}

Test(runtime_modes, off_writes_nothing_whatever_else_is_asked)
{
    build_scenes("kprf-cc --alloc gcc", "allocating.c");
    struct outcome outcome =
        run("export KPRF_MODE=OFF KPRF_SAMPLE_HZ=1000 KPRF_COUNTERS=page-faults; "
            "./prog known && ./prog pools && ./prog threads_and_forks && ls");

    cr_expect_str_eq(outcome.out, "prog\n");
    cr_expect_str_empty(outcome.err);
}
