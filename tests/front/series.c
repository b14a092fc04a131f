/* `kprf window` over trees of processes, in other formats, and with --repeat. */
#include <stdlib.h>

#include "server.h"

/* `repeat OPTION...` starts a series, with the pid $window. `await N` waits for N more of its files
 * in `all`, however many it removes. */
#define SERIES                                                                                    \
    "repeat() { kprf window $pid 30ms --repeat \"$@\" 2>>notes {input}>&- & window=$!; await 1; " \
    "}; "                                                                                         \
    "newest() { ls all 2>/dev/null | grep ^[wc] | tail -1; }; "                                   \
    "await() { for i in $(seq $1); do last=$(newest || true); "                                   \
    "until test \"$(newest)\" != \"$last\"; do kill -0 $window; sleep 0.01; done; done; }; "

Test(front_series, a_window_has_the_workers_that_came_and_went)
{
    const char *counts = with_server(
        "kprf run -q",
        "ask 'w 1000'; begin 100; ask 'q 1'; ask 'w 20'; ask 'k 300'; finish; calls w.kPrf2; "
        "begin '100 --no-children'; ask 'q 2'; ask 'w 20'; finish; calls w.kPrf2");

    cr_expect_str_eq(counts, "321\n2\n");
}

Test(front_series, the_extension_picks_the_format)
{
    with_server("KPRF_MODE=light", "for name in w.pb.gz w.json w.html w.prom; do begin 100 $name; "
                                   "ask 'q 7'; finish; done");
    expect_number(calls_of(parse_json(read_file("w.json")), "request"), 7);
    expect_contains(must_run("go tool pprof -top -sample_index=calls w.pb.gz | grep request"),
                    " 7 ");
    expect_contains(read_file("w.html"), "<html");
    expect_contains(must_run("grep ^kprf_stat_served w.prom"), "} 7\n");
}

Test(front_series, the_counts_of_a_series_add_up_to_the_run)
{
    static const char *const launches[] = {"KPRF_MODE=exact", "KPRF_MODE=light",
                                           "KPRF_MODE=light KPRF_START=paused KPRF_WAITS=1"};

    for (size_t i = 0; i < sizeof launches / sizeof *launches; i++) {
        with_server(launches[i], SERIES "rm -rf all; repeat -o all; ask 'q 5'; echo b >&$input; "
                                        "await 3; ask 'w 40'; read -r answer <&$output; await 1; "
                                        "ask 'q 9'; exec {input}>&-; wait $window; exit");
        yajl_val series = report_of("all"), whole = report_of("live*");
        expect_between(calls_of(whole, "request"), 1014, 1e15);
        expect_number(calls_of(series, "request"), calls_of(whole, "request"));
        expect_contains(must_run("kprf report all"), " windows, the first: ./prog");
        expect_number(calls_of(series, "step"), calls_of(whole, "step"));
    }
}

Test(front_series, only_its_own_oldest_files_go)
{
    with_server("KPRF_MODE=light",
                SERIES "mkdir all; echo mine >all/cpu-20000101-000000-000.pb.gz; "
                       "repeat --keep 3 -o all/cpu.pb.gz; kill -STOP $window; taken=all/$(newest); "
                       "echo mine >new; mv new $taken; kill -CONT $window; await 6; kill $window; "
                       "wait $window");
    cr_expect_str_eq(must_run("grep -l mine all/* | wc -l; ls -A all | wc -l"), "2\n5\n");
    must_run("gzip -t $(ls all/cpu-*.pb.gz | tail -3)");
}

Test(front_series, mistakes_are_named)
{
    const char *said = with_server(
        "", "for options in '--keep 3 -o d' '--repeat --keep 0 -o d' '--repeat -o -' "
            "'--repeat -o no/such' '--repeat -o prog'; do kprf window $pid 1 $options 2>&1 || "
            "echo $?; done");

    expect_contains(said, "only with --repeat\n2\n");
    expect_contains(said, "not '0'\n2\n");
    expect_contains(said, "standard output\n2\n");
    expect_contains(said, "No such file or directory\n1\n");
    expect_contains(said, "Not a directory\n1\n");
}

Test(front_series, top_watches_a_tree_and_says_that_it_is_paused)
{
    const char *screens =
        must_run("kprf cc gcc -O2 $ROOT/samples/orders.c -o orders; "
                 "kprf run -q --start paused sh -c './orders & echo $! >pids; ./orders & echo $! "
                 ">>pids; wait' & "
                 "shell=$!; top() { kprf report top --pid $shell --interval 0.2 --iterations 1; }; "
                 "until top 2>&1 | grep 'and 2 more'; do sleep 0.05; done; "
                 "kprf report top --pid $(paste -sd, pids) --interval 0.01 --iterations 1 >two; "
                 "for pid in $(cat pids); do kprf start $pid; done; "
                 "until top | grep ' take_order$'; do :; done; kill $(cat pids); wait");

    expect_contains(read_file("two"), " and 1 more ");
    expect_contains(screens, "and 2 more  running, but recording is paused");
    expect_between(strtod(strchr(screens, '\n'), NULL), 1, 6000);
}
