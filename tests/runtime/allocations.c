/* libkprf-alloc.so, pools and traps. */
#include <stdlib.h>

#include "scenes.h"

#define EXACT "KPRF_ALLOC_INTERVAL=1 "
#define PRELOADED "LD_PRELOAD=$PREFIX/lib/libkprf-alloc.so "

#define expect_blocks(report, name, count, bytes, leaked)                  \
    do {                                                                   \
        expect_number(function_int(report, name, "alloc_count"), count);   \
        expect_number(function_int(report, name, "alloc_bytes"), bytes);   \
        expect_number(function_int(report, name, "leaked_bytes"), leaked); \
    } while (0)

static void expect_row(const char *options, const char *row)
{
    const char *table = must_run("kprf-report alloc -f csv %s out | tr -d '\\r'", options);

    expect_contains(table, text_of("\n%s\n", row));
}

static void check_known(const char *compiler, const char *variables)
{
    build_scenes(compiler, "allocating.c");
    yajl_val report = play_to(137, text_of(EXACT "%s ./prog known kill", variables));

    expect_number(json_length(report, "processes"), 1);
    expect_blocks(report, "whole_family", 10, 1004500, 0);
    expect_blocks(report, "resize", 3, 301010, 10);
    expect_blocks(report, "xmalloc", 1000, 64000, 7 * 64);
    expect_blocks(report, "while_stopped", 0, 0, 0);
    expect_blocks(report, "known", 1, 5, 5);
    expect_number(json_int(report, "losses.allocations"), 0);
    expect_row("-c name,peak_bytes,small_bytes,large_count", "whole_family,1004500,4500,1");
    expect_row("-c name,peak_bytes --through xmalloc", "produce,0");
    must_run("kprf-report out | grep 'whole_family' | grep -E '981|1.00'");
    must_run("kprf-report tree --min-share 0 out | grep 'whole_family' | grep -E '981|1.00'");
}

Test(runtime_allocations, are_exact_through_kprf_cc)
{
    check_known("kprf-cc --alloc gcc", "");
    check_known("kprf-cc --alloc clang", "KPRF_MODE=count");
}

Test(runtime_allocations, include_none_of_a_second_runtimes)
{
    write_file("library.c", "void from_library(void) {}\n");
    write_file("main.c", "void from_library(void); int main(void) { from_library(); }\n");
    must_run("kprf-cc gcc -fPIC -shared library.c -o library.so && "
             "kprf-cc --alloc gcc main.c ./library.so -o prog");
    yajl_val report = play(EXACT "./prog");

    expect_number(calls_of(report, "from_library"), 1);
    expect_lacks(must_run("kprf-report alloc --by-path out 2>&1"), "_dl");
}

Test(runtime_allocations, are_exact_when_linked)
{
    check_known("gcc -finstrument-functions -L$PREFIX/lib -Wl,-rpath,$PREFIX/lib "
                "-Wl,--no-as-needed -lkprf-alloc",
                "KPRF_COUNTERS=page-faults");
    check_known("clang -finstrument-functions $SHARED -lkprf-alloc", "KPRF_MODE=count");
}

Test(runtime_allocations, are_exact_when_preloaded)
{
    check_known("gcc -finstrument-functions $ARCHIVE", PRELOADED);
    check_known("clang -finstrument-functions $SHARED", PRELOADED);
}

Test(runtime_allocations, of_a_plain_program_go_to_the_calling_function)
{
    build_scenes("gcc -DKPRF_DISABLE", "allocating.c");
    yajl_val report = play(EXACT PRELOADED "./prog known");

    expect_blocks(report, "resize", 3, 301010, 10);
    expect_blocks(report, "xmalloc", 1000, 64000, 7 * 64);
}

Test(runtime_allocations, include_new_and_follow_a_catch)
{
    static const char *const compilers[] = {"kprf-cc --alloc g++ -std=c++17",
                                            "kprf-cc --alloc clang++ -std=c++17"};

    for (size_t i = 0; i < 2; i++) {
        build_scenes(compilers[i], "new.cpp");
        yajl_val report = play(EXACT "./prog");
        expect_blocks(report, "forms()", 4, 256, 20);
        expect_blocks(report, "catcher()", 20, 1000, 1000);
        expect_number(function_int(report, "thrower(int)", "alloc_count"), 20);
    }
}

Test(runtime_allocations, are_exact_across_threads_and_forks)
{
    build_scenes("kprf-cc --alloc gcc", "allocating.c");
    yajl_val report = play(EXACT "./prog threads_and_forks");

    expect_blocks(report, "contend", 200000, 200000 * 24, 4 * 24);
    expect_blocks(report, "in_child", 10, 10000, 10000);
}

Test(runtime_allocations, are_sampled_without_bias_over_ten_gigabytes)
{
    build_scenes("kprf-cc --alloc gcc", "allocating.c");
    yajl_val report = play("./prog ten_gigabytes");

    expect_between(function_int(report, "small_blocks", "alloc_bytes"), 0.95e9, 1.05e9);
    expect_between(function_int(report, "middling_blocks", "alloc_bytes"), 3.8e9, 4.2e9);
    expect_between(function_int(report, "large_blocks", "alloc_bytes"), 4.75e9, 5.25e9);
    expect_between(function_int(report, "small_blocks", "alloc_count"), 0.7e7, 1.3e7);
    expect_number(json_sum(report, "functions", "leaked_bytes"), 0);
    must_run("kprf-report alloc out | grep '~.*large_blocks'");
    expect_contains(must_run("kprf-report alloc out"), "~0 B not freed");
}

/* heaptrack's histogram has a line of size and count for each size. Its own libstdc++ adds a
 * block, so an empty program's figures are taken off. */
static double heaptrack_total(const char *term)
{
    const char *total = must_run(
        "for p in prog empty; do [ -f $p.sizes ] || { heaptrack -o $p.data ./$p && "
        "heaptrack_print -H $p.sizes $p.data.*; } >/dev/null; done; "
        "awk '{ sum += (FILENAME == \"prog.sizes\" ? 1 : -1) * %s } END { printf \"%%.0f\", sum }' "
        "prog.sizes empty.sizes",
        term);

    return strtod(total, NULL);
}

Test(runtime_allocations, match_heaptrack_on_duktape)
{
    const char *object = duktape_object(DUKTAPE_WITH_FLAG);

    must_run("gcc %s -lm -o prog && echo 'int main(void) {}' | gcc -xc - -o empty", object);
    yajl_val report = play(EXACT "KPRF_MODE=count " PRELOADED "./prog");
    double blocks = heaptrack_total("$2"), bytes = heaptrack_total("$1 * $2");

    cr_expect(blocks > 100000);
    expect_between(json_sum(report, "functions", "alloc_count"), blocks * 0.999, blocks * 1.001);
    expect_between(json_sum(report, "functions", "alloc_bytes"), bytes * 0.999, bytes * 1.001);
}

Test(runtime_allocations, cost_overhead_and_not_the_callers_time)
{
    build_scenes("kprf-cc --alloc gcc", "allocating.c");
    yajl_val report = play(EXACT "KPRF_SAMPLE_HZ=1000 ./prog churn");

    cr_expect(json_sum(report, "threads", "overhead_ns") >
              function_int(report, "churn", "total_ns") / 3);
    expect_lacks(must_run("kprf-report -n 0 -c module,name out"), "libkprf");
    expect_lacks(must_run("kprf-report -n 0 out"), "mutex");
}

Test(runtime_allocations, of_each_pool_are_a_kind_of_their_own)
{
    build_scenes("kprf-cc --alloc clang", "allocating.c");
    play(EXACT "./prog pools");
    const char *columns = "-c kind,name,alloc_count,alloc_bytes,peak_bytes,leaked_bytes";

    expect_row(columns, "nodes,pools,10,320,320,96");
    expect_row(columns, "text,pools,1,200000,200000,200000");
    expect_row(columns, "malloc,xmalloc,1,4096,4096,0");
}

Test(runtime_traps, record_sizes_until_they_are_disarmed)
{
    static const char *const compilers[] = {"kprf-cc gcc -fcf-protection", "kprf-cc gcc -static",
                                            "clang -finstrument-functions $SHARED"};
    const char *columns = "-c kind,name,alloc_count,alloc_bytes,leaked_bytes";

    for (size_t i = 0; i < 3; i++) {
        build_scenes(compilers[i], "trapped.c");
        play_to(137, "./prog two_kinds kill");
        expect_row(columns, "notify_object,make_objects,200,9600,");
        expect_row(columns, "buffers,make_buffers,10,2000000,");
    }
}

Test(runtime_traps, leave_other_signals_and_masks_working)
{
    build_scenes("kprf-cc gcc", "trapped.c");
    play("./prog refusals");
    expect_number(function_int(play("./prog masked_threads"), "make_objects", "alloc_count"), 500);
    yajl_val report = play_to(133, "ulimit -c 0; ./prog other_signals");
    expect_number(function_int(report, "make_objects", "alloc_count"), 200);
}

Test(runtime_traps, work_in_handlers_that_have_their_signal_blocked)
{
    build_scenes("kprf-cc gcc", "trapped.c");
    expect_number(function_int(play("./prog blocked_traps"), "allocate_in_handler", "alloc_bytes"),
                  5 * 48);
}
