/* Signatures, calling conventions and tail calls, under each compiler's flags. */
#include "generated_calls.h"
#include "scenes.h"

#ifdef __x86_64__

static void check_seeds(const char *compiler, const char *const flags[static 6])
{
    for (unsigned i = 0; i < generated_seeds(2); i++)
        check_generated_calls(1 + 2 * i + (compiler[0] == 'g'),
                              text_of("%s %s", compiler, flags[i % 6]), "kprf-cc", "");
}

Test(runtime_conventions, under_gcc)
{
    check_seeds("gcc", (const char *[]){"-O2", "-Os -masm=intel -fPIC -fno-plt",
                                        "-O2 -flto -fcf-protection",
                                        "-O2 -fcf-protection=none -mindirect-branch=thunk-inline",
                                        "-O2 -fno-omit-frame-pointer -fno-pie -no-pie", "-O0"});
}

Test(runtime_conventions, under_clang)
{
    check_seeds("clang", (const char *[]){"-O2", "-Os -flto -fuse-ld=lld -fno-pie -no-pie",
                                          "-O2 -fno-omit-frame-pointer -fPIC -fno-plt",
                                          "-O2 -mretpoline", "-O2 -fcf-protection", "-O0"});
}

Test(runtime_conventions, a_callee_may_pop_its_arguments)
{
    write_file("part.c",
               "long sum; __attribute__((swiftasynccall)) void add(long a, long b, long c,"
               " long d, long e, long f, long g, long h) { sum += a + g + h; }\n");
    write_file("a.c",
               "#define POPS __attribute__((swiftasynccall, noinline))\n"
               "#define EIGHT long a, long b, long c, long d, long e, long f, long g, long h\n"
               "extern long sum; POPS void add(EIGHT);\n"
               "POPS void forward(EIGHT) { return add(a + 1, b, c, d, e, f, g, h); }\n"
               "int main(void) { for (long i = 0; i < 100; i++) forward(i, 0, 0, 0, 0, 0, 1, 2);"
               " return sum != 5350; }\n");
    must_run(
        "clang -O2 -fPIC -shared part.c -o part.so && kprf-cc clang -O2 a.c ./part.so -o prog");
    expect_number(calls_of(play("KPRF_MODE=exact ./prog"), "forward"), 100);
    expect_number(calls_of(play("KPRF_MODE=exact KPRF_CALLS=add ./prog"), "add"), 100);
}

/* Each level takes about 1 KB, and the plain program needs three quarters of its stack. */
Test(runtime_conventions, recursion_through_tail_calls_needs_little_more_stack)
{
    write_file("a.c", "int down(int); int hop(int n) { return down(n - 1); }\n");
    write_file("b.c",
               "int hop(int); int down(int n) { volatile char frame[950]; frame[0] = 0;\n"
               "return n ? hop(n) + frame[0] : 0; } int main(void) { return down(1600); }\n");
    must_run("kprf-cc gcc -O2 a.c b.c -o prog");
    expect_number(calls_of(play("ulimit -s 2048; KPRF_MODE=exact ./prog"), "hop"), 1600);
}

Test(runtime_conventions, a_tail_call_to_libc_is_timed_under_a_large_frame)
{
    write_file("a.c", "#include <unistd.h>\n"
                      "__attribute__((noinline)) int nap(void) { return usleep(1000); }\n"
                      "int main(void) { volatile char frame[100000]; frame[0] = nap();\n"
                      "usleep(100000); return frame[0]; }\n");
    must_run("kprf-cc gcc -O2 a.c -o prog");
    yajl_val report = play("KPRF_MODE=exact ./prog");
    cr_expect(function_int(report, "main", "total_ns") - function_int(report, "nap", "total_ns") >=
              99 * MS);
}

#endif
