/* A wait names its true holder or none, and OpenMP's and futexes' waits are waits. */
#include "waits.h"

#include <stdlib.h>

#define WAITS "KPRF_WAITS=1 "

static void build_holding(const char *compiler)
{
    build_scenes(compiler, "../waits/holding.c -pthread");
}

Test(runtime_holders, are_never_a_function_that_has_let_go)
{
    build_holding("kprf-cc gcc");
    expect_held(
        expect_wait(play(WAITS "./prog recursive"), "pthread_mutex_lock", "lock", "want", 1),
        "recursive");
    expect_held(expect_wait(play(WAITS "./prog unseen"), "pthread_mutex_lock", "lock", "want", 1),
                NULL);
    expect_held(expect_wait(play(WAITS "./prog readers"), "pthread_rwlock_wrlock", "table",
                            "want_table", 1),
                "readers");
}

Test(runtime_holders, of_an_open_wait_are_those_of_the_moment)
{
    build_holding("kprf-cc gcc");
    play_to(137, WAITS "./prog handed_on");
    must_run("kprf-report merge out -o merged.kPrf2");
    for (int is_merged = 0; is_merged < 2; is_merged++)
        must_run("kprf-report threads -w 0 %s | grep 'held by thread %s .* keep$'",
                 is_merged ? "merged.kPrf2" : "out", read_file("printed"));
}

Test(runtime_holders, a_futex_wait_is_seen_however_the_runtime_is_linked)
{
    build_holding("kprf-cc gcc");
    expect_held(expect_wait(play(WAITS "./prog futex"), "futex", "word", "await_word", 1), NULL);
    expect_held(expect_wait(play(WAITS PRELOAD "./prog futex"), "futex", "word", "await_word", 1),
                NULL);
    build_holding("gcc");
    expect_held(expect_wait(play(WAITS PRELOAD "./prog futex"), "futex", "word", "await_word", 1),
                NULL);
}

Test(runtime_holders, a_child_that_a_handler_forks_is_not_in_its_parents_wait)
{
    for (int is_rebuilt = 0; is_rebuilt < 2; is_rebuilt++) {
        build_holding(is_rebuilt ? "kprf-cc gcc" : "gcc");
        play(WAITS PRELOAD "KPRF_MODE=light ./prog forking");
        yajl_val child = report_of("waits out/%s.kPrf2", read_file("printed"));
        expect_number(json_length(child, "waits"), 0);
        cr_expect(function_int(report_of("out"), "serve", "total_cpu_ns") > 0);
    }
}

static int64_t summed(yajl_val report, const char *call, const char *field)
{
    int64_t sum = 0;

    for (size_t i = 0; i < json_length(report, "waits"); i++)
        if (text_is(json_item(report, "waits", i), "call", call))
            sum += json_int(json_item(report, "waits", i), field);
    return sum;
}

Test(runtime_holders, openmps_barriers_are_waits_unless_tasks_may_run_there)
{
    static const char *const compilers[] = {"gcc", "kprf-cc gcc", "kprf-cc gcc"};

    for (size_t i = 0; i < 3; i++) {
        build_scenes(compilers[i], "../waits/team.c -fopenmp");
        yajl_val report =
            play(text_of("OMP_WAIT_POLICY=passive KPRF_MODE=%s " WAITS PRELOAD "./prog",
                         i < 2 ? "light" : "exact"));
        expect_wait(report, "GOMP_barrier", NULL, "meet", 6);
        expect_number(summed(report, "omp_region_end", "count"), 6);
        cr_expect(summed(report, "GOMP_barrier", "total_ns") +
                      summed(report, "omp_region_end", "total_ns") >=
                  20 * MS);
        cr_expect_str_eq(run("kprf-report -f folded out | grep 'omp_region_end.*work_if'").out, "");
    }
    build_scenes("gcc", "../waits/team.c -fopenmp -DTASKS");
    expect_number(json_length(play(WAITS PRELOAD "./prog"), "waits"), 0);
}
