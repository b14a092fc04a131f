/* `kprf start`, `stop`, `reset` and `window`, on tests/programs/front_server.c. */
#include <stdlib.h>
#include <unistd.h>

#include "server.h"

#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups "

static const char *const modes[] = {"KPRF_MODE=exact", "KPRF_MODE=count",
                                    "KPRF_MODE=light KPRF_WAITS=1"};

Test(front_remote, start_stop_and_reset_reach_a_sleeping_process)
{
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        const char *counts =
            with_server(text_of("%s KPRF_START=paused", modes[i]),
                        "ask 'q 1'; kprf start $pid 2>notes; ask 'q 30000'; calls live.kPrf2; "
                        "kprf stop $pid; ask 'q 500'; calls live.kPrf2; "
                        "kprf reset $pid & kprf start $pid; wait $!; ask 'q 7'; calls live.kPrf2");
        cr_expect_str_eq(counts, "30000\n30000\n7\n", "%s: %s", modes[i], counts);
        expect_contains(read_file("notes"), "is asleep; the request waits");
    }
}

Test(front_remote, a_busy_process_answers_at_once_and_exact_mode_takes_no_signal)
{
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        with_server(text_of("%s KPRF_START=paused", modes[i]),
                    "echo b >&$input; kprf start $pid; until test $(calls live.kPrf2) -gt 0; do "
                    "sleep 0.02; done; "
                    "until test -z \"$(kprf stop $pid 2>&1)\"; do :; done; sleep 0.1; "
                    "before=$(calls live.kPrf2); sleep 0.1; test $(calls live.kPrf2) = $before");
    /* No timer, and no handler but the one for SIGBUS that guards the mapped file. */
    cr_expect_str_eq(
        with_server(
            "", "kprf stop $pid; ask 'q 1'; cat /proc/$pid/timers; grep SigCgt /proc/$pid/status"),
        "SigCgt:\t0000000000000040\n");
}

Test(front_remote, a_sleep_after_a_stop_is_not_recorded)
{
    with_server(
        "KPRF_WAITS=1",
        "ask 'q 1'; kprf stop $pid; kprf report -f json live.kPrf2 >asleep.json; ask 'q 1'");
    /* `kprf stop` waited a second for an answer. */
    expect_between(function_int(parse_json(read_file("asleep.json")), "await_line", "total_ns") -
                       function_int(report_of("live.kPrf2"), "await_line", "total_ns"),
                   0.9e9, 200e9);
}

Test(front_remote, a_window_has_only_its_own_calls_times_and_percentiles)
{
    with_server("KPRF_SAMPLE_HZ=1000 KPRF_COUNTERS=page-faults",
                "ask 'q 5000'; ask 't 300'; sleep 0.3; begin 100; ask 's 10'; finish; "
                "begin 100 quick.kPrf2; ask 'q 100'; ask j; finish");
    yajl_val slow = report_of("--raw w.kPrf2"), quick = report_of("quick.kPrf2");
    int64_t elapsed = json_int(report_of("w.kPrf2"), "elapsed_ns");

    expect_number(calls_of(slow, "request"), 10);
    expect_number(calls_of(slow, "step"), 30);
    expect_between(function_int(slow, "request", "p50_ns"), 18e6, elapsed);
    expect_between(function_int(slow, "request", "min_ns"), 18e6, elapsed);
    expect_between(function_int(slow, "main", "total_ns"), 0.99 * (double)elapsed,
                   1.01 * (double)elapsed);
    expect_number(calls_of(quick, "request"), 105);
    expect_between(function_int(quick, "request", "p90_ns"), 1, 5e6);
    expect_number(calls_of(report_of("live.kPrf2"), "request"), 5415);
    expect_contains(must_run("kprf report stats w.kPrf2 -f csv -c name,value"), "served,10");
    must_run("for view in flat tree 'callers step' threads processes modules info; do "
             "kprf report $view w.kPrf2 || exit; done; kprf report diff w.kPrf2 quick.kPrf2 && "
             "kprf report merge -o both w.kPrf2 quick.kPrf2 && kprf report -o w.html w.kPrf2");
}

Test(front_remote, random_windows_add_up_in_every_mode)
{
    static const char *const launches[] = {"KPRF_MODE=exact", "KPRF_MODE=count KPRF_START=paused",
                                           "KPRF_MODE=light",
                                           "KPRF_MODE=light KPRF_START=paused KPRF_WAITS=1"};

    for (size_t i = 0; i < sizeof launches / sizeof *launches; i++)
        cr_expect_str_empty(
            with_server(launches[i],
                        text_of("RANDOM=%zu; for round in 1 2 3; do ask \"q $RANDOM\"; n=$RANDOM; "
                                "begin 100; ask \"q $n\"; finish; got=$(calls w.kPrf2); "
                                "test $got = $n || echo \"$got for $n\"; done",
                                i)),
            "%s", launches[i]);
}

Test(front_remote, a_window_leaves_a_paused_process_paused_however_it_ends)
{
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        const char *counts =
            with_server(text_of("%s KPRF_START=paused", modes[i]),
                        "kprf window $pid 0.05 -o w.kPrf2 2>idle; ask 'q 1000'; "
                        "begin 100; ask 'q 20'; guard=$(cat /proc/$window/task/$window/children); "
                        "kill -KILL $window; "
                        "while grep -qs '^State:.[^Z]' /proc/${guard% }/status; do sleep 0.01; "
                        "done; ask 'q 1000'; "
                        "begin 100 long.kPrf2; long=$window; ask 'q 1'; begin 100; ask 'q 2'; "
                        "finish; ask 'q 4'; "
                        "window=$long; finish; ask 'q 1000'; calls w.kPrf2; calls long.kPrf2; "
                        "calls live.kPrf2");
        cr_expect_str_eq(counts, "2\n7\n27\n", "%s: %s", modes[i], counts);
        expect_contains(read_file("idle"), "holds nothing");
    }
}

Test(front_remote, a_window_that_nobody_ends_runs_out)
{
    with_server("KPRF_MODE=light KPRF_START=paused",
                "echo b >&$input; begin 1; kill -STOP $window; "
                "until before=$(calls live.kPrf2); sleep 0.3; test $before -gt 0 -a $(calls "
                "live.kPrf2) = $before; do :; done; "
                "kill -CONT $window; wait $window; test $(calls w.kPrf2) = $before");
}

Test(front_remote, a_reset_or_an_end_within_a_window_and_bad_requests)
{
    const char *said = with_server(
        "kprf run -q --mode exact",
        "ask 'q 100'; begin 100; ask 'q 10'; kprf reset $server; ask 'q 3'; finish; calls w.kPrf2; "
        "test $(calls --pid $server) = 3; "
        "for arguments in \"stop --no-children $$\" 'stop x' stop \"window $pid 0 -o w\" \"window "
        "$pid 1\" "
        "\"window $pid 1 -o live.kPrf2\" \"window $pid 1 -o no/w\"; do kprf $arguments 2>&1 || "
        "echo $?; done; "
        "begin 100; ask 'q 6'; kill $pid; wait $window; calls w.kPrf2; exit");

    expect_contains(said, "3\nkprf: pid ");
    expect_contains(said, "not being profiled");
    expect_contains(said, "'x' is not the number of a process\n2\n");
    expect_contains(said, "'0' is not a number of seconds");
    expect_contains(said, "the running profile itself\n1\n");
    expect_contains(said, "No such file or directory\n1\n6\n");
    expect_contains(read_file("notes"), "was reset");
    expect_contains(read_file("notes"), "ended");
}

Test(front_remote, another_user_cannot_ask)
{
    if (geteuid() != 0)
        cr_skip_test("only root can run a command as another user");
    expect_contains(with_server("", "cp $PREFIX/bin/kprf .; chmod 666 live.kPrf2; " AS_NOBODY
                                    "./kprf stop $pid 2>&1 || true; ask 'q 5'; calls live.kPrf2"),
                    "name its profile instead\n5\n");
}

Test(front_remote, a_window_has_only_its_own_waits_lives_and_slow_calls)
{
    with_server("KPRF_WAITS=1 KPRF_SLOW=15ms KPRF_TIMELINE=64K",
                "ask 's 4'; ask 't 1'; sleep 1; begin 100; ask 's 3'; finish");
    yajl_val waits = report_of("waits w.kPrf2"), threads = report_of("threads w.kPrf2");
    int64_t elapsed = json_int(report_of("w.kPrf2"), "elapsed_ns");
    int64_t most = elapsed + elapsed / 100, sleeps = 0;

    for (size_t i = 0; i < json_length(waits, "waits"); i++) {
        yajl_val wait = json_item(waits, "waits", i);
        expect_between(json_int(wait, "total_ns"), json_int(wait, "max_ns"), most);
        if (strcmp(json_text(wait, "call"), "usleep") == 0)
            sleeps += json_int(wait, "count");
    }
    expect_number(sleeps, 3);
    expect_between(json_sum(waits, "waits", "total_ns"), elapsed, 2 * most);
    expect_between(json_sum(threads, "threads", "blocked_ns"), 60e6, 2 * elapsed + 900000000);
    cr_expect_str_eq(
        must_run("kprf report -f trace w.kPrf2 | grep -o '\"name\": *\"request\"' | wc -l"), "3\n");
}
