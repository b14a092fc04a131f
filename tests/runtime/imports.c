/* KPRF_CALLS. */
#include "waits.h"

#define LINKED "../waits/importing.cpp -pthread -L. -lrary -Wl,-rpath,\\$ORIGIN"
#define EVERYTHING "KPRF_CALLS='lib_*,malloc,free,*jmp,strtoul' "

static void build_importing(const char *compiler)
{
    must_run("test -e library.so || gcc -O2 -fPIC -shared " WAITING "library.c -o library.so");
    build_scenes(compiler, LINKED);
}

static yajl_val check_signatures(const char *variables)
{
    static const char *const hundreds[] = {"lib_many", "lib_variadic", "lib_extended", "lib_large",
                                           "lib_mixed"};
    yajl_val report = play(text_of(EVERYTHING "%s ./prog signatures", variables));

    for (size_t i = 0; i < sizeof hundreds / sizeof *hundreds; i++)
        expect_number(calls_of(report, hundreds[i]), 100);
    expect_number(calls_of(report, "lib_call_back"), 5 + 3);
    expect_number(calls_of(report, "malloc"), 8);
    expect_number(calls_of(report, "_setjmp"), 4);
    expect_number(calls_of(report, "strtoul"), 1);
    /* The program computes for longer than this after the last exception. */
    expect_between(function_int(report, "lib_call_back", "total_ns"), 1, 99 * MS);
    return report;
}

Test(runtime_imports, count_any_signature_under_any_binding)
{
    static const char *const builds[] = {"g++ -Wl,-z,lazy", "g++ -Wl,-z,now,-z,relro",
                                         "g++ -fno-plt", "g++ -fno-pie -no-pie"};

    for (size_t i = 0; i < sizeof builds / sizeof *builds; i++) {
        build_importing(builds[i]);
        /* A program at a fixed address lends libraries its stub, so their calls are its own. */
        expect_number(calls_of(check_signatures(PRELOAD), "free"),
                      strstr(builds[i], "no-pie") ? 8 : 4);
    }
    check_signatures(PRELOAD "KPRF_MODE=light KPRF_WAITS=1");
}

Test(runtime_imports, join_the_tree_of_an_instrumented_program)
{
    build_importing("kprf-cc g++");
    for (int is_light = 0; is_light < 2; is_light++) {
        yajl_val report = check_signatures(is_light ? "KPRF_MODE=light KPRF_LIGHT_AFTER=3" : "");
        expect_number(calls_of(report, "free"), 4);
        expect_number(path_calls(report, "main;signatures();pass_all(int);lib_many"), 100);
        expect_number(path_calls(report, "main;signatures();lib_call_back;fail(int)"), 3);
    }
    expect_number(calls_of(play("KPRF_CALLS='*@*' KPRF_WAITS=1 ./prog signatures"), "lib_many"),
                  100);
    expect_number(calls_of(play("KPRF_CALLS='*' ./prog spawning"), "vfork"), 1);
}

Test(runtime_imports, reach_plugins_and_leave_the_loader_its_caller)
{
    must_run("gcc -O2 -fPIC -shared -DAS_PLUGIN " WAITING "library.c -o plugin.so");
    build_importing("g++");
    yajl_val report =
        play(PRELOAD "KPRF_WAITS=1 KPRF_CALLS=strtoul@plugin.so,dlopen ./prog plugins");

    expect_number(calls_of(report, "dlopen"), 2);
    /* The first time, its constructor calls the library's function of the same name. */
    expect_number(calls_of(report, "strtoul"), 1 + 2);
    expect_number(calls_of(report, "usleep"), 2 + 2);
    build_importing("g++ -finstrument-functions -Wl,-u,__cyg_profile_func_enter,--whole-archive "
                    "$PREFIX/lib/libkprf.a -Wl,--no-whole-archive");
    expect_between(calls_of(play("KPRF_CALLS=strtoul@plugin.so ./prog plugins"), "strtoul"), 2, 3);
}

Test(runtime_imports, count_a_lock_once_beside_its_waits)
{
    build_importing("g++");
    yajl_val report = play(PRELOAD "KPRF_WAITS=1 KPRF_CALLS='pthread_*' ./prog contend");

    expect_number(calls_of(report, "pthread_mutex_lock"), 2);
    expect_number(calls_of(report, "pthread_join"), 1);
    expect_held(expect_wait(report, "pthread_mutex_lock", "lock", "want()", 1), "contend()");
}

Test(runtime_imports, report_a_glob_that_matches_nothing)
{
    struct outcome outcome = run(PRELOAD "KPRF_CALLS=' no_such* , getenv,' env -i true");

    expect_number(outcome.status, 0);
    expect_number(count_lines(outcome.err), 1);
    expect_contains(outcome.err, "\"no_such*\" matches no function");
    build_importing("g++");
    expect_contains(run(PRELOAD "KPRF_CALLS=no_such ./prog spawning").err,
                    "\"no_such\" matches no");
}

Test(runtime_imports, share_one_tree_with_samples_and_own_up_to_their_cost)
{
    write_file("hot.c", "#include <string.h>\n"
                        "const char *volatile text = \"\";\n"
                        "int main(void) {\n"
                        "    for (volatile int i = 0; i < 30000000; i++) {}\n"
                        "    for (int i = 0; i < 5000000; i++) text += strlen(text);\n"
                        "}\n");
    must_run("gcc -O2 hot.c -o prog");
    yajl_val report = play(PRELOAD "KPRF_MODE=light KPRF_CALLS=strlen ./prog");
    const char *text = must_run("kprf-report out");

    cr_expect_str_eq(must_run("kprf-report -f folded out | sed -n 's/;main[; ].*//p' | sort -u"),
                     "_start;__libc_start_main;__libc_start_call_main\n");
    /* Other work on the machine may lengthen the times, but cannot make them fall short. */
    int64_t user_ns = json_int(json_at(json_item(report, "processes", 0), "usage"), "user_ns");
    cr_expect(json_int(report, "total_ns") + json_int(report, "overhead_ns") > user_ns * 3 / 4);
    cr_expect(!strstr(text, "-finstrument-functions"), "%s", text);
}
