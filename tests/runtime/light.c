/* KPRF_MODE=light: patching, exact counts, and paths through count-only frames. */
#include "scenes.h"

#define LIGHT "KPRF_MODE=light KPRF_TIME=pinned "
#define HOT_CALLS 200000
#define FLAG_BUILD(cc) cc " -finstrument-functions $SHARED -Wl,--no-as-needed"

static bool is_count_only(yajl_val report, const char *name)
{
    return json_bool(find_function(report, name), "count_only");
}

static void check_heat(yajl_val report, const char *scene, int64_t rounds)
{
    expect_number(calls_of(report, "tiny"), rounds * 2 * HOT_CALLS);
    expect_number(calls_of(report, "left"), rounds * HOT_CALLS);
    expect_number(edge_calls(report, "inner", "tiny"), rounds * 2 * HOT_CALLS);
    expect_number(path_calls(report, text_of("main;%s;heat;left;inner;pinned", scene)),
                  rounds * 2000);
    expect_number(path_calls(report, text_of("main;%s;heat;right;inner;pinned", scene)),
                  rounds * 1000);
    expect_number(json_int(report, "losses.calls"), 0);
}

static void check_hot_functions(void)
{
    for (int is_killed = 0; is_killed < 2; is_killed++) {
        yajl_val report =
            play_to(is_killed ? 137 : 0, is_killed ? LIGHT "./prog hot kill" : LIGHT "./prog hot");
        check_heat(report, "hot", 1);
        cr_expect(is_count_only(report, "tiny") && is_count_only(report, "inner"));
        expect_between(function_int(report, "tiny", "timed_calls"), 1, 0.1 * HOT_CALLS);
        expect_number(function_int(report, "pinned", "timed_calls"), 3000);
        cr_expect(!is_count_only(report, "heat"));
    }
    check_heat(play(LIGHT "./prog live"), "live", 1);
    check_heat(parse_json(read_file("live.json")), "live", 1);
}

static void check_long_calls(const char *scene)
{
    yajl_val report = play(text_of(LIGHT "./prog %s", scene));

    expect_number(calls_of(report, "moody"), HOT_CALLS + 600);
    cr_expect(is_count_only(report, "moody"));
    cr_expect(function_int(report, "moody", "max_ns") >= 600000, "%s", scene);
}

static void check_open_calls(void)
{
    yajl_val report = play(LIGHT "./prog open_calls");

    expect_number(calls_of(report, "descend"), 6 + (1 << 15) - 1);
    cr_expect(is_count_only(report, "descend"));
    cr_expect(function_int(report, "descend", "total_ns") >= 80 * MS);
    cr_expect(function_int(report, "open_calls", "total_ns") -
                  function_int(report, "descend", "total_ns") >=
              150 * MS);
}

static void check_switches_and_forks(void)
{
    check_heat(play(LIGHT "./prog switches"), "switches", 2);
    check_heat(play(LIGHT "KPRF_START=paused ./prog starts_late"), "starts_late", 1);
    yajl_val report = play(LIGHT "./prog forks");
    expect_number(json_length(report, "processes"), 3);
    expect_number(calls_of(report, "tiny"), 2 * HOT_CALLS + 2000);
    expect_number(path_calls(report, "main;forks;forker;pinned"), 2);
}

static void check_regions(void)
{
    yajl_val report = play(LIGHT "./prog regions");

    cr_expect(is_count_only(report, "in_region"));
    expect_number(path_calls(report, "main;regions;in_region;rare;inner;pinned"), 1);
    const char *bytes = must_run("kprf-report -f folded --metric alloc_bytes out | sort");
    cr_expect_str_eq(bytes, "main;regions;in_region 7\nmain;regions;in_region;rare 100\n");
}

static void check_race(void)
{
    yajl_val report = play(LIGHT "./prog race");
    size_t count_only = 0;

    expect_number(calls_of(report, "tiny"), 400 * 8 * 1500);
    for (int i = 0; i < 400; i++) {
        expect_number(calls_of(report, text_of("step%03d", i)), 8 * 3000);
        count_only += is_count_only(report, text_of("step%03d", i));
    }
    expect_between(count_only, 300, 400);
}

static void check_plugins(const char *compiler)
{
    write_file("plugin.c", "volatile int sink; void NAME(void) { sink++; }\n");
    must_run("for name in one two; do %s -O2 -fPIC -shared -DNAME=$name plugin.c -o $name.so; done",
             compiler);
    yajl_val report = play(LIGHT "./prog plugins");

    expect_number(calls_of(report, "one"), 30000);
    expect_number(calls_of(report, "two"), 30000);
    cr_expect(is_count_only(report, "one") && is_count_only(report, "two"));
}

static void check_build(const char *compiler)
{
    build_scenes(compiler, "light.c");
    check_hot_functions();
    check_open_calls();
    check_switches_and_forks();
    check_regions();
    check_race();
    check_plugins(compiler);
    cr_expect_str_eq(must_run("KPRF_MODE=off ./prog shed"), "changed\n");
}

Test(runtime_light, with_gcc)
{
    check_build("kprf-cc gcc");
}

Test(runtime_light, with_clang)
{
    check_build("kprf-cc clang");
}

Test(runtime_light, with_the_plain_flag)
{
    check_build(FLAG_BUILD("gcc"));
    check_build(FLAG_BUILD("clang -fno-plt"));
}

/* kprf-cc adds these flags where it cannot stand in as the assembler. */
Test(runtime_light, with_the_compilers_own_hooks)
{
    check_build(
        "gcc -fprofile -mfentry -minstrument-return=call -fno-optimize-sibling-calls $SHARED");
    check_build("clang -finstrument-functions-after-inlining $SHARED");
}

Test(runtime_light, times_a_function_again_once_its_calls_turn_long)
{
    build_scenes("kprf-cc gcc", "light.c");
    check_long_calls("turns_busy");
    check_long_calls("turns_sleepy");
}

/* No hook has a fast path with that clock. */
Test(runtime_light, silences_a_hot_exit_without_the_counter)
{
    build_scenes("kprf-cc gcc", "counted.c");
    yajl_val report = play("KPRF_MODE=light KPRF_CLOCK=monotonic ./prog touch_often");

    expect_number(calls_of(report, "touch_one"), 100000);
    cr_expect_str_eq(read_file("printed"), "changed\n");
}

/* The first call that is recorded has the hooks' cost measured, here through the slow path. */
Test(runtime_light, keeps_open_calls_while_it_measures_slow_hooks)
{
    build_scenes("kprf-cc gcc", "light.c");
    check_heat(play(LIGHT "KPRF_CLOCK=monotonic KPRF_START=paused ./prog starts_late"),
               "starts_late", 1);
}

Test(runtime_light, an_excluded_function_loses_its_hooks)
{
    build_scenes("kprf-cc gcc", "light.c");
    yajl_val report = play(LIGHT "KPRF_EXCLUDE=tiny,inner ./prog shed");

    cr_expect_str_eq(read_file("printed"), "changed\n");
    cr_expect(!find_function(report, "tiny") && !find_function(report, "inner"));
    expect_number(path_calls(report, "main;shed;heat;left;pinned"), 2000);
}

Test(runtime_light, counts_exactly_where_code_cannot_be_written)
{
    build_scenes("kprf-cc gcc", "light.c");
    yajl_val refused = play(LIGHT "./prog hardened");

    check_heat(refused, "hardened", 1);
    expect_between(function_int(refused, "tiny", "timed_calls"), 1, 0.01 * HOT_CALLS);
    expect_contains(must_run("kprf-report out"), "hot functions kept their hooks");

    must_run("rm out/*; WARM=1 " LIGHT "KPRF_FILE=out ./prog hardened");
    expect_number(calls_of(report_of("out"), "tiny"), 3 * HOT_CALLS);
    expect_number(path_calls(report_of("out"), "main;hardened;heat;left;inner;pinned"), 2000);

    must_run("rm out/*; WARM=1 " LIGHT "KPRF_START=paused KPRF_FILE=out ./prog hardened");
    expect_number(calls_of(report_of("out"), "tiny"), 2 * HOT_CALLS);

    check_heat(play(LIGHT "KPRF_PATCH=never ./prog shed"), "shed", 1);
    cr_expect_str_eq(read_file("printed"), "same\n");
    cr_expect_str_eq(must_run("KPRF_PATCH=never KPRF_MODE=off ./prog shed"), "same\n");
    cr_expect_str_empty(must_run("KPRF_MODE=off ./prog hardened 2>&1"));
    check_heat(play("./prog hardened"), "hardened", 1);
    check_heat(play("KPRF_MODE=count ./prog hardened"), "hardened", 1);
}

static const char *edges_in(const char *mode)
{
    return must_run(
        "kprf-report callers '*' -n 0 -f csv -c relation,name,function,calls,"
        "calls_estimated %s.kPrf2 | grep -E '^caller,[^,]*,[^,]*,[1-9]' | sort | tee %s",
        mode, mode);
}

static void check_duktape(const char *compiler)
{
    /* Its hashes and pivots, and so its calls, depend on addresses and on the time of day. */
    write_file("clock.c", "int gettimeofday(long *time) { time[0] = time[1] = 1; return 0; }\n");
    must_run("gcc -c clock.c && kprf-cc gcc clock.o %s -lm -o prog && for mode in exact light; do "
             "KPRF_MODE=$mode KPRF_FILE=$mode.kPrf2 setarch -R ./prog; done",
             duktape_object(compiler));
    cr_expect(count_lines(edges_in("exact")) > 500);
    edges_in("light");
    cr_expect_str_empty(run("diff exact light").out);
    /* Without debug information, a few inlined callers are in doubt, and say so. */
    must_run("strip --strip-debug prog");
    edges_in("light");
    cr_expect_str_empty(run("comm -13 exact light | grep -v ',true$'").out);
    cr_expect(count_lines(run("comm -23 exact light").out) < 30);
    cr_expect_str_eq(must_run("KPRF_MODE=light KPRF_START=paused ./prog"),
                     must_run("KPRF_MODE=off ./prog"));
}

Test(runtime_light, duktape_has_the_edges_of_exact_mode)
{
    check_duktape(DUKTAPE_WITH_FLAG);
    check_duktape("kprf-cc gcc -O1");
}
