/* --pid, `stats` and `top`, on a running process. */
#include <stdlib.h>
#include <unistd.h>

#include "report.h"

#define TMUX "tmux -S tmux.socket -f /dev/null -u "
#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups "

/* It ends when `ready` goes, with the scratch folder at the latest. */
static int start_service(const char *prefix)
{
    build_program("service.c", "");
    return (int)strtol(
        must_run("KPRF_FILE=$'live\\n profile' %s ./prog >/dev/null 2>&1 & "
                 "until test -e ready; do kill -0 $! && sleep 0.02 || exit; done; cat ready",
                 prefix),
        NULL, 10);
}

static void await_end(int pid)
{
    must_run("while grep -qs '^State:.[^Z]' /proc/%d/task/*/status; do sleep 0.02; done", pid);
}

static yajl_val statistic(yajl_val report, const char *name)
{
    for (size_t i = 0; i < json_length(report, "statistics"); i++)
        if (strcmp(json_text(json_item(report, "statistics", i), "name"), name) == 0)
            return json_item(report, "statistics", i);
    return NULL;
}

static int64_t value_of(yajl_val report, const char *name)
{
    cr_assert(statistic(report, name), "no statistic %s", name);
    return json_int(statistic(report, name), "value");
}

static void expect_refusal(const char *command, const char *cause)
{
    struct outcome outcome = run("%s", command);

    expect_number(outcome.status, 1);
    expect_contains(outcome.err, cause);
    expect_number(count_lines(outcome.err), 1);
}

Test(reader_live, every_view_reads_a_running_process)
{
    static const char *const views[] = {"flat",      "tree",    "callers parse", "threads",
                                        "processes", "modules", "info",          "suggest",
                                        "stats",     "lines",   "alloc"};
    int pid = start_service("KPRF_SAMPLE_HZ=1000 LD_PRELOAD=$PREFIX/lib/libkprf-alloc.so");

    for (size_t i = 0; i < sizeof views / sizeof *views; i++)
        must_run("kprf-report %s --pid %d", views[i], pid);
    yajl_val report = report_of("--pid %d", pid);
    cr_expect(!json_bool(report, "complete"));
    expect_number(calls_of(report, "wait_for_work"), 3);
    must_run("kprf-report merge -o now --pid %d && rm ready", pid);
    expect_contains(must_run("kprf-report now"), "snapshot");
}

Test(reader_live, statistics_come_from_the_file_and_from_proc)
{
    int pid = start_service("");
    int64_t served = 1;

    for (int i = 0; i < 20; i++) {
        yajl_val report = report_of("stats --pid %d", pid);
        int64_t halves = value_of(report, "both halves");
        cr_expect(halves == 0x100000001 || halves == 0x200000002);
        cr_expect(value_of(report, "requests") >= served);
        served = value_of(report, "requests");
    }
    yajl_val report = report_of("stats --pid %d", pid);
    expect_number(value_of(report, "threads"), 3);
    expect_number(value_of(report, "threads_ended"), 1);
    expect_number(value_of(report, "threads_running") + value_of(report, "threads_waiting"), 2);
    expect_between(value_of(report, "resident_memory"), 4096, 1e12);
    cr_expect(value_of(report, "calls") >= 11 * served);
    cr_expect(statistic(report, "user_time") && statistic(report, "system_time"));
    cr_expect(statistic(report, "heap_live") == NULL);

    must_run("kill -KILL %d", pid);
    await_end(pid);
    report = report_of("stats live*");
    cr_expect(value_of(report, "requests") >= served);
    expect_number(value_of(report, "threads_ended"), 3);
    cr_expect(statistic(report, "resident_memory") == NULL);
}

Test(reader_live, statistics_of_finished_runs_in_each_format)
{
    build_program("service.c", "");
    must_run("export KPRF_ALLOC_INTERVAL=1; for n in 4 6; do "
             "KPRF_FILE=$n LD_PRELOAD=$PREFIX/lib/libkprf-alloc.so ./prog $n; done");
    yajl_val report = report_of("stats 4 6");
    expect_number(value_of(report, "requests"), 10);
    expect_number(json_int(statistic(report, "requests"), "min"), 4);
    expect_number(json_int(statistic(report, "requests"), "max"), 6);
    cr_expect_str_eq(json_text(statistic(report, "cache"), "kind"), "bytes");
    expect_number(value_of(report, "calls"), json_sum(report_of("4 6"), "functions", "calls"));
    expect_number(value_of(report, "heap_allocated"),
                  json_sum(report_of("4 6"), "functions", "alloc_bytes"));
    expect_between(value_of(report, "heap_live"), 2000, value_of(report, "heap_peak"));
    cr_expect(value_of(report, "user_time") + value_of(report, "system_time") > 0);

    const char *text = must_run("kprf-report stats 4");
    expect_contains(text, "3.00 MiB");
    expect_contains(text, "1.50 s");
    expect_lacks(text, "\033");

    const char *metrics =
        must_run("kprf-report stats 4 -o labelled.prom && "
                 "sed -E 's/[{]program=\"prog\",pid=\"[0-9]+\"[}]//' labelled.prom | tee out.prom");
    cr_expect_str_empty(run("grep -v -e '^#' -e '{program=' labelled.prom").out);
    cr_expect_str_empty(must_run("for n in 4 6; do kprf-report stats $n -f prometheus; done | "
                                 "grep -v '^#' | cut -d' ' -f1 | sort | uniq -d"));
    expect_contains(must_run("kprf-report stats 4 6 -f prometheus"),
                    "\nkprf_stat_requests_total{program=\"prog\"} 10\n");
    expect_contains(metrics,
                    "# TYPE kprf_stat_requests_total counter\nkprf_stat_requests_total 4\n");
    expect_contains(metrics, "\nkprf_stat_queue_depth -7\n");
    expect_contains(metrics, "\nkprf_stat_cache_bytes 3145728\n");
    expect_contains(metrics, "\nkprf_stat_busy_seconds 1.500000000\n");
    expect_contains(metrics, "\nkprf_threads_ended_total 3\n");
    cr_expect_str_empty(run("name='[a-z_][A-Za-z0-9_]*'; grep -vE \"^(# HELP $name [ -~]+|"
                            "# TYPE $name (counter|gauge)|$name -?[0-9.]+)$\" out.prom")
                            .out);
    cr_expect_str_empty(must_run("grep -v '^#' out.prom | cut -d' ' -f1 | sort | uniq -d"));
}

Test(reader_live, a_pid_that_cannot_be_read_gets_its_cause)
{
    int pid = start_service("");

    expect_refusal("kprf-report --pid $$; exit $?", "not being profiled");
    expect_refusal(text_of("kprf-report --pid $(ls /proc/%d/task | grep -vx %d)", pid, pid),
                   text_of("its process is %d", pid));
    expect_refusal("true & wait; kprf-report stats --pid $!", "no such process");
    must_run("mv live* renamed && kprf-report --pid %d && rm ready", pid);
    await_end(pid);
    expect_refusal(text_of("kprf-report --pid %d", pid), "name its profile instead");
}

Test(reader_live, another_user_and_a_deleted_profile)
{
    if (geteuid() != 0) {
        expect_refusal("kprf-report --pid 1", "process");
        cr_skip_test("only root can start a process as another user");
    }
    must_run("chmod 777 . && cp $(command -v kprf-report) .");
    expect_refusal(AS_NOBODY "./kprf-report --pid $$; exit $?", "another user");
    int pid = start_service(AS_NOBODY);
    must_run(AS_NOBODY "./kprf-report --pid %d && rm live*", pid);
    expect_refusal(text_of(AS_NOBODY "./kprf-report --pid %d", pid), "(deleted)");
    if (run("cat /proc/%d/map_files/* >/dev/null", pid).status == 0)
        expect_number(calls_of(report_of("--pid %d", pid), "wait_for_work"), 3);
    must_run("rm ready");
}

/* Waits until the screen matches a Perl expression, and returns it. */
static const char *await_screen(const char *expression)
{
    return must_run("for i in $(seq 600); do " TMUX "capture-pane -p >screen || exit; "
                    "grep -qPz '%s' screen && exec cat screen; sleep 0.05; done; cat screen; false",
                    expression);
}

/* The session ends by itself, even if the test fails. */
static void start_top(const char *arguments)
{
    must_run(TMUX "new-session -d -x 100 -y 30 bash -c 'LC_ALL=C.UTF-8 timeout --foreground 200 "
                  "kprf-report top "
                  "--interval 0.2 %s; echo \"left with $?\"; read -t 60'",
             arguments);
}

Test(reader_live, top_sorts_pauses_resizes_and_outlives_the_process)
{
    int pid = start_service("");

    start_top(text_of("--pid %d", pid));
    expect_lacks(await_screen("(?s)1 idle thread hidden.* parse\\n.*q quit"), "wait_for_work");
    must_run(TMUX "send-keys i");
    /* A capture may fall within a redraw, so this waits for both panes that change. */
    const char *screen =
        await_screen("(?s)Last \\d.*function[^\\n]*\\n[^\\n]* wait_for_work\\n.*< waiter.*q quit");
    expect_contains(screen, "wait_for_work x3 < waiter");
    expect_contains(screen, "3.00 MiB cache");
    expect_contains(screen, "odd\\x0a");
    expect_lacks(screen, "loader");
    await_screen("\\n +0 +\\d+[.]\\d% +[45]\\d[.]\\d% [^\\n]* wait_for_work\\n");

    must_run(TMUX "send-keys s s");
    await_screen("(?s)function[^\\n]*\\n +[1-9][\\d,]* [^\\n]* parse\\n.*sort .calls.");
    must_run(TMUX "send-keys p");
    screen = await_screen("(?s)PAUSED.*p resume");
    cr_expect_str_eq(must_run("sleep 0.6; " TMUX "capture-pane -p"), screen);
    must_run(TMUX "send-keys p Tab Tab Tab");
    await_screen("(?s)running.*rate.*\\d/s +requests");

    must_run(TMUX "send-keys Tab \\; resize-window -x 5 -y 2 && sleep 0.3 && " TMUX
                  "resize-window -x 60 -y 16");
    await_screen("^(?:[^\\n]*\\n){2} +calls/s[^\\n]*\\n(?:[^\\n]*\\n){12}q quit");
    must_run("rm ready live*");
    await_screen("(?s)ENDED  .*All \\d.*parse");
    must_run(TMUX "send-keys q");
    await_screen("left with 0");
    must_run(TMUX "send-keys Enter");
}

Test(reader_live, top_follows_an_exec_and_a_main_thread_that_ends)
{
    write_file("turns.c",
               "#include <pthread.h>\n#include <unistd.h>\n"
               "static void *stay(void *file) {\n"
               "    while (access(file, F_OK) == 0) usleep(10000);\n"
               "    return NULL;\n"
               "}\n"
               "int main(int argc, char **argv) {\n"
               "    pthread_t thread;\n"
               "    if (argc == 1) { stay(\"one\"); execl(*argv, *argv, \"again\", NULL); }\n"
               "    pthread_create(&thread, NULL, stay, \"two\");\n"
               "    pthread_exit(NULL);\n"
               "}\n");
    must_run("gcc -finstrument-functions turns.c $ARCHIVE -o prog && touch one two");
    const char *pid = must_run("./prog >/dev/null 2>&1 & until kprf-report --pid $! >/dev/null; "
                               "do kill -0 $! && sleep 0.02 || exit; done; printf $!");

    start_top(text_of("--pid %s", pid));
    await_screen("stay < main");
    must_run("rm one");
    await_screen("(?s)running[^\\n]*prog again.*prog +stay\\n.* 1 threads_ended");
    expect_number(calls_of(report_of("--pid %s", pid), "stay"), 1);
    must_run("rm two && " TMUX "send-keys q Enter");
}

Test(reader_live, top_shows_where_a_killed_process_was)
{
    int pid = start_service("");

    expect_contains(run("kprf-report top --pid %d", pid).err, "needs a terminal");
    start_top("live*");
    await_screen("running");
    must_run("kill -KILL %d", pid);
    await_screen("(?s)ENDED without finishing.*wait_for_work x3");
    must_run(TMUX "send-keys q Enter");
}

Test(reader_live, top_prints_batches_and_hides_idle_threads_unless_asked)
{
    int pid = start_service("");
    const char *text =
        must_run("kprf-report top --pid %d --interval 0.3 --iterations 2 | tee out", pid);

    cr_expect_str_eq(must_run("grep -c '^Last .*; 1 idle thread hidden$' out"), "2\n");
    expect_contains(text, "  parse\n");
    expect_lacks(text, "wait_for_work");
    expect_lacks(text, "\033");
    expect_between(
        strtod(must_run("awk '$4 == \"main\" && $2 ~ /%%/ { print $2; exit }' out"), NULL), 99,
        100);

    text = must_run("kprf-report top --pid %d --interval 0.1 --iterations 1 --idle", pid);
    expect_contains(text, "wait_for_work x3 < waiter");
    expect_lacks(text, "hidden");
    expect_contains(must_run("kprf-report top --batch --interval 0.1 live* | "
                             "{ read -r first && rm ready && cat; }"),
                    "ENDED");
}
