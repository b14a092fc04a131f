/* KPRF_WAITS, the `waits` view, and where threads' lives went. */
#include "waits.h"

#include <stdio.h>
#include <stdlib.h>

#define WAITS "KPRF_WAITS=1 "

static void build_waiting(const char *compiler)
{
    build_scenes(compiler, "../waits/waiting.c -pthread");
}

static void check_locks(yajl_val report, const char *heap_lock)
{
    yajl_val busy = expect_wait(report, "pthread_mutex_lock", "busy_lock", "want_busy", 2);

    expect_held(busy, "hold_long");
    cr_expect((double)json_int(busy, "total_ns") >= 3 * span_in("bounds").least);
    expect_held(expect_wait(report, "pthread_rwlock_rdlock", "table+0x28", "read_table", 1),
                "write_table");
    expect_held(expect_wait(report, "mtx_lock", "c11_lock", "want_c11", 1), "hold_c11");
    expect_held(expect_wait(report, "pthread_mutex_lock", heap_lock, "want_heap", 1),
                "hold_heap_and_end");
    cr_expect(!find_wait(report, "pthread_mutex_lock", "free_lock", "want_busy"));
}

static void check_signals(yajl_val report)
{
    expect_held(expect_wait(report, "pthread_cond_wait", "news", "await_news", 1), NULL);
    expect_held(expect_wait(report, "sem_wait", "tickets", "await_ticket", 1), NULL);
    expect_held(expect_wait(report, "pthread_barrier_wait", "gate", "await_gate", 1), NULL);
}

static void check_files(yajl_val report)
{
    expect_wait(report, "read", "/dev/null", "read_times", 3);
    expect_wait(report, "read", "/dev/urandom", "read_times", 4);
    expect_wait(report, "read", "/dev/full", "read_times", 5);
    expect_wait(report, "_IO_file_read", "/dev/zero", NULL, 1);
}

static yajl_val check_all(const char *variables)
{
    yajl_val report = play(text_of(WAITS "%s ./prog all", variables));

    check_locks(report, read_file("printed"));
    check_signals(report);
    check_files(report);
    expect_wait(report, "read", "/dev/zero", "read_times", 2);
    return report;
}

Test(runtime_waits, are_leaves_with_their_objects_and_holders_in_every_mode)
{
    static const char *const modes[] = {"exact", "count", "light", "light KPRF_LIGHT_AFTER=1"};

    build_waiting("kprf-cc gcc");
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        yajl_val report = check_all(text_of("KPRF_MODE=%s", modes[i]));
        expect_number(path_calls(report, "main;all;files;read_times;read"), 14);
    }
}

Test(runtime_waits, are_seen_in_programs_that_were_not_rebuilt)
{
    build_waiting("gcc -D_FORTIFY_SOURCE=2");
    must_run("nm -Du prog | grep __read_chk");
    check_all(PRELOAD "KPRF_MODE=light");
    build_waiting("clang -fno-plt -fno-pie -no-pie -Wl,-z,now");
    check_all(PRELOAD);
}

Test(runtime_waits, give_the_last_flush_to_exit)
{
    write_file("a.c", "#include <stdio.h>\nint main(void) { puts(\"kept until exit\"); }\n");
    must_run("gcc -O2 a.c -o prog");
    expect_wait(play(WAITS PRELOAD "KPRF_MODE=light ./prog >/dev/null; true"), "_IO_file_write",
                "/dev/null", "exit", 1);
}

Test(runtime_waits, survive_merging_and_choosing_threads)
{
    build_waiting("kprf-cc clang");
    check_all("");
    const char *before = must_run("rm prog; kprf-report waits --format csv out");

    cr_expect_str_eq(must_run("kprf-report merge out -o one.kPrf2 >/dev/null; "
                              "kprf-report waits --format csv one.kPrf2"),
                     before);
    yajl_val own = report_of("waits --thread $(basename out/* .kPrf2) out");
    check_files(own);
    cr_expect(!find_wait(own, "mtx_lock", NULL, NULL));
    expect_number(json_length(report_of("waits --name c11_lock out"), "waits"), 1);
    expect_wait(report_of("waits --through read_times out"), "read", "/dev/full", "files", 5);
    expect_contains(must_run("kprf-report waits --by-path --limit 0 out"),
                    "files > read_times > read");
    must_run("kprf-report out | grep 'pthread_mutex_lock  *busy_lock  *want_busy  *[hw]'");
}

Test(runtime_waits, look_through_the_library_of_cxx)
{
    static const char *const builds[] = {"kprf-cc --all-functions g++", "g++"};

    for (size_t i = 0; i < 2; i++) {
        build_scenes(builds[i], "../waits/waiting.cpp -pthread");
        yajl_val report = play(text_of(WAITS "%s ./prog", i ? PRELOAD "KPRF_MODE=light" : ""));
        expect_held(expect_wait(report, "pthread_mutex_lock", "shop::till", "shop::pay()", 1),
                    "shop::count_money(rival*)");
        expect_held(expect_wait(report, "pthread_cond_wait", "shop::opened", "shop::queue()", 1),
                    NULL);
        expect_held(expect_wait(report, "futex", NULL, "shop::ask()", 1), NULL);
    }
}

Test(runtime_waits, name_sockets_and_bound_the_objects)
{
    build_waiting("kprf-cc gcc");
    yajl_val report = play(WAITS "./prog sockets");
    const char *client = text_of("socket to %s", read_file("printed"));
    const char *server = text_of("socket on %s", read_file("printed"));

    expect_wait(report, "connect", client, "sockets", 3);
    expect_wait(report, "send", client, "sockets", 3);
    expect_wait(report, "accept", server, "sockets", 3);
    expect_wait(report, "poll", server, "sockets", 3);
    expect_wait(report, "recv", server, "sockets", 3);
    report = play(WAITS "./prog many");
    expect_number(json_length(report, "waits"), 257);
    expect_wait(report, "pthread_barrier_wait", "(others)", "many", 2 * (INT64_C(1000) - 256));
    expect_contains(must_run("kprf-report out"), ", 256 more");
}

Test(runtime_waits, keep_cancellation_errors_handlers_and_versions)
{
    build_waiting("gcc");
    must_run("./prog interrupted && ./prog versions");
    for (int is_rebuilt = 0; is_rebuilt < 2; is_rebuilt++) {
        const char *start = is_rebuilt ? WAITS : WAITS PRELOAD;
        if (is_rebuilt)
            build_waiting("kprf-cc gcc");
        yajl_val report = play(text_of("%s ./prog interrupted", start));
        expect_held(expect_wait(report, "read", NULL, "read_times", 1), NULL);
        expect_held(expect_wait(report, "pthread_cond_wait", "news", "await_cancellation", 1),
                    NULL);
        expect_wait(report, "sigsuspend", NULL, "interrupted", 2);
        expect_wait(report, "write", NULL, "on_alarm", 2);
        report = play(text_of("%s ./prog versions", start));
        expect_held(expect_wait(report, "pthread_cond_wait", "old_news", "await_old_news", 1),
                    NULL);
        check_signals(report);
    }
}

Test(runtime_waits, show_who_was_stuck_at_a_kill)
{
    build_waiting("kprf-cc gcc");
    yajl_val report = play_to(137, WAITS "./prog stuck kill");
    yajl_val row = expect_wait(report, "pthread_mutex_lock", "busy_lock", "want_busy", 1);

    expect_held(row, "stuck");
    expect_number(json_int(row, "open_count"), 1);
    cr_expect(json_is_null(json_item(report, "threads", 0), "blocked_ns"));
}

static int64_t life_of(yajl_val thread)
{
    return json_int(thread, "running_ns") + json_int(thread, "blocked_ns") +
           json_int(thread, "preempted_ns");
}

Test(runtime_waits, follow_stop_reset_and_fork)
{
    build_waiting("kprf-cc gcc");
    yajl_val report = play(WAITS "./prog switched");
    const struct span_ns recorded = span_in("printed");

    expect_wait(report, "usleep", NULL, "nap", 2);
    expect_between(json_int(expect_wait(report, "read", NULL, "read_times", 0), "total_ns"),
                   recorded.least, recorded.most);
    for (size_t i = 0; i < json_length(report, "threads"); i++)
        expect_between(life_of(json_item(report, "threads", i)), recorded.least, recorded.most);
    report = play(WAITS "./prog forked");
    check_locks(report, read_file("printed"));
    check_files(report);
    expect_wait(report, "read", "/dev/zero", "read_times", 2 + 7);
}

Test(runtime_waits, say_why_there_are_none)
{
    build_waiting("kprf-cc gcc");
    expect_number(json_length(play("./prog all"), "waits"), 0);
    expect_contains(must_run("kprf-report waits out"), "KPRF_WAITS=1");
    write_file("nap.c", "#include <unistd.h>\nint main(void) { return usleep(1); }\n");
    must_run("kprf-cc gcc -static nap.c -o prog");
    expect_number(calls_of(play(WAITS "./prog"), "main"), 1);
    expect_contains(must_run("kprf-report waits out"), "static program");
}

static yajl_val thread_named(yajl_val report, const char *name)
{
    for (size_t i = 0; i < json_length(report, "threads"); i++)
        if (text_is(json_item(report, "threads", i), "name", name))
            return json_item(report, "threads", i);
    cr_assert_fail("no thread is called %s", name);
    return NULL;
}

Test(runtime_waits, lives_are_divided_at_exit_in_dumps_and_live)
{
    if (run("test -r /proc/self/schedstat").status)
        cr_skip_test("this kernel does not say how long threads were pre-empted");
    build_waiting("kprf-cc gcc");
    const yajl_val finished = play("./prog lives");
    const double computed = strtod(read_file("printed"), NULL);
    const yajl_val reports[] = {finished, report_of("dumped.kPrf2"),
                                parse_json(read_file("live.json"))};

    for (size_t i = 0; i < 3; i++) {
        yajl_val computer = thread_named(reports[i], "computer");
        yajl_val dozer = thread_named(reports[i], "dozer");
        int64_t running = json_int(computer, "running_ns");
        expect_between(running, 0.95 * computed, 1.2 * computed);
        cr_expect(json_int(computer, "preempted_ns") >= running / 3);
        cr_expect(json_int(computer, "blocked_ns") < life_of(computer) / 2);
        expect_between(json_int(dozer, "running_ns"), 1, computed / 3);
        cr_expect(json_int(dozer, "blocked_ns") >= life_of(computer));
    }
}
