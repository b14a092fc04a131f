/* The ways in which the runtime and instrumented code can arrive in a process. */
#include "answers.h"

#define KNOWN "$ROOT/tests/programs/known"
#define HOOKS "-O2 -g -finstrument-functions"

static void build_plugins(const char *compiler, const char *runtime)
{
    must_run("for name in one two; do %s -fPIC -shared " KNOWN "/plugins/plugin_$name.c %s "
             "-o plugin_$name.so || exit 1; done",
             compiler, runtime);
}

/* Runs dlopen_reuse.c's build. `above` is the path to its plugins' functions. */
static void check_plugins(const char *variables, const char *above)
{
    cr_expect_str_eq(must_run("rm -f *.kPrf2; %s ./prog 2>&1", variables), "sum 110\n");
    yajl_val report = report_of(".");

    expect_number(json_length(report, "processes"), 1);
    cr_expect(json_bool(report, "complete"));
    expect_number(path_calls(report, text_of("%sone_run;one_step", above)), 30);
    expect_number(path_calls(report, text_of("%stwo_run;two_step", above)), 40);
    expect_number(path_calls(report, text_of("%sone_unload", above)), 3);
    expect_number(path_calls(report, text_of("%stwo_load", above)), 2);
}

Test(runtime_loading, the_runtime_arrives_only_with_plugins)
{
    must_run("gcc -O2 " KNOWN "/dlopen_reuse.c -ldl -o prog");
    build_plugins("gcc " HOOKS, "$SHARED");
    check_plugins("", "");
    build_plugins("clang " HOOKS, "$SHARED");
    check_plugins("KPRF_MODE=count", "");
    build_plugins("kprf-cc gcc -O2 -fno-ipa-pure-const", "");
    check_plugins("", "");
}

Test(runtime_loading, the_runtime_arrives_by_ld_preload)
{
    build_plugins("gcc " HOOKS, "");
    must_run("gcc " HOOKS " " KNOWN "/dlopen_reuse.c -ldl -o prog");
    check_plugins("LD_PRELOAD=$PREFIX/lib/libkprf.so", "main;use_plugin;");

    const struct recipe preloaded = {"clang " HOOKS,
                                     "clang++ " HOOKS,
                                     "-pthread",
                                     "env LD_PRELOAD=$PREFIX/lib/libkprf.so",
                                     {HOOKED_MODES, LIGHT_AFTER(1)}};
    const char *const programs[] = {"longjmp_spellings.c", "coroutines_nested.c", "ctor_dtor.c",
                                    "own_malloc.c", "vfork_exec.c"};
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++)
        check_known(must_run("printf %%s " KNOWN "/%s", programs[i]), &preloaded);
}

Test(runtime_loading, two_copies_of_the_runtime_make_one_profile)
{
    build_program("known/dlopen_reuse.c", "-ldl");
    build_plugins("gcc " HOOKS, "$SHARED");
    check_plugins("", "main;use_plugin;");
    check_plugins("LD_PRELOAD=$PREFIX/lib/libkprf.so", "main;use_plugin;");
}

Test(runtime_loading, origin_and_runpath_resolve_from_the_caller)
{
    write_file("loader.c", "#include <dlfcn.h>\n"
                           "int load(const char *name) {\n"
                           "    void *handle = dlopen(name, RTLD_NOW);\n"
                           "    int (*run)(int) = handle ? dlsym(handle, \"one_run\") : 0;\n"
                           "    return run && run(5) == 5 && dlclose(handle) == 0;\n"
                           "}\n");
    write_file("main.c", "int load(const char *name);\n"
                         "int main(void) { return !load(\"plugin_one.so\") || "
                         "!load(\"$ORIGIN/deep/plugin_one.so\"); }\n");
    build_plugins("gcc " HOOKS, "");
    must_run("mkdir -p lib/deep && mv plugin_one.so lib/deep && gcc " HOOKS " -fPIC -shared "
             "loader.c -Wl,-rpath,'$ORIGIN/deep' -ldl -o lib/libloader.so && "
             "for runtime in \"$ARCHIVE\" \"$SHARED\"; do gcc " HOOKS " main.c -Llib -lloader "
             "-Wl,-rpath,'$ORIGIN/lib' $runtime -o prog && ./prog || exit 1; done");
    expect_number(path_calls(report_of("."), "main;load;one_run;one_step"), 20);
}

Test(runtime_loading, a_library_runs_its_constructors_and_resolvers_before_ours)
{
    write_file("early.c", "static int quick(void) { return 0; }\n"
                          "static int (*resolve(void))(void) { return quick; }\n"
                          "int chosen(void) __attribute__((ifunc(\"resolve\")));\n"
                          "__attribute__((constructor)) static void first(void) { chosen(); }\n"
                          "__attribute__((destructor)) static void last(void) { chosen(); }\n");
    write_file("main.c", "int chosen(void);\nint main(void) { return chosen(); }\n");
    must_run("gcc -finstrument-functions -fPIC -shared early.c -o libearly.so && "
             "for runtime in \"$ARCHIVE\" \"$SHARED\"; do gcc -finstrument-functions main.c "
             "$runtime -L. -learly -Wl,-rpath,'$ORIGIN' -o prog && ./prog || exit 1; done");
    yajl_val report = report_of(".");

    expect_number(path_calls(report, "first;quick"), 2);
    expect_number(path_calls(report, "main;quick"), 2);
    expect_number(path_calls(report, "last;quick"), 2);
}

Test(runtime_loading, static_links)
{
    const struct recipe linked = {
        "gcc -static " HOOKS, "g++ -static " HOOKS, "$ARCHIVE", "", {HOOKED_MODES, LIGHT_AFTER(1)}};
    const char *const programs[] = {"longjmp_spellings.c",     "signal_jump_from_hook.c",
                                    "coroutines_threads.c",    "thread_exit_cancel.c",
                                    "exception_kinds.cpp",     "ifunc_resolver.c",
                                    "fork_without_handlers.c", "ctor_dtor.c"};

    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++)
        check_known(must_run("printf %%s " KNOWN "/%s", programs[i]), &linked);
}
