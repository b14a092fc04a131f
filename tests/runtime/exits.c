/* Calls that end without their own return: by a tail call, an exception, or on another thread. */
#include <stdlib.h>

#include "scenes.h"

static const char *const modes[] = {"exact", "count", "light", "light KPRF_LIGHT_AFTER=1"};

static void check_tail_calls(const char *compiler)
{
    must_run("%s -O2 -DPART -c " EXTRAS "tails.cpp -o part.o", compiler);
    build_scenes(text_of("kprf-cc %s part.o", compiler), "tails.cpp");
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        yajl_val report = play(text_of("KPRF_MODE=%s KPRF_TIME=third ./prog", modes[i]));
        expect_number(calls_of(report, "huge"), 3);
        expect_number(calls_of(report, "tosser"), 3);
        expect_number(path_calls(report, "main;first;second;third"), 100000);
        if (strcmp(modes[i], "count") != 0) {
            expect_between(function_int(report, "nine", "total_ns"), 50 * MS, 5000 * MS);
            /* The sleep after the tail call is main's: its own time, or [blocked] below it. */
            expect_between(function_int(report, "main", "total_ns") -
                               function_int(report, "nine", "total_ns"),
                           150 * MS, 5000 * MS);
        }
    }
    must_run("KPRF_MODE=off ./prog");
}

Test(runtime_exits, tail_calls_keep_their_arguments_paths_and_times)
{
    check_tail_calls("g++");
    check_tail_calls("clang++");
}

Test(runtime_exits, time_after_a_catch_is_the_catchers)
{
    static const char *const builds[] = {
        "kprf-cc g++ catcher.cpp main.c", "kprf-cc clang++ catcher.cpp -x c++ main.c",
        "clang++ -finstrument-functions catcher.cpp -x c++ main.c $SHARED",
        /* Only the plugin can see its C++ library. */
        "kprf-cc g++ -fPIC -shared catcher.cpp -o plugin.so && kprf-cc gcc -rdynamic host.c"};

    write_file("catcher.cpp", "#include <unistd.h>\n"
                              "extern \"C\" __attribute__((noinline)) void thrower() { throw 1; }\n"
                              "extern \"C\" void catcher() {\n"
                              "    try { thrower(); } catch (int) {}\n"
                              "    usleep(200000);\n"
                              "}\n");
    write_file("main.c", "extern \"C\" void catcher();\nint main() { catcher(); }\n");
    write_file("host.c",
               "#include <dlfcn.h>\n"
               "int main(void) {\n"
               "    ((void (*)(void))dlsym(dlopen(\"./plugin.so\", RTLD_NOW), \"catcher\"))();\n"
               "}\n");
    for (size_t i = 0; i < sizeof builds / sizeof *builds; i++) {
        must_run("%s -o prog", builds[i]);
        cr_expect(function_int(play("./prog"), "catcher", "self_ns") >= 199 * MS, "%s", builds[i]);
    }
}

static void check_fiber_paths(yajl_val report, int64_t calls)
{
    expect_number(edge_calls(report, "body", "inner"), calls);
    expect_number(edge_calls(report, "inner", "leaf"), calls);
    expect_number(calls_of(report, "leaf"), calls);
}

Test(runtime_exits, boosts_fibers_keep_their_paths_between_threads)
{
    must_run("kprf-cc g++ -O1 " EXTRAS "boost_fibers.cpp -lboost_fiber -lboost_context -o prog");
    check_fiber_paths(play("./prog"), 400);
    cr_expect(strtol(read_file("printed"), NULL, 10) > 0, "no fiber changed its thread");
    check_fiber_paths(play("KPRF_MODE=light KPRF_LIGHT_AFTER=3 KPRF_TIME=leaf ./prog"), 400);
}
