/* Where a thread's time goes in `light`. The programs work by their CPU clocks, so what they do off
 * the CPU must move no function's time. */
#include "safety.h"
#include "scenes.h"

#define RUN "KPRF_MODE=light KPRF_WAITS=1 LD_PRELOAD=$PREFIX/lib/libkprf.so ./prog "
#define BUILDS "gcc -DKPRF_DISABLE", "kprf-cc gcc"

static double self_ms(yajl_val report, const char *name)
{
    return find_function(report, name) ? (double)function_int(report, name, "self_ns") / MS : 0;
}

#define expect_work(report, name, ms) \
    expect_between(function_int(report, name, "total_cpu_ns"), (ms)*0.7 * MS, (ms)*1.3 * MS)

static void expect_rows_to_add_up(yajl_val report)
{
    double lives = (double)(json_sum(report, "threads", "running_ns") +
                            json_sum(report, "threads", "blocked_ns") +
                            json_sum(report, "threads", "preempted_ns"));

    expect_between(json_sum(report, "functions", "self_ns") + json_int(report, "overhead_ns"),
                   lives * 0.98, lives * 1.02);
}

/* Nearly all of the 300 ms are in leaf. */
static void expect_brief_threads(const char *scene)
{
    FOR_EACH(compiler, BUILDS)
    {
        build_scenes(*compiler, "lives.c");
        yajl_val report = play(text_of(RUN "%s", scene));
        expect_between(self_ms(report, "leaf"), 220, 420);
        expect_between(self_ms(report, "request") + self_ms(report, "[not sampled]"), 0, 80);
        expect_work(report, "request", 330);
        expect_rows_to_add_up(report);
    }
}

Test(runtime_lives, give_brief_threads_work_to_the_function_that_did_it)
{
    expect_brief_threads("brief_threads");
}

Test(runtime_lives, find_threads_that_run_between_the_ticks_of_a_busy_cpu)
{
    skip_without("perf events", "test $(cat /proc/sys/kernel/perf_event_paranoid) -le 2 && "
                                "grep -q '^Seccomp:.0' /proc/self/status");
    expect_brief_threads("brief_threads_on_a_busy_cpu");
}

Test(runtime_lives, keep_time_off_the_cpu_out_of_functions_even_after_a_kill)
{
    FOR_EACH(compiler, BUILDS)
    {
        build_scenes(*compiler, "lives.c");
        for (int is_killed = 0; is_killed < 2; is_killed++) {
            yajl_val report = play_to(is_killed ? 137 : 0,
                                      text_of(RUN "works_and_dozes %s", is_killed ? "kill" : ""));
            expect_between(self_ms(report, "compute"), 70, 125);
            expect_between(self_ms(report, "doze"), 0, 10);
            expect_between(self_ms(report, "[blocked]"), 240, 2000);
            cr_expect(self_ms(report, "[pre-empted]") > 20);
            expect_rows_to_add_up(report);
        }
    }
    expect_between(path_int(report_of("out"), "main;works_and_dozes;doze;[blocked]", "self_ns"),
                   240 * MS, 2000 * MS);
}

Test(runtime_lives, see_into_handlers_fibers_and_code_that_block_every_signal)
{
    build_scenes("gcc -DKPRF_DISABLE", "lives.c");
    yajl_val report = play(RUN "full_masks");

    FOR_EACH(name, "in_handler", "in_wait", "in_fiber", "after_jump")
    expect_work(report, *name, 100);
}

Test(runtime_lives, meet_the_threads_that_libc_starts)
{
    build_scenes("gcc -DKPRF_DISABLE", "lives.c");
    FOR_EACH(variables, "KPRF_MODE=light KPRF_WAITS=1", "KPRF_MODE=count")
    {
        yajl_val report = play(
            text_of("%s LD_PRELOAD=$PREFIX/lib/libkprf.so ./prog started_by_libc", *variables));
        FOR_EACH(name, "in_c11_thread", "on_timer", "on_read")
        expect_work(report, *name, 100);
    }
}

Test(runtime_lives, go_on_after_a_cancellation)
{
    build_scenes("gcc -DKPRF_DISABLE", "lives.c");
    expect_work(play("KPRF_SAMPLE_HZ=250 " RUN "cancels"), "compute", 100);
}
