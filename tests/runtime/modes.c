/* KPRF_MODE: count and off. */
#include "scenes.h"

static const char *const compilers[] = {"kprf-cc gcc", "kprf-cc clang"};

Test(runtime_modes, count_has_exact_paths_and_cpu_times)
{
    for (size_t i = 0; i < 2; i++) {
        build_scenes(compilers[i], "tiny.c");
        yajl_val report = play("KPRF_MODE=count ./prog hot");

        cr_expect_str_eq(json_text(report, "time_basis"), "cpu");
        expect_number(path_calls(report, "main;hot;uneven;mix"), 1000000);
        expect_number(path_calls(report, "main;hot;heavy"), 50);
        /* `heavy` burns as much CPU time as `uneven` took. */
        expect_between((double)function_int(report, "heavy", "total_ns") /
                           (double)function_int(report, "hot", "total_ns"),
                       0.35, 0.65);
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

Test(runtime_modes, off_writes_nothing_whatever_else_is_asked)
{
    build_scenes("kprf-cc --alloc gcc", "allocating.c");
    struct outcome outcome =
        run("export KPRF_MODE=OFF KPRF_SAMPLE_HZ=1000 KPRF_COUNTERS=page-faults; "
            "./prog known && ./prog pools && ./prog threads_and_forks && ls");

    cr_expect_str_eq(outcome.out, "prog\n");
    cr_expect_str_empty(outcome.err);
}
