/* KPRF_SLOW and the `slow` view. */
#include <signal.h>
#include <stdlib.h>

#include "traces.h"

/* What the last run of requests.c printed. */
static const char *own_times;

/* A share of one of the program's own measurements. Two clocks agree only to within 1%. */
static double percent_of(double percent, const char *key)
{
    return percent / 100 * (double)json_int(parse_json(own_times), key);
}

static yajl_val slow_calls_of(const char *program, const char *variables, const char *arguments)
{
    if (program)
        build_timeline_program(program);
    struct outcome outcome =
        run("KPRF_FILE=a.kPrf2 KPRF_SLOW=15ms %s ./prog %s", variables, arguments);
    expect_number(outcome.status, strstr(arguments, "kill") ? 128 + SIGKILL : 0);
    own_times = outcome.out;
    return report_of("slow a.kPrf2");
}

/* The first item of that name in an array, or NULL. */
static yajl_val named(yajl_val object, const char *key, const char *name)
{
    for (size_t i = 0; i < json_length(object, key); i++)
        if (strcmp(json_text(json_item(object, key, i), "name"), name) == 0)
            return json_item(object, key, i);
    return NULL;
}

static const char *joined_path(yajl_val slow)
{
    const char *path = "";

    for (size_t i = 0; i < json_length(slow, "path"); i++)
        path = text_of("%s%s%s", path, i ? ";" : "", YAJL_GET_STRING(json_item(slow, "path", i)));
    return path;
}

/* On a busy machine a request may rightly come before the others, by being pre-empted. */
static yajl_val first_that_blocked(yajl_val report)
{
    yajl_val slow = json_item(report, "slow_calls", 0);

    for (size_t i = 1; !json_is_null(slow, "blocked_ns") && json_int(slow, "blocked_ns") == 0 &&
                       strcmp(json_text(slow, "name"), "handle_request") == 0;
         i++)
        slow = json_item(report, "slow_calls", i);
    return slow;
}

static yajl_val expect_the_stall_first(yajl_val report)
{
    yajl_val first = first_that_blocked(report), helper = named(first, "calls", "rare_helper");

    cr_expect_str_eq(joined_path(first), "main;serve;handle_request");
    cr_expect_str_eq(json_text(first, "name"), "handle_request");
    cr_assert(helper, "the helper is not inside:\n%s", run("kprf-report slow a.kPrf2").out);
    expect_number(json_int(helper, "depth"), 1);
    expect_between(json_int(helper, "total_ns"), percent_of(99, "within_helper_ns"),
                   percent_of(101, "around_helper_ns"));
    expect_between(json_int(helper, "start_ns") - json_int(first, "start_ns"), 0,
                   json_int(first, "total_ns") - json_int(helper, "total_ns"));
    return first;
}

Test(runtime_slow, the_request_that_stalled_is_first_also_after_a_kill_and_in_a_dump)
{
    yajl_val first = expect_the_stall_first(slow_calls_of("requests", "", "100000"));

    expect_number(json_length(first, "calls"), 5);
    cr_expect(!json_bool(first, "truncated"));
    expect_the_stall_first(slow_calls_of(NULL, "KPRF_TIMELINE=4K", "100000 dump kill"));
    expect_the_stall_first(report_of("slow dump.kPrf2"));
    expect_the_stall_first(slow_calls_of(NULL, "KPRF_CLOCK=monotonic", "10000"));
}

Test(runtime_slow, loops_and_idle_threads_do_not_crowd_it_out)
{
    for (int waits = 0; waits <= 1; waits++) {
        yajl_val report = slow_calls_of(waits ? NULL : "requests", text_of("KPRF_WAITS=%d", waits),
                                        "100000 idle");
        yajl_val first = expect_the_stall_first(report);
        cr_expect(!named(report, "slow_calls", "idle_loop") && !named(report, "slow_calls", "nap"));
        if (waits)
            expect_between(json_int(first, "waiting_ns"), percent_of(90, "within_helper_ns"),
                           percent_of(101, "within_helper_ns"));
    }
    expect_contains(must_run("kprf-report slow 1 a.kPrf2"), "    nanosleep [wait]\n");
}

Test(runtime_slow, light_finds_it_when_the_request_is_pinned)
{
    must_run("kprf-cc gcc -O2 -I$PREFIX/include $ROOT/tests/programs/timeline/requests.c -o prog");
    expect_the_stall_first(
        slow_calls_of(NULL, "KPRF_MODE=light KPRF_TIME=handle_request", "100000 kill"));
}

Test(runtime_slow, pinned_functions_come_first)
{
    yajl_val report = slow_calls_of("requests", "KPRF_TIME=rare_spinner", "10000 spin");

    cr_expect_str_eq(json_text(json_item(report, "slow_calls", 0), "name"), "rare_spinner");
    cr_expect(named(json_item(report, "slow_calls", 1), "calls", "rare_helper"));
    expect_the_stall_first(slow_calls_of(NULL, "KPRF_TIME='*'", "10000"));
}

Test(runtime_slow, tells_running_from_blocked)
{
    yajl_val report = slow_calls_of("requests", "", "10000 spin");
    yajl_val sleeper = expect_the_stall_first(report), spinner = NULL;

    for (size_t i = 0; i < json_length(report, "slow_calls"); i++)
        if (named(json_item(report, "slow_calls", i), "calls", "rare_spinner"))
            spinner = json_item(report, "slow_calls", i);
    cr_assert(spinner);
    expect_between(json_int(sleeper, "off_cpu_ns"), percent_of(95, "within_helper_ns"),
                   json_int(sleeper, "total_ns"));
    expect_between(json_int(sleeper, "running_ns"), 0, percent_of(101, "stall_cpu_ns"));
    cr_expect(json_is_null(sleeper, "preempted_ns") || json_int(sleeper, "preempted_ns") == 0);
    expect_between(json_int(spinner, "running_ns"), percent_of(50, "spinning_ns"),
                   percent_of(101, "spinning_ns"));
    expect_number(json_int(spinner, "blocked_ns"), 0);
}

Test(runtime_slow, the_bounds_stay_close_late_in_a_run)
{
    yajl_val report = slow_calls_of("scenes", "KPRF_SLOW=2ms", "reading"), sleeper = NULL;

    for (size_t i = 0; i < json_length(report, "slow_calls"); i++)
        if (named(json_item(report, "slow_calls", i), "calls", "doze"))
            sleeper = json_item(report, "slow_calls", i);
    cr_assert(sleeper);
    expect_between(json_int(sleeper, "off_cpu_ns"),
                   0.95 * (double)json_int(named(sleeper, "calls", "doze"), "total_ns"),
                   json_int(sleeper, "total_ns"));
}

Test(runtime_slow, says_when_the_start_was_overwritten_and_folds_short_calls)
{
    yajl_val first = expect_the_stall_first(
        slow_calls_of("requests", "KPRF_TIMELINE=24000 KPRF_TIME=handle_request", "10000 flood"));
    const char *text = must_run("kprf-report slow 1 a.kPrf2");

    cr_expect(json_bool(first, "truncated"));
    expect_contains(text, "start was overwritten");
    expect_contains(text, "  rare_helper\n");
    expect_contains(text, "  parse x");
    expect_between(count_lines(text), 8, 20);
    expect_number(count_lines(must_run("kprf-report slow 1 --format csv a.kPrf2")),
                  json_length(first, "calls") + 1);
}

Test(runtime_slow, the_slowest_stay_when_there_are_more_than_places)
{
    yajl_val report = slow_calls_of("scenes", "KPRF_SLOW=20us KPRF_TIMELINE=4K", "overflowing");
    int64_t before = INT64_MAX, longest = 0;

    expect_number(json_length(report, "slow_calls"), 100);
    for (size_t i = 0; i < 100; i++) {
        yajl_val slow = json_item(report, "slow_calls", i);
        expect_between(json_int(slow, "total_ns"), 20000, before);
        before = json_int(slow, "total_ns");
        if (!longest && strcmp(json_text(slow, "name"), "steady_request") == 0)
            longest = before;
    }
    int64_t most = function_int(report_of("--raw a.kPrf2"), "steady_request", "max_ns");
    expect_between(longest, 0.999 * (double)most, 1.001 * (double)most);
    expect_between(strtol(must_run("wc -c <a.kPrf2"), NULL, 10), 1, 1 << 20);
}

Test(runtime_slow, a_coroutine_has_all_its_pieces_and_nothing_from_between_them)
{
    yajl_val report =
        slow_calls_of("scenes", "KPRF_TIMELINE=4K KPRF_TIME=task_request", "switching");
    yajl_val first = json_item(report, "slow_calls", 0);

    cr_expect_str_eq(json_text(first, "name"), "task_request");
    expect_number(json_length(first, "calls"), 3);
    cr_expect(!named(first, "calls", "during") && !json_bool(first, "truncated"));
    expect_between(json_int(first, "total_ns"), json_sum(first, "calls", "total_ns"),
                   function_int(report_of("--raw a.kPrf2"), "task_request", "total_ns") + 10);
}

Test(runtime_slow, a_live_call_that_hangs_shows_as_open)
{
    build_timeline_program("scenes");
    must_run(
        "mkfifo in out; KPRF_FILE=a.kPrf2 KPRF_SLOW=15ms ./prog hanging <in >out & exec 3>in; "
        "read -r <out; until kprf-report slow a.kPrf2 | grep 'stuck_request .open.'; do "
        "sleep 0.01; done; kprf-report slow --format json a.kPrf2 >slow.json; echo >&3; wait $!");
    yajl_val first = json_item(parse_json(read_file("slow.json")), "slow_calls", 0);

    cr_expect_str_eq(joined_path(first), "main;hanging;stuck_request");
    cr_expect(json_bool(first, "open"));
    expect_number(json_length(first, "calls"), 1);
}

Test(runtime_slow, merging_keeps_timelines_and_slow_calls)
{
    slow_calls_of("requests", "KPRF_TIMELINE=4K", "10000");
    must_run("KPRF_FILE=b.kPrf2 KPRF_SLOW=15ms KPRF_TIMELINE=4K ./prog 1000 && "
             "kprf-report merge a.kPrf2 b.kPrf2 -o all.kprf");
    expect_the_stall_first(report_of("slow all.kprf"));
    cr_expect_str_eq(must_run("kprf-report --format trace all.kprf"),
                     must_run("kprf-report --format trace a.kPrf2 b.kPrf2"));
    expect_number(trace_of("slow 1 all.kprf").count, 6);
    expect_number(run("kprf-report slow 101 all.kprf").status, 2);
}

Test(runtime_slow, durations_are_read_as_people_write_them)
{
    static const char *const good[][2] = {
        {"5000ms", "5.00 s"}, {" 1.5 S ", "1.50 s"}, {".75s", "750 ms"}, {"900000µs", "900 ms"}};
    static const char *const bad[] = {"5", "ms", "-1ms", "5 parsecs", "99999999999999999999s"};

    build_timeline_program("scenes");
    for (size_t i = 0; i < sizeof good / sizeof *good; i++)
        expect_contains(
            must_run("KPRF_FILE=a.kPrf2 KPRF_SLOW='%s' ./prog; kprf-report slow a.kPrf2",
                     good[i][0]),
            text_of("took %s or more", good[i][1]));
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        expect_contains(run("KPRF_SLOW='%s' ./prog", bad[i]).err, "is not a duration");
    cr_expect_str_empty(run("KPRF_SLOW=0 ./prog").err);
}
