/* Whole stacks from samples, and the sampler of `light` mode, in programs that were not rebuilt. */
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "scenes.h"

#define LIGHT "KPRF_MODE=light LD_PRELOAD=$PREFIX/lib/libkprf.so "

static void build_plain(const char *flags)
{
    build_scenes(text_of("gcc -DKPRF_DISABLE -fomit-frame-pointer %s", flags), "stacks.c");
}

/* The CPU time, in the last profiles, of the stacks that match an extended regular expression. */
static double stacks_ms(const char *pattern)
{
    return strtod(must_run("kprf-report -f folded -m cpu out | awk '/%s/ { sum += $NF } "
                           "END { print sum / 1e6 }'",
                           pattern),
                  NULL);
}

#define expect_stacks(pattern, ms) expect_between(stacks_ms(pattern), (ms)*0.6, (ms)*1.5)

static bool perf_is_allowed(void)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes, .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1};

    return prctl(PR_GET_SECCOMP) == 0 &&
           syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC) >= 0;
}

Test(runtime_stacks, reach_main_through_libraries_and_handlers_with_or_without_perf)
{
    static const char *const launchers[] = {"", "./without_perf"};

    build_plain("");
    must_run("gcc " EXTRAS "without_perf.c -o without_perf");
    for (size_t i = 0; i < 2; i++) {
        play_to(137, text_of("%s env " LIGHT "./prog callers kill", launchers[i]));
        expect_stacks(";main;callers;heavy_work;burn", 150);
        expect_stacks(";main;callers;.*qsort.*;compare;burn", 100);
        expect_stacks(";main;callers;.*;on_signal;burn", 100);
        expect_number(stacks_ms("unknown"), 0);
    }
}

Test(runtime_stacks, give_a_stripped_function_its_own_row)
{
    build_plain("");
    const char *address =
        must_run("nm prog | sed -n 's/^0*\\(.*\\) t heavy_work$/\\1/p' | tr -d '\\n'");
    must_run("strip prog");
    yajl_val report = play(LIGHT "./prog callers");
    expect_between((double)function_int(report, text_of("prog+0x%s", address), "total_cpu_ns") /
                       (double)json_sum(report, "threads", "cpu_ns"),
                   0.25, 0.5);
}

Test(runtime_stacks, mark_those_that_are_too_deep_or_have_no_tables)
{
    build_plain("");
    play(LIGHT "./prog deep");
    expect_stacks(";main;deep;dive;.*;burn", 100);
    expect_stacks("^.unknown callers.;dive;.*;burn", 100);
    build_plain("-fno-asynchronous-unwind-tables");
    must_run("objcopy --remove-section .debug_frame prog");
    play(LIGHT "./prog callers");
    expect_stacks("^.unknown callers.;burn", 400);
}

Test(runtime_stacks, keep_their_paths_when_addresses_have_no_room)
{
    build_plain("");
    yajl_val report = play(LIGHT "KPRF_MAX_SAMPLES=1 ./prog callers");
    cr_expect(json_int(report, "losses.samples") > 200);
    expect_stacks(";main;callers;heavy_work;burn", 150);
}

Test(runtime_stacks, leave_out_excluded_functions)
{
    build_plain("");
    play(LIGHT "KPRF_EXCLUDE=burn,light_work ./prog callers");
    expect_stacks(";main;callers;heavy_work ", 150);
    expect_number(stacks_ms("burn|light_work"), 0);
}

Test(runtime_stacks, name_a_plugin_even_if_the_process_is_killed)
{
    build_plain("");
    play_to(137, LIGHT "./prog plugin kill");
    expect_stacks(";main;plugin;.*gamma", 100);
}

Test(runtime_stacks, give_the_kernel_s_time_to_system_calls_and_page_faults)
{
    build_plain("");
    play(LIGHT "./prog kernel_time");
    expect_stacks(";read_zeros;.*read", 200);
    expect_stacks(";heavy_work", 150);
    expect_stacks(";touch_pages", 200);
}

Test(runtime_stacks, hold_an_event_only_for_a_busy_thread_and_no_descriptor)
{
    if (!perf_is_allowed())
        cr_skip_test("perf events are not allowed here");
    build_plain("");
    play(LIGHT "KPRF_SAMPLE_HZ=2000 ./prog event_life");
    cr_expect_str_eq(read_file("printed"), "2 3 2 1\n");
    play(LIGHT "KPRF_SAMPLE_HZ=2000 KPRF_START=paused ./prog event_life");
    cr_expect_str_eq(read_file("printed"), "1 1 1 1\n");
}

Test(runtime_stacks, break_no_sleep_at_the_highest_rate)
{
    build_plain("");
    play(LIGHT "KPRF_SAMPLE_HZ=100000 ./prog naps_between_work");
    cr_expect(stacks_ms("naps_between_work") > 200);
}

Test(runtime_stacks, go_on_beside_the_program_s_own_handler)
{
    build_plain("");
    play(LIGHT "./prog own_handler");
    expect_stacks("heavy_work", 150);
}

Test(runtime_stacks, go_on_in_a_child_and_end_at_exec)
{
    build_plain("");
    play(LIGHT "./prog forks");
    expect_stacks("main;forks;light_work", 50);
    expect_stacks("main;forks;heavy_work", 150);
}
