/* What reports say of a program that hung. */
#include "hangs.h"

static int64_t tid_of(yajl_val report, const char *name)
{
    for (size_t i = 0; i < json_length(report, "threads"); i++)
        if (strcmp(json_text(json_item(report, "threads", i), "name"), name) == 0)
            return json_int(json_item(report, "threads", i), "tid");
    cr_assert_fail("no thread %s", name);
    return 0;
}

static void expect_the_deadlock_first(const char *input)
{
    yajl_val report = report_of("%s", input);
    int64_t saver = tid_of(report, "saver"), spender = tid_of(report, "spender");
    const char *text = must_run("kprf-report slow %s", input);

    for (size_t i = 0; i < 2; i++) {
        yajl_val slow = json_item(report, "slow_calls", i);
        bool is_saver = json_int(slow, "tid") == saver;
        cr_expect(json_bool(slow, "open"), "%s", text);
        expect_number(json_int(slow, "holder_tid"), is_saver ? spender : saver);
        cr_expect_str_eq(json_text(slow, "waits_for"), is_saver ? "checking" : "savings");
    }
    /* The cycle starts at whichever thread began first. */
    const char *cycle = "\nDeadlock: thread %ld (%s) waits for %s, held by thread %ld (%s), which "
                        "waits for %s, held by thread %ld (%s).\n";
    cr_expect(strstr(text, text_of(cycle, saver, "saver", "checking", spender, "spender", "savings",
                                   saver, "saver")) ||
                  strstr(text, text_of(cycle, spender, "spender", "savings", saver, "saver",
                                       "checking", spender, "spender")),
              "%s", text);
    expect_contains(text, ": teller > transfer > credit > pthread_mutex_lock\nIt waits for ");
    expect_contains(text,
                    text_of("saver: teller > transfer > credit > pthread_mutex_lock\n    waits "
                            "for checking, held by thread %ld (spender) since transfer\n",
                            spender));
}

Test(reader_hangs, a_deadlock_leads_the_slow_calls_and_lasts_until_the_kill)
{
    record_hang("light", "--slow 20ms");
    expect_the_deadlock_first("light");
    cr_expect_geq(function_int(report_of("--raw light"), "sleep", "total_ns"),
                  function_int(parse_json(read_file("live.json")), "sleep", "total_ns") * 99 / 100);
    must_run("kprf-report merge light -o merged.kprf");
    expect_the_deadlock_first("merged.kprf");
}

Test(reader_hangs, it_leads_even_below_the_threshold_and_is_told_by_its_request)
{
    record_hang("pinned", "--slow 10min --time transfer");
    expect_the_deadlock_first("pinned");
    yajl_val report = report_of("slow pinned");
    expect_number(json_length(report, "slow_calls"), 2);
    cr_expect_str_eq(json_text(json_item(report, "slow_calls", 0), "name"), "transfer");
    cr_expect_str_eq(json_text(json_item(report, "slow_calls", 0), "cause"),
                     "credit > pthread_mutex_lock");
}

Test(reader_hangs, a_lock_that_is_merely_held_is_no_deadlock_and_one_taken_twice_is)
{
    write_file("prog.c",
               "#include <pthread.h>\n#include <stdio.h>\n#include <unistd.h>\n"
               "pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;\n"
               "void *enter(void *unused) { pthread_mutex_lock(&gate); return unused; }\n"
               "int main(int count, char **words) { pthread_t other; pthread_mutex_lock(&gate);\n"
               "    if (count > 1) enter(words);\n"
               "    pthread_create(&other, 0, enter, 0); pause(); }\n");
    must_run("kprf-cc gcc -O0 -g prog.c -o prog");
    const char *command =
        "KPRF_FILE=p.kPrf2 KPRF_WAITS=1 ./prog %s & until kprf-report threads -p $! 2>&1 | "
        "grep 'waits for gate' >seen; do sleep 0.02; done; kill -KILL $!; wait; kprf-report "
        "p.kPrf2";
    const char *held = must_run(command, ""), *twice = must_run(command, "twice");

    expect_lacks(held, "Deadlock");
    expect_contains(held, "waits for gate, held by thread");
    expect_contains(twice, "waits for gate, held by itself.");
}

Test(reader_hangs, a_lost_wakeup_is_told_by_its_function_and_not_by_what_starts_the_thread)
{
    write_file("prog.c", "#include <pthread.h>\n#include <semaphore.h>\nsem_t reply;\n"
                         "void ask(void) { sem_wait(&reply); }\n"
                         "void *start(void *unused) { ask(); return unused; }\n"
                         "int main(void) { pthread_t other; sem_init(&reply, 0, 0);\n"
                         "    pthread_create(&other, 0, start, 0); pthread_join(other, 0); }\n");
    must_run("kprf-cc gcc -O0 -g prog.c -o prog");
    must_run(
        "KPRF_FILE=p.kPrf2 KPRF_WAITS=1 KPRF_SLOW=10min ./prog & until kprf-report threads -p $! "
        ">seen 2>&1 && grep -q 'ask > sem_wait' seen && grep -q 'main > pthread_join' seen; "
        "do sleep 0.02; done; kill -KILL $!; wait");
    yajl_val report = report_of("slow p.kPrf2");

    expect_number(json_length(report, "slow_calls"), 1);
    cr_expect_str_eq(json_text(json_item(report, "slow_calls", 0), "name"), "ask");
    cr_expect_str_eq(json_text(json_item(report, "slow_calls", 0), "waits_for"), "reply");
}

Test(reader_hangs, an_endless_loop_shows_in_frames_that_were_only_counted)
{
    write_file("prog.c", "volatile long sink;\n#define FRAME __attribute__((noipa))\n"
                         "FRAME void parse(long i) { while (i == 3000000) sink++; sink++; }\n"
                         "FRAME void request(long i) { parse(i); sink++; }\n"
                         "int main(void) { for (long i = 0;; i++) request(i); }\n");
    must_run("kprf-cc gcc -O2 -g prog.c -o prog");
    must_run(
        "KPRF_MODE=light KPRF_FILE=p.kPrf2 ./prog & until kprf-report threads -p $! >seen 2>&1 && "
        "grep -q 6,000,003 seen && grep -q 'request > parse$' seen; do sleep 0.02; done; "
        "kill -KILL $!; wait; kprf-report merge p.kPrf2 -o merged.kprf");
    expect_contains(must_run("kprf-report merged.kprf"),
                    "prog: main\n    last sampled in main > request > parse\n");
}
