/* KPRF_INSTRUMENT: functions of binaries that were not rebuilt. */
#include "safety.h"
#include "scenes.h"

#ifdef __x86_64__

#define ALL_CALLS 40000

static yajl_val instrument(const char *options, const char *command)
{
    must_run("rm -rf out; kprf run -q -o out %s %s >printed", options, command);
    return report_of("out");
}

static const char *reason_for(yajl_val report, const char *name)
{
    for (size_t i = 0; i < json_length(report, "left_alone"); i++)
        if (strcmp(json_text(json_item(report, "left_alone", i), "name"), name) == 0)
            return json_text(json_item(report, "left_alone", i), "reason");
    return "";
}

static void check_hazards(const char *compiler, const char *mode)
{
    static const char *const once_a_round[] = {
        "by_table",      "by_labels", "relative", "lands",     "in_red_zone",
        "push_and_call", "by_carry",  "crowded",  "jumps_out", "with_cold_part"};

    build_scenes(compiler, "hazards.c");
    yajl_val report = instrument(text_of("--mode %s --instrument '*'", mode), "./prog");
    cr_expect_str_eq(read_file("printed"), must_run("./prog"), "%s", compiler);
    for (size_t i = 0; i < sizeof once_a_round / sizeof *once_a_round; i++)
        cr_expect(calls_of(report, once_a_round[i]) == ALL_CALLS, "%s, %s", compiler,
                  once_a_round[i]);
    expect_number(edge_calls(report, "by_labels", "loops_to_start"), ALL_CALLS / 2.0);
    expect_number(edge_calls(report, "by_table", "after_tiny"), ALL_CALLS / 8.0);
    expect_number(edge_calls(report, "in_red_zone", "after_tiny"), ALL_CALLS);
    expect_number(edge_calls(report, "push_and_call", "after_tiny"), ALL_CALLS);
    expect_number(edge_calls(report, "crowded", "keeps_scratch"), 3 * ALL_CALLS);
    expect_number(edge_calls(report, "with_cold_part", "rare"), ALL_CALLS / 100.0);
    expect_number(edge_calls(report, "by_variable", "after_tiny"), ALL_CALLS);
    expect_number(calls_of(report, "calls_itself"), 3 * ALL_CALLS);
    expect_contains(reason_for(report, "tiny"), "no room");
    expect_contains(reason_for(report, "jumps_in"), "jumps into another function");
    expect_contains(reason_for(report, "sets_carry"), "flags");
    expect_number(calls_of(report, "tiny") + calls_of(report, "jumps_in"), 0);
}

Test(runtime_instrument, survives_the_known_hazards_of_patching)
{
    check_hazards("gcc -fcf-protection", "light");
    check_hazards("gcc -fno-pie -no-pie", "exact");
    check_hazards("clang -fuse-ld=lld", "light");
    expect_contains(must_run("kprf report info out"), "sets_carry (prog): it takes or returns");
}

Test(runtime_instrument, a_star_takes_the_functions_that_have_no_symbol)
{
    build_scenes("gcc -s -Wl,--export-dynamic-symbol={crowded,with_cold_part,by_variable}",
                 "hazards.c");
    yajl_val report = instrument("--instrument '*'", "./prog");

    cr_expect_str_eq(read_file("printed"), must_run("./prog"));
    expect_number(calls_of(report, "crowded"), ALL_CALLS);
    must_run("kprf report callers by_variable -f csv -c calls,name out | grep '^40000,prog+0x.*'");
    expect_number(edge_calls(report, "work", "by_variable"), 0);
    must_run("kprf report callers with_cold_part -f csv -c calls,name out | grep '^400,prog+0x'");
    must_run("kprf report callers crowded -f csv -c calls,name out | grep '^120000,prog+0x'");
}

Test(runtime_instrument, an_exception_leaves_moved_code)
{
    write_file("a.cpp",
               "#include <csignal>\n#include <cstdio>\n"
               "struct noisy { ~noisy() { std::puts(\"gone\"); } };\n"
               "namespace shop { __attribute__((noipa)) int load(int *at) { return *at; }\n"
               "__attribute__((noipa)) int hold(int *at) { noisy n; return load(at); }\n"
               "__attribute__((noipa)) int own(int *at) { try { return *at; } catch (int n) { "
               "return n; } } }\n"
               "int main() { struct sigaction action = {}; action.sa_flags = SA_NODEFER;\n"
               "action.sa_handler = [](int) { throw 7; }; sigaction(SIGSEGV, &action, nullptr);\n"
               "try { shop::hold(nullptr); } catch (int n) { std::printf(\"%d\\n\", n + "
               "shop::own(nullptr)); } }\n");
    must_run("g++ -O2 -fnon-call-exceptions a.cpp -o prog");
    yajl_val report = instrument("--instrument 'shop::*'", "./prog");
    cr_expect_str_eq(read_file("printed"), "gone\n14\n");
    expect_number(edge_calls(report, "shop::hold(int*)", "shop::load(int*)"), 1);
    expect_number(calls_of(report, "shop::own(int*)"), 1);
}

Test(runtime_instrument, reaches_children_plugins_and_debug_files)
{
    write_file("plugin.c",
               "volatile int sink; static __attribute__((noipa)) void inner(void) { sink++; }\n"
               "void outer(void) { inner(); inner(); sink++; }\n"
               "__attribute__((constructor)) static void begin(void) { outer(); sink++; }\n");
    write_file("a.c", "#include <dlfcn.h>\n#include <sys/wait.h>\n#include <unistd.h>\n"
                      "static __attribute__((noipa)) void use(void) { void *plugin = "
                      "dlopen(\"./libplugin.so.1\", RTLD_NOW);\n"
                      "((void (*)(void))dlsym(plugin, \"outer\"))(); dlclose(plugin); }\n"
                      "int main(void) { use(); use(); if (wait(0) > 0) return 1; if (!fork()) { "
                      "use(); return 0; }\n"
                      "return wait(0) < 0; }\n");
    must_run("gcc -O2 -fPIC -shared plugin.c -o libplugin.so.1 && gcc -O2 a.c -o prog && "
             "objcopy --only-keep-debug prog prog.debug && strip prog && "
             "objcopy --add-gnu-debuglink prog.debug prog");
    yajl_val report =
        instrument("--time use --instrument '*@libplugin'", "sh -c './prog && ./prog'");
    expect_number(calls_of(report, "use"), 6);
    expect_number(edge_calls(report, "outer", "inner"), 24);
    expect_number(edge_calls(report, "use", "outer"), 6);
    expect_lacks(must_run("kprf report out"), "matches no");
    must_run("echo 'void outer(void); int main(void) { outer(); }' | gcc -xc - -xnone "
             "./libplugin.so.1 -o linked");
    expect_number(calls_of(instrument("--instrument 'inner@libplugin'", "./linked"), "inner"), 4);
}

Test(runtime_instrument, time_finds_the_slow_call_of_a_plain_function)
{
    write_file(
        "a.c",
        "#include <unistd.h>\n"
        "__attribute__((noipa)) int handle(int n) { return n == 50000 ? usleep(300000) : n; }\n"
        "int main(void) { for (int i = 0; i < 60000; i++) handle(i); return 0; }\n");
    must_run("gcc -O2 a.c -o prog");
    yajl_val report = instrument("--time handle --slow 290ms", "./prog");
    expect_number(function_int(report, "handle", "timed_calls"), 60000);
    expect_number(calls_of(report, "main"), 0);
    expect_contains(must_run("kprf report slow out"), "handle");
}

/* With so many callers, the processor spends its time on the jump that they share. */
Test(runtime_instrument, samples_on_the_way_to_a_hook_are_not_the_programs)
{
    must_run("(seq -f 'int f%%g(int n) { return n * 1000003; }' 2000; "
             "echo 'int main(void) { for (int i = 0; i < 500; i++) {'; seq -f 'f%%g(i);' 2000; "
             "echo '} }') | gcc -xc - -o prog");
    FOR_EACH(mode, "exact", "light")
    {
        yajl_val report =
            instrument(text_of("--mode %s --sample-hz 10000 --instrument '*'", *mode), "./prog");
        expect_number(calls_of(report, "f2000"), 500);
        cr_expect(!strstr(must_run("kprf report -m cpu --limit 0 out"), "[unknown]"));
    }
}

/* To read so large a program takes far longer than to run it. */
Test(runtime_instrument, the_wait_for_the_planner_is_not_the_programs)
{
    yajl_val report =
        instrument("--instrument main", "$(gcc -print-prog-name=cc1) -quiet -E /dev/null");

    expect_number(calls_of(report, "main"), 1);
    cr_expect_lt(json_int(json_item(report, "threads", 0), "blocked_ns"),
                 json_int(json_item(report, "commands", 0), "overhead_ns") / 2);
}

Test(runtime_instrument, names_the_cause_of_a_refusal)
{
    write_file("a.c", "__attribute__((section(\".gopclntab\"))) const int table = 1;\n"
                      "int main(void) { return table - 1; }\n");
    must_run(
        "gcc a.c -o go_like && echo 'int main(void) { return 0; }' | kprf-cc gcc -xc - -o rebuilt");
    expect_contains(run("kprf run -q -o once --instrument '*' ./rebuilt").err,
                    "has its hooks already");
    expect_number(calls_of(report_of("once"), "main"), 1);
    expect_contains(run("kprf run -q -o out --instrument main ./go_like").err, "Go's code");
    expect_contains(run("kprf run -q -o out --instrument 'puts@libc' true").err, "--calls");
    expect_contains(run("kprf run -o out --instrument nothing true").err, "\"nothing\" matches no");
    expect_contains(
        must_run("cp /bin/true other && printf '\\267' | dd of=other bs=1 seek=18 conv=notrunc && "
                 "$PREFIX/libexec/kprf/planner other '' other program new '*' '' | strings"),
        "only x86-64");
}

#endif
