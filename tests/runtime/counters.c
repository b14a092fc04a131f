/* KPRF_COUNTERS, and the sets of kprf.h. */
#include <stdio.h>
#include <unistd.h>

#include "scenes.h"

#define COUNTED "KPRF_COUNTERS=page-faults,context-switches,cpu-migrations,cycles "

static int64_t events(yajl_val report, const char *name, const char *event)
{
    return function_int(report, name, text_of("counters.%s", event));
}

static yajl_val check_known(const char *compiler, const char *launcher)
{
    build_scenes(compiler, "counted.c");
    play(text_of("%s ./prog set", launcher));
    must_run("mv printed refusals");
    yajl_val report = play_to(137, text_of(COUNTED "%s ./prog known kill", launcher));

    expect_between(events(report, "touch", "page-faults"), 1000, 1020);
    expect_between(events(report, "left", "page-faults") + events(report, "right", "page-faults"),
                   0, 10);
    cr_expect(events(report, "doze", "context-switches") >= 50);
    must_run("kprf-report out | grep ' touch' | grep -E '1,?0[012][0-9]|1.0[012] ?[kK]'");
    must_run("kprf-report tree --min-share 0 --depth 2 out | grep '─known' | grep -E "
             "'1,?0[0-3][0-9]|1.0[0-3] ?[kK]'");
    return report;
}

Test(runtime_counters, charge_faults_and_switches_and_none_of_the_profilers)
{
    check_known("kprf-cc gcc", "");
    check_known("kprf-cc clang", "KPRF_MODE=count");
}

/* The build folder may be out of that user's reach, which the archive does not mind. */
Test(runtime_counters, work_for_an_unprivileged_user)
{
    check_known("kprf-cc gcc",
                geteuid() ? "" : "setpriv --reuid=65534 --regid=65534 --clear-groups");
}

Test(runtime_counters, fall_back_to_getrusage_and_name_the_remedy)
{
    must_run("gcc " EXTRAS "without_perf.c -o without_perf");
    yajl_val report = check_known("kprf-cc gcc", "./without_perf");

    cr_expect(json_is_null(find_function(report, "touch"), "counters.cycles"));
    cr_expect(json_is_null(find_function(report, "touch"), "counters.cpu-migrations"));
    must_run("kprf-report out | grep 'cycles is n/a: .*perf_event_paranoid'");
    must_run("grep 'cpu-migrations: .*perf_event_paranoid' refusals");
    expect_number(count_lines(read_file("refusals")), 8);
}

Test(runtime_counters, follow_threads_and_children)
{
    build_scenes("kprf-cc gcc", "counted.c");
    expect_between(events(play(COUNTED "./prog thread_and_child"), "touch", "page-faults"), 3000,
                   3060);
}

Test(runtime_counters, give_a_count_only_functions_events_to_its_caller)
{
    build_scenes("kprf-cc gcc", "counted.c");
    for (int may_patch = 0; may_patch < 2; may_patch++) {
        yajl_val report =
            play(text_of("KPRF_MODE=light KPRF_LIGHT_AFTER=200 %s " COUNTED "./prog touch_often",
                         may_patch ? "" : "KPRF_PATCH=never"));
        expect_between(events(report, "touch_often", "page-faults"), 4980, 5100);
        cr_expect_str_eq(read_file("printed"), may_patch ? "changed\n" : "same\n");
    }
}

Test(runtime_counters, leave_the_program_its_descriptors)
{
    build_scenes("kprf-cc gcc", "counted.c");
    expect_between(events(play(COUNTED "./prog closes_descriptors"), "touch", "page-faults"), 2000,
                   2040);
    cr_expect(events(play("ulimit -n 100; " COUNTED "./prog crowd"), "gather",
                     "context-switches") >= 100);
}

Test(runtime_counters, count_instructions_and_cycles)
{
    build_scenes("kprf-cc gcc", "counted.c");
    if (run("./prog has_pmu").status != 0) {
        /* Criterion hides a skip, and fails the run for a warning. */
        fputs("Skipped the hardware events: this machine has no PMU.\n", stderr);
        cr_skip_test("no PMU");
    }
    yajl_val report = play("KPRF_COUNTERS=cycles,instructions ./prog compute");

    expect_between(events(report, "compute", "instructions"), 3e7, 1e8);
    cr_expect(events(report, "compute", "cycles") > 5000000);
    must_run("kprf-report out | grep -i ipc");
}
