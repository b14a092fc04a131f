/* The cross-built runtime under qemu-user. Only `make test-aarch64` builds it. */
#include <stdlib.h>

#include "answers.h"
#include "generated_calls.h"
#include "waits.h"

#define KNOWN "$ROOT/tests/programs/known/"
/* The real cipher that signs return addresses takes the emulator 10 us a call. A fork can leave
 * the slice allocator of its GLib locked, whatever the program. */
#define EMULATE \
    "env G_SLICE=always-malloc qemu-aarch64 -cpu max,pauth-impdef=on -L /usr/aarch64-linux-gnu"
#define CROSS_LIB "$KPRFTEST_AARCH64/lib"
#define PRELOADED EMULATE " -E LD_PRELOAD=" CROSS_LIB "/libkprf.so"
#define CROSS_CC "$KPRFTEST_AARCH64/bin/kprf-cc "
#define CLANG "clang --target=aarch64-linux-gnu"
#define HOOKS " -g -finstrument-functions"

/* Emulation is slow, so the builds share out the modes, and the programs the builds. */
static const struct recipe optimized = {"aarch64-linux-gnu-gcc -O2" HOOKS,
                                        "aarch64-linux-gnu-g++ -O2" HOOKS,
                                        "-Wl,-u,__cyg_profile_func_enter " CROSS_LIB
                                        "/libkprf.a -pthread",
                                        EMULATE,
                                        {"exact", LIGHT_AFTER(1)}};
static const struct recipe plain = {"aarch64-linux-gnu-gcc -O0" HOOKS,
                                    "aarch64-linux-gnu-g++ -O0" HOOKS,
                                    "-L" CROSS_LIB " -Wl,-rpath," CROSS_LIB
                                    " -Wl,--no-as-needed -lkprf",
                                    EMULATE,
                                    {"light", "count", LIGHT_AFTER(3)}};
static const struct recipe filtered[] = {{CROSS_CC "aarch64-linux-gnu-gcc" KEEP_CALLS,
                                          CROSS_CC "aarch64-linux-gnu-g++" KEEP_CALLS,
                                          "",
                                          EMULATE,
                                          {"exact", LIGHT_AFTER(3)}},
                                         {CROSS_CC CLANG " -O2 -g",
                                          CROSS_CC "clang++ --target=aarch64-linux-gnu -O2 -g",
                                          "",
                                          EMULATE,
                                          {"exact", LIGHT_AFTER(1)}}};

static void skip_unless_built(void)
{
    if (!getenv("KPRFTEST_AARCH64"))
        cr_skip_test("`make test-aarch64` runs this");
}

TestSuite(runtime_aarch64, .init = skip_unless_built);

static void check_all(const char *names)
{
    char *paths = text_of("%s", must_run("ls " KNOWN "{%s}.c*", names));

    for (char *rest, *path = strtok_r(paths, "\n", &rest); path;
         path = strtok_r(NULL, "\n", &rest)) {
        const char *source = read_file(path);
        bool is_large = header_value(source, "large"),
             has_inlined = header_value(source, "inlined");
        bool takes_all = getenv("KPRFTEST_ALL_BUILDS");
        size_t turn = strlen(source);

        if (takes_all || turn % 2 || is_large)
            check_known(path, &optimized);
        if ((takes_all || turn % 2 == 0) && !is_large)
            check_known(path, &plain);
        for (size_t i = 0; i < 2 && !has_inlined && !is_large; i++)
            if (takes_all || turn / 2 % 2 == i)
                check_known(path, &filtered[i]);
    }
}

Test(runtime_aarch64, jumps_and_exceptions)
{
    check_all("longjmp_*,exception_*,alloca_vla,realigned_frames,deep_recursion");
}

Test(runtime_aarch64, signals_and_coroutines)
{
    check_all("timer_signals,sig*,coroutines*");
}

Test(runtime_aarch64, threads_and_forks)
{
    check_all("many_threads,thread_*,fork_children,fork_in_thread,fork_beside_threads,fiber_*");
}

Test(runtime_aarch64, loading_and_ending)
{
    check_all("ctor_dtor,dlopen_reuse,static_link,inline_lto,ifunc_resolver,own_malloc,errno_float,"
              "end_exit_*,end_sigkill,lazy_binding");
}

Test(runtime_aarch64, kprf_cc_links_a_runtime_that_reads_the_virtual_counter)
{
    write_file("nap.c", "#include <unistd.h>\n"
                        "void nap(void) { usleep(100000); }\n"
                        "int main(void) { nap(); }\n");
    must_run(CROSS_CC "aarch64-linux-gnu-gcc nap.c && " EMULATE " ./a.out");
    yajl_val report = report_of(".");

    cr_expect_str_eq(json_text(json_item(report, "processes", 0), "clock"), "cntvct");
    expect_between(path_int(report, "main;nap", "total_ns"), 99e6, 5e9);
}

/* The runtime starts no thread under this emulator, so nothing else runs that assembly. */
Test(runtime_aarch64, the_brief_thread_runs_its_errand_and_ends)
{
    must_run("aarch64-linux-gnu-gcc -O2 -D_GNU_SOURCE -I$ROOT/runtime " EXTRAS "errands.c "
             "$ROOT/runtime/base/aside_thread.S -o prog");
    cr_expect_str_eq(must_run(EMULATE " ./prog"), "100 errands ran in other threads\n");
}

static void check_seeds(const char *compiler, const char *const flags[static 4])
{
    for (unsigned i = 0; i < generated_seeds(1); i++)
        check_generated_calls(1 + i, text_of("%s %s", compiler, flags[i % 4]), CROSS_CC, EMULATE);
}

Test(runtime_aarch64, conventions_under_gcc)
{
    check_seeds("aarch64-linux-gnu-gcc",
                (const char *[]){"-O2 -mbranch-protection=standard", "-Os -fPIC -fno-plt",
                                 "-O2 -flto -march=armv8.3-a -mbranch-protection=pac-ret", "-O0"});
}

Test(runtime_aarch64, conventions_under_clang)
{
    check_seeds(CLANG,
                (const char *[]){"-O2", "-Oz -flto -fuse-ld=lld",
                                 "-O2 -march=armv8.3-a -mbranch-protection=standard", "-O0"});
}

/* The program lives only if it has kept its tail calls. */
Test(runtime_aarch64, tail_calls_stay_jumps)
{
    static const char *const compilers[] = {"aarch64-linux-gnu-gcc", CLANG,
                                            CLANG " -flto -fuse-ld=lld"};

    for (size_t i = 0; i < sizeof compilers / sizeof *compilers; i++) {
        cr_expect_str_empty(must_run(
            CROSS_CC "%s -O2 -DSTEPS=20000 " EXTRAS "cycle/*.c -o prog 2>&1", compilers[i]));
        for (int is_exact = 0; is_exact < 2; is_exact++) {
            yajl_val report = play(
                text_of("KPRF_MODE=%s " EMULATE " -s 262144 ./prog", is_exact ? "exact" : "light"));
            expect_number(edge_calls(report, "odd", "even"), 10000);
            expect_number(calls_of(report, "odd"), 10000);
        }
    }
}

Test(runtime_aarch64, light_patches_while_threads_run)
{
    must_run("%s -D_GNU_SOURCE -I$PREFIX/include $ROOT/tests/programs/extras/light.c %s -o prog && "
             "KPRF_MODE=light KPRF_LIGHT_AFTER=100 " EMULATE " ./prog race",
             optimized.c, optimized.runtime);
    yajl_val report = report_of(".");

    expect_number(calls_of(report, "tiny"), 400 * 8 * 1500);
    for (int i = 0; i < 400; i++) {
        expect_number(calls_of(report, text_of("step%03d", i)), 8 * 3000);
        expect_between(function_int(report, text_of("step%03d", i), "timed_calls"), 100, 8 * 200);
    }
}

Test(runtime_aarch64, imported_calls_and_waits)
{
    must_run("aarch64-linux-gnu-gcc -O2 -fPIC -shared " WAITING "library.c -o library.so");
    build_scenes("aarch64-linux-gnu-g++", "../waits/importing.cpp -L. -lrary -Wl,-rpath,\\$ORIGIN");
    yajl_val report = play("KPRF_CALLS='lib_*,malloc,*jmp' " PRELOADED " ./prog signatures");

    expect_number(calls_of(report, "lib_large"), 100);
    expect_number(calls_of(report, "lib_call_back"), 5 + 3);
    expect_number(calls_of(report, "malloc"), 8);
    build_scenes("aarch64-linux-gnu-gcc", "../waits/waiting.c");
    report = play("KPRF_WAITS=1 " PRELOADED " ./prog sockets");
    expect_wait(report, "recv", text_of("socket on %s", read_file("printed")), "sockets", 3);
}
