/* The CPU sampler. The programs burn CPU time by their own clocks, so load moves no figure. */
#include <math.h>
#include <stdlib.h>

#include "scenes.h"

#define SAMPLED "KPRF_SAMPLE_HZ=1000 "
#define PRELOADED SAMPLED "LD_PRELOAD=$PREFIX/lib/libkprf.so "

static double cpu_ms(yajl_val report, const char *name)
{
    return (double)function_int(report, name, "cpu_ns") / MS;
}

#define expect_cpu(report, name, ms) expect_between(cpu_ms(report, name), (ms)*0.6, (ms)*1.2)

Test(runtime_sampler, shows_waiting_library_code_and_hot_lines)
{
    build_scenes("kprf-cc clang", "sampled.c");
    yajl_val report = play_to(137, SAMPLED "./prog work_and_wait kill");

    expect_cpu(report, "burn", 200);
    expect_between(cpu_ms(report, "nap"), 0, 30);
    cr_expect(function_int(report, "nap", "total_ns") >= 195 * MS);
    must_run("kprf-report -f folded -m cpu out | grep -E 'work_and_wait;fill;[^;]*memset'");
    must_run("kprf-report lines out | grep scenes.h:$(grep -n 'the hot line' " EXTRAS
             "scenes.h | cut -d: -f1)");
    expect_contains(must_run("kprf-report out"), "cpu");
    expect_number(json_int(report, "losses.samples"), 0);
}

Test(runtime_sampler, profiles_all_threads_of_a_plain_program)
{
    build_scenes("gcc -DKPRF_DISABLE", "sampled.c");
    yajl_val report = play(PRELOADED "./prog masked_threads");

    cr_expect_str_eq(json_text(report, "time_basis"), "cpu");
    expect_cpu(report, "burn", 200);
    expect_cpu(report, "burn_more", 400);
    expect_number(json_length(report, "threads"), 2);
}

Test(runtime_sampler, gives_threads_shorter_than_a_tick_their_share)
{
    build_scenes("gcc -DKPRF_DISABLE", "sampled.c");
    double seen = cpu_ms(play(PRELOADED "./prog short_threads"), "blink");
    double ticked = strtod(read_file("printed"), NULL);

    /* A busy kernel starts threads just after its ticks, which then miss many of them. */
    expect_between(seen, 0.6 * fmin(ticked, 800), 1.4 * fmax(ticked, 800));
}

Test(runtime_sampler, profiles_xz_as_it_is_installed)
{
    must_run("seq 400000 >input");
    yajl_val report = play(PRELOADED "xz -T2 --block-size=1MiB <input");

    must_run("xz -d <printed | cmp - input");
    expect_number(json_length(report, "threads"), 3);
    expect_contains(must_run("kprf-report -n 1 -c module,name out"), "liblzma");
}

Test(runtime_sampler, survives_fork_and_exec)
{
    build_scenes("kprf-cc gcc", "sampled.c");
    yajl_val report = play(SAMPLED "./prog fork_and_exec");

    cr_expect_str_eq(read_file("printed"), "done\n");
    expect_number(json_length(report, "processes"), 3);
    expect_cpu(report, "burn_more", 400);
    expect_cpu(report, "burn", 200);
}

Test(runtime_sampler, makes_no_sleep_or_read_fail)
{
    build_scenes("kprf-cc gcc -static", "sampled.c");
    cr_expect(json_sum(play("KPRF_SAMPLE_HZ=10000 ./prog sleeps_and_reads"), "functions",
                       "cpu_ns") > 50 * MS);
}

Test(runtime_sampler, leaves_the_program_its_own_signals)
{
    build_scenes("kprf-cc gcc", "sampled.c");
    expect_cpu(play("./prog earlier_handler"), "burn", 200);
    expect_cpu(play(SAMPLED "./prog own_profiling_timer"), "burn", 200);
    expect_cpu(play(SAMPLED "./prog later_handler"), "burn", 400);
    expect_cpu(play(SAMPLED "./prog waits_for_signals"), "burn", 400);
    expect_lacks(must_run("kprf-report out"), "CPU time");
}

Test(runtime_sampler, starts_stops_and_resets)
{
    build_scenes("gcc -finstrument-functions $SHARED", "sampled.c");
    yajl_val report = play("./prog start_stop_reset");

    expect_cpu(report, "burn", 400);
    expect_cpu(report, "burn_more", 400);
    expect_number(cpu_ms(report, "blink") + cpu_ms(report, "fill"), 0);
}

Test(runtime_sampler, counts_what_a_full_table_drops_and_keeps_its_time)
{
    build_scenes("kprf-cc gcc", "sampled.c");
    yajl_val report = play(SAMPLED "KPRF_MAX_SAMPLES=1 ./prog masked_threads");

    expect_between(json_int(report, "losses.samples"), 150, 650);
    expect_cpu(report, "burn_more", 400);
    expect_contains(must_run("kprf-report out"), "KPRF_MAX_SAMPLES");
    must_run("kprf-report info out | grep 'unique.*dropped.*collision'");
}
