/* `kprf serve`, with Prometheus's and Go's own tools, on loopback. */
#include <stdlib.h>

#include "server.h"

/* `serve OPTION...` sets $url and $served. `value SERIES` scrapes one, and `code` gives a status.
 */
#define SERVING                                                                                  \
    "export no_proxy='*' NO_PROXY='*'; serve() { kprf serve --listen 127.0.0.1:0 \"$@\" $pid "   \
    "2>said {input}>&- & served=$!; trap 'kill $served $others 2>/dev/null || true' EXIT; "      \
    "until url=$(grep -so 'http://.*' said); do kill -0 $served; sleep 0.01; done; }; "          \
    "value() { curl -sf $url/metrics | awk -v series=\"$1\" '$1 == series { print $2 }'; }; "    \
    "code() { path=$1; shift; curl -s -o body -w '%{http_code} ' \"$@\" \"$url$path\" || true; " \
    "}; "                                                                                        \
    "requests() { value 'kprf_function_calls_total{function=\"request\"}'; }; "

Test(front_serve, counters_survive_workers_a_reset_and_the_end)
{
    const char *seen = with_server(
        "kprf run -q --time request",
        SERVING "ask 'q 1'; serve --name step; requests; ask 'q 50000'; ask 'w 20'; ask 'k 300'; "
                "requests; kprf reset $pid 2>notes; ask 'q 4'; requests; ask 'l 3'; "
                "curl -sf $url/metrics >running; ask 'q 5'; exec {input}>&-; wait $server; "
                "curl -sf $url/metrics >ended; requests; code /debug/pprof/heap; cat body; "
                "kill $served; wait $served; exit");

    cr_expect_str_eq(seen, "1\n50321\n50325\n50330\n410 the process has ended\n", "%s", seen);
    must_run("promtool check metrics <running && promtool check metrics <ended");
    const char *running = read_file("running"), *ended = read_file("ended");
    expect_contains(running, "\nkprf_processes 1\n");
    expect_contains(running, "kprf_function_calls_total{function=\"step\"} 150975\n");
    expect_contains(running, "duration_seconds_count{function=\"request\"} 50325\n");
    expect_contains(running, "kprf_stat_served_total 50325\n");
    expect_lacks(running, "./prog");
    expect_contains(ended, "The process has ended");
    expect_contains(ended, "\nkprf_processes 0\n");
}

Test(front_serve, a_lock_has_the_time_that_the_profile_gives_it)
{
    const char *seconds = with_server(
        "KPRF_MODE=light KPRF_WAITS=1",
        SERVING "serve; until test -n \"$(value 'kprf_lock_waits_total{lock=\"table_lock\"}')\"; "
                "do ask 'l 2'; done; ask 'l 2'; "
                "value 'kprf_lock_wait_seconds_total{lock=\"table_lock\"}'");
    double waited = strtod(must_run("kprf report waits -f csv -c object,total_ns live.kPrf2 | "
                                    "sed -n 's/^table_lock,//p'"),
                           NULL);

    expect_between(strtod(seconds, NULL) * 1e9, 0.99 * waited, 1.01 * waited);
}

Test(front_serve, the_series_are_bounded_and_names_stay_text)
{
    write_file("many.c", "#include <kprf.h>\n#include <stdio.h>\n#include <unistd.h>\n"
                         "int main(void) { char name[32]; for (int i = 0; i < 300; i++) {\n"
                         "sprintf(name, \"r\\\"\\\\\\n\\xff}%d\", i); kprf_region_begin(name); "
                         "kprf_region_end(); }\n"
                         "printf(\"%d\\n\", getpid()); fflush(stdout); getchar(); }\n");
    must_run("kprf cc gcc many.c -o prog");
    with_server("", SERVING "serve --name 'r*'; curl -sf $url/metrics >metrics");
    must_run("promtool check metrics <metrics");
    cr_expect_str_eq(must_run("grep -c ^kprf_function_calls_total metrics"), "101\n");
    expect_contains(read_file("metrics"), "calls_total{function=\"(others)\"} 200\n");
}

Test(front_serve, go_tool_pprof_reads_cpu_and_heap)
{
    with_server("kprf run -q --alloc --alloc-interval 1", SERVING
                "export PPROF_TMPDIR=$PWD; serve; ask 'm 5000000'; "
                "go tool pprof -top -unit=B $url/debug/pprof/heap >heap 2>&1; echo b >&$input; "
                "go tool pprof -raw \"$url/debug/pprof/profile?seconds=1\" >cpu 2>&1");
    const char *cpu = read_file("cpu");
    expect_contains(cpu, "PeriodType: cpu nanoseconds");
    expect_contains(cpu, "samples/count cpu/nanoseconds");
    expect_contains(cpu, " request ");
    expect_lacks(cpu, "Comment");
    expect_between(strtod(must_run("sed -n 's/^Duration: //p' cpu"), NULL), 0.99, 30);
    expect_contains(read_file("heap"), "Type: inuse_space");
    expect_contains(must_run("grep keep_block heap"), "5000000B");
}

Test(front_serve, bad_requests_get_a_4xx_and_it_lives_on)
{
    const char *codes = with_server(
        "KPRF_MODE=light",
        SERVING "serve; for seconds in 0 -1 301 1e99 nan x ''; do "
                "code \"/debug/pprof/profile?seconds=$seconds\"; done; code /nothing; "
                "code /debug/pprof/cmdline; code /debug/pprof/heap; code /metrics -X POST; "
                "code /metrics -X GET -d text; code /metrics -H \"Long: $(printf %020000d 0)\"; "
                "code /$(printf %020000d 0); place=/dev/tcp/127.0.0.1/${url##*:}; "
                "exec {raw}<>$place; printf 'GET /metrics FTP\\r\\n\\r\\n' >&$raw; "
                "read -r _ status _ <&$raw; echo -n \"$status \"; "
                "(for i in $(seq 300); do exec {idle}<>$place; done; "
                /* An earlier client may only now have left its place. */
                "while got=$(code /metrics); test \"$got\" = '200 '; do exec {idle}<>$place; done; "
                "echo -n \"$got\"); "
                "until test \"$(code /metrics)\" = '200 '; do sleep 0.01; done");

    cr_expect_str_eq(codes, "400 400 400 400 400 400 400 404 404 404 405 413 431 414 400 429 ",
                     "%s", codes);
}

Test(front_serve, clients_that_hang_up_leave_no_window_open)
{
    const char *seen = with_server(
        "KPRF_MODE=light KPRF_WAITS=1 KPRF_START=paused", SERVING
        "serve; guards() { cat /proc/$served/task/*/children 2>/dev/null | wc -w; }; "
        "for i in 1 2 3 4; do curl -s \"$url/debug/pprof/profile?seconds=300\" {input}>&- & "
        "others+=\" $!\"; done; until test $(guards) = 4; do sleep 0.01; done; "
        "until ask 'q 0'; test $(value kprf_processes_paused) = 0; do :; done; "
        "code '/debug/pprof/profile?seconds=1'; ask 'q 6'; kill $others; others=; "
        "until test $(guards) = 0; do sleep 0.01; done; ask 'q 1000'; calls live.kPrf2");

    cr_expect_str_eq(seen, "429 6\n", "%s", seen);
}

Test(front_serve, it_has_no_default_address)
{
    const char *said = with_server(
        "",
        SERVING "serve --name typo; cat said; for options in '' '--listen :9464' '--listen 9464' "
                "'--listen 127.0.0.1:70000' \"--listen ${url#*//}\"; do "
                "kprf serve $options $pid 2>&1 || echo $?; done");

    expect_contains(said, "'typo' matches no function");
    expect_contains(said, "127.0.0.1:9464 1234\n2\n");
    expect_contains(said, "not ':9464'\n2\n");
    expect_contains(said, "not '9464'\n2\n");
    expect_contains(said, "not '127.0.0.1:70000'\n2\n");
    expect_contains(said, "Address already in use\n1\n");
}

/* Twenty requests a second, of which none takes less than 10 ms. */
Test(front_serve, prometheus_finds_the_rate_and_the_median_of_the_load)
{
    const char *answers = with_server(
        "KPRF_MODE=light KPRF_TIME=request", SERVING
        "serve; echo 'p 20' >&$input; echo \"scrape_configs: [{job_name: kprf, scrape_interval: "
        "500ms, "
        "static_configs: [{targets: ['${url#*//}']}]}]\" >config; "
        "port=$(python3 -c 'import socket; s = socket.socket(); s.bind((\"127.0.0.1\", 0)); "
        "print(s.getsockname()[1])'); "
        "prometheus --config.file config --storage.tsdb.path data --web.listen-address "
        "127.0.0.1:$port 2>log {input}>&- & others=$!; "
        "query() { promtool query instant http://127.0.0.1:$port \"$1\" 2>/dev/null | "
        "sed -n 's/.* => \\([^ ]*\\) .*/\\1/p'; }; "
        "until test -n \"$(query 'count_over_time(kprf_processes[1m]) > 12')\"; do kill -0 "
        "$others; "
        "sleep 0.5; done; query 'rate(kprf_function_calls_total{function=\"request\"}[5s])'; "
        "query 'histogram_quantile(0.5, "
        "kprf_function_duration_seconds_bucket{function=\"request\"})'; "
        "kill $others; wait $others");
    char *rest;
    double median_ns = (double)function_int(report_of("live.kPrf2"), "request", "p50_ns");

    expect_between(strtod(answers, &rest), 16, 24);
    expect_between(strtod(rest, NULL) * 1e9, median_ns / 1.7, median_ns * 1.7);
}
