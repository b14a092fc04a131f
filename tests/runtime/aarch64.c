/* The cross-built runtime under qemu-user. Only `make test-aarch64` builds it. */
#include <stdlib.h>

#include "answers.h"
#include "waits.h"

#define KNOWN "$ROOT/tests/programs/known/"
/* The real cipher that signs return addresses takes the emulator 10 us a call. */
#define EMULATE "qemu-aarch64 -cpu max,pauth-impdef=on -L /usr/aarch64-linux-gnu"
#define CROSS_LIB "$KPRFTEST_AARCH64/lib"
#define PRELOADED EMULATE " -E LD_PRELOAD=" CROSS_LIB "/libkprf.so"
#define HOOKS " -g -finstrument-functions"

/* Emulation is slow, so the two builds share out the modes. */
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
        check_known(path, &optimized);
        if (!header_value(read_file(path), "large"))
            check_known(path, &plain);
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
    check_all("many_threads,thread_*,fork_children,fork_in_thread,fiber_*");
}

Test(runtime_aarch64, loading_and_ending)
{
    check_all("ctor_dtor,dlopen_reuse,static_link,inline_lto,ifunc_resolver,own_malloc,errno_float,"
              "end_exit_*,end_sigkill");
}

Test(runtime_aarch64, kprf_cc_links_a_runtime_that_reads_the_virtual_counter)
{
    write_file("nap.c", "#include <unistd.h>\n"
                        "void nap(void) { usleep(100000); }\n"
                        "int main(void) { nap(); }\n");
    must_run("$KPRFTEST_AARCH64/bin/kprf-cc aarch64-linux-gnu-gcc nap.c && " EMULATE " ./a.out");
    yajl_val report = report_of(".");

    cr_expect_str_eq(json_text(json_item(report, "processes", 0), "clock"), "cntvct");
    expect_between(path_int(report, "main;nap", "total_ns"), 99e6, 5e9);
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
