/* `diff`: on real runs, and on seeded dumps whose noise no busy machine can change. */
#include <math.h>
#include <stdlib.h>

#include "dumps.h"
#include "handmade.h"
#include "kprf_format/waits.h"

#define RUNS 5
#define FUNCTIONS 400
#define HEAVY_FUNCTIONS 8

static void build_both(const char *flags)
{
    build_program("paced.c", flags);
    must_run("mv prog before");
    build_program("paced.c", text_of("%s -DSLOWER=1", flags));
    must_run("mv prog after");
}

static const char *status_of(yajl_val report, const char *name)
{
    cr_assert(find_function(report, name), "no function %s", name);
    return json_text(find_function(report, name), "status");
}

static const char *first_name(yajl_val report)
{
    return json_text(json_item(report, "functions", 0), "name");
}

/* The runs sleep, and do so side by side, so any load falls on all alike. */
Test(reader_diff, a_planted_slowdown_is_first_and_fails_but_the_same_program_passes)
{
    build_both("-DPACE_MS=1000");
    must_run("mkdir old same new && for i in 1 2 3 4 5; do KPRF_FILE=old/$i ./before & "
             "KPRF_FILE=same/$i ./before & KPRF_FILE=new/$i ./after & done; wait");
    expect_contains(must_run("kprf-report diff old same --fail-above 5%%"), "Passed");

    struct outcome slower = run("kprf-report diff old new --fail-above 5%%");
    expect_number(slower.status, 3);
    expect_contains(slower.out, "Failed: time grew by more than 5% in planted");
    yajl_val report = report_of("diff old new");
    cr_expect_str_eq(first_name(report), "planted");
    cr_expect_str_eq(status_of(report, "planted"), "grew");
    expect_between(function_int(report, "planted", "self_change"), 300e6, 700e6);
    expect_number(function_int(report, "planted", "self_change"),
                  function_int(report, "planted", "new_self") -
                      function_int(report, "planted", "old_self"));
    cr_expect_str_eq(first_name(report_of("diff old/1 new/1")), "planted");
    must_run(
        "kprf-report diff new old --fail-above 5%% && kprf-report diff old new --fail-above 90%%");

    struct outcome page = run("kprf-report diff old new --fail-above 5%% -o page.html");
    expect_number(page.status, 3);
    expect_contains(page.err, "in planted");
    expect_contains(read_file("page.html"), "planted");
}

Test(reader_diff, calls_and_allocations_change_exactly_across_a_rebuild)
{
    build_both("");
    must_run("mkdir old && export KPRF_ALLOC_INTERVAL=1 && KPRF_FILE=old/1 ./before && "
             "KPRF_FILE=old/2 ./before && KPRF_FILE=new ./after && rm before after");
    yajl_val report = report_of("diff old new");
    expect_number(json_length(report, "functions"), 306);
    expect_number(function_int(report, "take_block", "old_calls"), 100);
    expect_number(function_int(report, "take_block", "new_calls"), 130);
    expect_number(function_int(report, "take_block", "calls_change"), 30);
    expect_number(function_int(report, "take_block", "alloc_count_change"), 30);
    expect_number(function_int(report, "take_block", "alloc_bytes_change"), 30 * 64);
    cr_expect_str_eq(status_of(report, "only_in_old"), "removed");
    cr_expect_str_eq(status_of(report, "only_in_new"), "added");
    expect_contains(must_run("kprf-report diff new old --format csv --metric calls --limit 1 "
                             "--columns name,old_self,new_self,self_change"),
                    "take_block,130,100,-30");

    expect_number(run("kprf-report diff old new --metric calls --fail-above 29%%").status, 3);
    expect_number(run("kprf-report diff old new --metric calls --fail-above 30%%").status, 0);
    expect_number(run("kprf-report diff old new --metric alloc_bytes --fail-above 0").status, 3);
    expect_number(run("kprf-report diff old old --metric calls --fail-above 0").status, 0);
    expect_number(
        run("kprf-report diff old new --metric calls --fail-above 0 --name 'tiny*'").status, 0);
    expect_number(run("kprf-report diff old new --fail-above 5 --name misspelt").status, 2);
    expect_number(run("kprf-report diff old new --metric cpu").status, 2);
}

Test(reader_diff, static_functions_stay_apart_and_moved_ones_match)
{
    write_file("part.c", "static void helper(void) {}\n"
                         "void ENTRY(void) { for (int i = 0; i < CALLS; i++) helper(); }\n");
    write_file("main.c", "void one(void), two(void);\nint main(void) { one(); two(); }\n");
    must_run(
        "record() { cp part.c a.c; cp part.c $1; cc='gcc -g -finstrument-functions'; "
        "$cc -c -DENTRY=one -DCALLS=$2 a.c -o a.o && $cc -c -DENTRY=two -DCALLS=$3 $1 -o b.o && "
        "$cc main.c a.o b.o $ARCHIVE -o $4 && KPRF_FILE=$4.kPrf2 ./$4; }; "
        "record b.c 10 200 old && record moved.c 13 150 new");
    const char *rows = must_run("kprf-report diff old.kPrf2 new.kPrf2 --metric calls --format csv "
                                "--columns name,old_calls,new_calls");
    expect_contains(rows, "helper,200,150");
    expect_contains(rows, "helper,10,13");
    expect_contains(rows, "two,1,1");
}

Test(reader_diff, a_process_with_its_forks_and_execs_is_one_run)
{
    write_file("family.c",
               "#include <sys/wait.h>\n#include <unistd.h>\n"
               "static void work(void) {}\n"
               "int main(int argc, char **argv) {\n"
               "    work();\n"
               "    if (argc == 1 && fork() == 0) { work(); execl(*argv, *argv, \"x\", NULL); }\n"
               "    wait(NULL);\n"
               "}\n");
    must_run(
        "gcc -finstrument-functions family.c $ARCHIVE -o prog && mkdir old new && "
        "export KPRF_FILE=old/%%p && ./prog && ./prog && ./prog && KPRF_FILE=new/%%p ./prog && "
        "for file in new/*; do cp $file $file-copy; done");
    yajl_val report = report_of("diff old new");
    expect_number(json_int(report, "old.runs"), 3);
    expect_number(json_int(report, "new.runs"), 2);
    expect_number(function_int(report, "work", "old_calls"), 3);
    expect_number(function_int(report, "work", "new_calls"), 3);
    expect_contains(must_run("kprf-report merge -o all old && kprf-report diff all new"),
                    "Processes in a run: 9 old, 3 new");
}

/* Eight functions take nearly all the time, and scatter by 4%; the others scatter by 100%. In one
 * run of each side, every function takes three times as long. */
static void write_runs(const char *folder, unsigned short seed[3], double slowdown)
{
    struct dumped_function functions[FUNCTIONS];

    must_run("mkdir -p %s", folder);
    for (int number = 0; number < RUNS; number++) {
        for (unsigned i = 0; i < FUNCTIONS; i++) {
            double normal = sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed));
            double ticks =
                i < HEAVY_FUNCTIONS ? 1e8 * (i + 1) * exp(0.04 * normal) : 1e4 * exp(normal);
            ticks *= (i == 1 ? slowdown : 1) * (number == 2 ? 3 : 1);
            functions[i] = (struct dumped_function){(uint64_t)0x10 * (i + 1), 1, (uint64_t)ticks};
        }
        write_dump(text_of("%s/%d", folder, number), "/gone/app", functions, FUNCTIONS);
    }
}

Test(reader_diff, noise_neither_fails_a_program_nor_hides_a_slowdown)
{
    unsigned short seed[3] = {6, 5, 4};

    for (int trial = 0; trial < 25; trial++) {
        write_runs("old", seed, 1);
        write_runs("same", seed, 1);
        write_runs("new", seed, 1.5);
        expect_lacks(must_run("kprf-report diff old same --fail-above 5%%"), "FAILED");
        struct outcome slower = run("kprf-report diff old new --fail-above 5%% --format json");
        expect_number(slower.status, 3);
        yajl_val report = parse_json(slower.out);
        int marked = 0;
        cr_expect_str_eq(first_name(report), "app+0x20");
        for (size_t i = 0; i < FUNCTIONS; i++)
            marked += json_bool(json_item(report, "functions", i), "within_noise");
        expect_between(marked, FUNCTIONS - 10, FUNCTIONS - 1);
    }
}

Test(reader_diff, many_small_slowdowns_fail_together_and_a_rename_does_not)
{
    struct dumped_function functions[FUNCTIONS];

    for (uint64_t ticks = 1000; ticks <= 1100; ticks += 100) {
        for (uint64_t i = 0; i < FUNCTIONS; i++)
            functions[i] = (struct dumped_function){0x10 * (i + 1), 1, ticks};
        write_dump(ticks == 1000 ? "old" : "new", "/gone/app", functions, FUNCTIONS);
    }
    struct outcome outcome = run("kprf-report diff old new --fail-above 5%%");
    expect_number(outcome.status, 3);
    expect_contains(outcome.out, "in the whole program, from 400 k to 440 k (+10.0%)");
    expect_contains(outcome.out, "the noise is not known");
    write_dump("renamed", "/gone/app", &(struct dumped_function){0x9000, 1, 400000}, 1);
    must_run("kprf-report diff old renamed --fail-above 5%%");
}

Test(reader_diff, bad_input_is_named)
{
    must_run("mkdir runs empty && cp $ROOT/tests/data/format-1/merged.kPrf2 runs/good && "
             "head -c 99 runs/good >runs/cut");
    struct outcome partial = run("kprf-report diff runs runs/good");
    expect_number(partial.status, 1);
    expect_contains(partial.err, "runs/cut: truncated");
    expect_contains(partial.out, "Old: This report is partial");
    expect_contains(run("kprf-report diff empty runs").err, "empty: no profile");
    expect_number(run("kprf-report diff runs/good missing").status, 1);
    expect_number(run("kprf-report diff runs/good").status, 2);
    struct outcome bases = run("kprf-report diff runs/good $ROOT/tests/data/classic");
    expect_number(bases.status, 1);
    expect_contains(bases.err, "time basis");
    must_run("kprf-report diff runs/good $ROOT/tests/data/classic --metric calls");
}

/* 10 ms of work in `main` and 30 ms in `parse`, stretched by the time that it waited for a CPU. */
static void write_preempted(const char *path, uint64_t parse_ms, uint64_t stretch)
{
    const uint64_t ms = 1000000, work = (10 + parse_ms) * ms;
    struct handmade *file = handmade_new();

    handmade_call(file, handmade_call(file, 0, "main", 1, stretch * work), "parse", 1,
                  stretch * parse_ms * ms);
    ADD_RECORD(file, LIVES, kprf_life, file->thread,
               .sum = {stretch * work, work, (stretch - 1) * work});
    handmade_write(file, path);
}

Test(reader_diff, waiting_for_a_cpu_is_no_growth_and_hides_none)
{
    write_preempted("quiet", 30, 1);
    write_preempted("crowded", 30, 7);
    write_preempted("slower", 45, 1);
    const char *same = must_run("kprf-report diff quiet crowded --fail-above 1%% -w 0");
    expect_contains(same, "from 40.0 ms to 40.0 ms");
    expect_contains(same, "in an old run, 240 ms in a new one");
    expect_number(run("kprf-report diff crowded slower --fail-above 20%%").status, 3);
}

/* With no waits recorded, the sleep shows as `[blocked]`, which is not for want of a CPU. */
Test(reader_diff, time_spent_blocked_still_counts)
{
    must_run("kprf run -q --no-waits --file short sleep 0.01; kprf run -q --no-waits --file long "
             "sleep 0.5");
    expect_between(json_int(report_of("diff short long"), "whole.new_value"), 450e6, 60e9);
}
