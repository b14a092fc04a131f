/* Who called whom, and the percentiles, in `light` against `exact`. */
#include <stdlib.h>

#include "scenes.h"

static const char *edges_under(const char *launch, const char *scene)
{
    run("rm -rf out; mkdir out; KPRF_FILE=out %s ./prog %s", launch, scene);
    return must_run("kprf-report callers '*' -n 0 -f csv -c relation,name,function,calls,"
                    "calls_estimated out | grep -E '^caller,[^,]*,[^,]*,[1-9]' | sort");
}

static void check_edges(const char *compiler)
{
    static const char *const ways[] = {"", "KILL=1", "KPRF_PATCH=never", "KPRF_LIGHT_AFTER=2"};

    build_scenes(compiler, "arcs.c");
    const char *truth = edges_under("KPRF_MODE=exact", "every_kind");
    expect_contains(truth, "caller,latecomer,leaf,4,false\n");
    expect_contains(truth, "caller,interrupt,on_signal,3000,false\n");
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        const char *found = edges_under(text_of("KPRF_MODE=light %s", ways[i]), "every_kind");
        cr_expect_str_eq(found, truth, "%s, %s:\n%s\nbut exact has\n%s", compiler, ways[i], found,
                         truth);
        yajl_val report = report_of("--no-inline out");
        cr_expect(json_bool(find_function(report, "leaf"), "count_only"));
        expect_number(path_calls(report, "main;every_kind;work;branch"), 6000);
    }
}

Test(runtime_arcs, are_those_of_exact_with_gcc)
{
    check_edges("kprf-cc gcc");
}

Test(runtime_arcs, are_those_of_exact_with_clang)
{
    check_edges("kprf-cc clang");
}

Test(runtime_arcs, are_those_of_exact_with_the_flag)
{
    check_edges("gcc -finstrument-functions $SHARED");
}

/* The slow path blocks signals, which shows how often it is taken. */
Test(runtime_arcs, a_hot_callback_finds_its_caller_without_the_slow_path)
{
    static const char *const compilers[] = {
        "kprf-cc gcc", "kprf-cc clang -fno-omit-frame-pointer",
        "gcc -finstrument-functions -fno-omit-frame-pointer $SHARED"};

    for (size_t i = 0; i < sizeof compilers / sizeof *compilers; i++) {
        build_scenes(compilers[i], "arcs.c");
        const char *truth = edges_under("KPRF_MODE=exact", "hot_callbacks");
        const char *found =
            edges_under("KPRF_MODE=light strace -o masks -e rt_sigprocmask", "hot_callbacks");
        expect_contains(truth, "caller,far,leaf,40000,false\n");
        expect_contains(truth, "caller,jump_to_sort_half,compare,");
        cr_expect_str_eq(found, truth, "%s:\n%s\nbut exact has\n%s", compilers[i], found, truth);
        expect_between(count_lines(read_file("masks")), 1, 30000);
    }
}

Test(runtime_arcs, percentiles_describe_the_whole_run)
{
    static const char *const compilers[] = {"kprf-cc gcc", "gcc -finstrument-functions $SHARED"};

    for (size_t i = 0; i < 2; i++) {
        build_scenes(compilers[i], "arcs.c");
        int64_t truth = function_int(play("KPRF_MODE=exact ./prog slows_down"), "churn", "p50_ns");
        yajl_val report = play("KPRF_MODE=light ./prog slows_down");

        cr_expect(json_bool(find_function(report, "churn"), "count_only"));
        expect_between(function_int(report, "churn", "p50_ns"), (double)truth / 1.5,
                       (double)truth * 1.5);
        cr_expect(json_is_null(find_function(report, "leaf"), "p99_ns"));
    }
}

#ifdef __x86_64__
Test(runtime_arcs, a_stub_takes_only_a_register_that_its_callee_overwrites)
{
    must_run("gcc -O1 -D_GNU_SOURCE -I$ROOT/runtime -I$ROOT/include " EXTRAS "spare_registers.c "
             "$ROOT/runtime/code/spare_registers.c -lZydis -o prog");
    cr_expect(strtol(must_run("./prog"), NULL, 10) > 100000);
}
#endif
