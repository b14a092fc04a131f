/* Counters on a busy PMU and on a hybrid CPU, both made up by pretend_pmu. */
#include <stdio.h>

#include "scenes.h"

#define COUNTED "KPRF_COUNTERS=cycles,page-faults taskset -c 0 ./pretend_pmu "

static void prepare(void)
{
    build_scenes("kprf-cc gcc", "starved.c");
    if (run("gcc " EXTRAS "pretend_pmu.c -o pretend_pmu && taskset -c 0 true && "
            "KPRF_MODE=off taskset -c 1 ./pretend_pmu 1 ./prog has_events")
            .status != 0) {
        /* Criterion hides a skip, and fails the run for a warning. */
        fputs("Skipped a made-up PMU: it needs x86-64, two CPUs, ptrace and perf.\n", stderr);
        cr_skip_test("no made-up PMU");
    }
}

static void expect_touches(yajl_val report, const char *name, const char *event)
{
    expect_between(function_int(report, name, text_of("counters.%s", event)), 1000, 1020);
}

static bool is_estimated(yajl_val report, size_t event)
{
    return json_bool(json_item(report, "events", event), "estimated");
}

Test(runtime_counters, that_never_ran_are_not_zero)
{
    prepare();
    yajl_val report = play(COUNTED "1 ./prog on_first");

    cr_expect(json_is_null(find_function(report, "on_first"), "counters.cycles"));
    must_run("kprf-report out | grep 'cycles is n/a: the PMU had no time'");
    expect_touches(report, "on_first", "page-faults");
    cr_expect(!is_estimated(report, 1));
    play("taskset -c 0 ./pretend_pmu 1 ./prog set");
    expect_contains(read_file("printed"), "the PMU had no time");
}

Test(runtime_counters, that_ran_in_part_are_estimates_and_leave_the_others_exact)
{
    prepare();
    for (int cpu = 0; cpu < 2; cpu++) {
        yajl_val report = play(text_of(COUNTED "%d ./prog on_both", cpu));

        cr_expect(is_estimated(report, 0) && !is_estimated(report, 1));
        cr_expect(function_int(report, cpu ? "on_second" : "on_first", "counters.cycles") >= 1000);
        expect_touches(report, "on_first", "page-faults");
        expect_touches(report, "on_second", "page-faults");
        expect_lacks(must_run("kprf-report out"), "not counted in all threads");
    }
}

Test(runtime_counters, follow_a_thread_across_both_kinds_of_core)
{
    prepare();
    must_run("mkdir -p sys/bus/event_source/devices && cd $_ && mkdir cpu_core cpu_atom && "
             "echo 100 >cpu_core/type && echo 101 >cpu_atom/type");
    yajl_val report = play(COUNTED "0 ./prog on_both");

    expect_touches(report, "on_first", "cycles");
    expect_touches(report, "on_second", "cycles");
    cr_expect(!is_estimated(report, 0));
}

/* A file system in memory writes nothing back, so the profile goes beside the build. */
Test(runtime_counters, leave_out_faults_on_a_profile_that_was_written_back)
{
    build_scenes("kprf-cc gcc", "starved.c");
    must_run("file=$(mktemp -u $PREFIX/XXXXXX.kPrf2) && "
             "KPRF_FILE=$file KPRF_COUNTERS=page-faults ./prog written_back && mv $file out");
    yajl_val report = report_of("out");

    expect_number(calls_of(report, "idle"), 20);
    expect_between(function_int(report, "idle", "counters.page-faults"), 0, 2);
    expect_between(function_int(report, "written_back", "counters.page-faults"), 0, 15);
}
