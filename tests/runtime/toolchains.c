/* Builds in which the code does not simply go from the compiler to the assembler, and names that a
 * program has in common with the runtime. */
#include "scenes.h"

#ifdef __x86_64__

static void write_cycle(void)
{
    must_run("cp " EXTRAS "cycle/*.c .");
}

/* The program lives only if it has kept its tail calls. */
static void check_cycle(const char *build)
{
    cr_expect_str_empty(must_run("rm -f prog *.o *.a; { %s; } 2>&1", build));
    yajl_val report = play("ulimit -s 512; KPRF_MODE=exact ./prog");
    cr_expect(edge_calls(report, "odd", "even") == 100000 && calls_of(report, "odd") == 100000,
              "%s", build);
}

Test(runtime_toolchains, clangs_lto_keeps_tail_calls)
{
    write_cycle();
    check_cycle("kprf-cc clang -O2 -g -flto *.c -o prog");
    check_cycle("kprf-cc clang -O2 -fno-pie -flto=thin -c even.c odd.c && ar rcs libboth.a *.o && "
                "kprf-cc clang -no-pie -fuse-ld=lld main.c -L. -lboth -o prog");
    check_cycle("kprf-cc clang -O2 -flto=thin -c even.c main.c && kprf-cc clang -O2 -c odd.c && "
                "ar rcs one.a even.o odd.o && ar rcsT two.a main.o && kprf-cc clang -flto=thin "
                "-fuse-ld=lld -Wl,--whole-archive,one.a,two.a,--no-whole-archive -o prog");
}

Test(runtime_toolchains, clangs_lto_still_inlines_across_files)
{
    write_file("a.c", "int twice(int n) { return 2 * n; }\n");
    write_file("b.c", "int twice(int); int main(int n, char **v) { return twice(n) - 2; }\n");
    must_run("kprf-cc clang -O2 -flto -fuse-ld=lld a.c b.c -o prog");
    yajl_val report = play("./prog");
    cr_expect(calls_of(report, "main") == 1 && calls_of(report, "twice") == 0);
}

/* Its server speaks over the client's pipes, as it would behind ssh. */
Test(runtime_toolchains, distcc_keeps_tail_calls)
{
    write_cycle();
    write_file("shell", "#!/bin/sh\necho >>served\n"
                        "exec distccd --inetd --enable-tcp-insecure --log-file /dev/null\n");
    for (int is_clang = 0; is_clang < 2; is_clang++) {
        check_cycle(
            text_of("chmod +x shell; export DISTCC_DIR=$PWD DISTCC_HOSTS=@here "
                    "DISTCC_SSH=$PWD/shell DISTCC_FALLBACK=0; cc='kprf-cc distcc %s -O2 -g'; "
                    "$cc -c even.c && $cc -MD -MF other.d -MT other.o -c odd.c -o other.o && $cc "
                    "main.c *.o -o prog",
                    is_clang ? "clang" : "gcc"));
        must_run("grep '^other.o: odd.c' other.d && [ $(wc -l <served) = 2 ] && rm served");
    }
}

/* Such a gcc names its assembler whatever -B says. */
Test(runtime_toolchains, a_gcc_with_a_fixed_assembler_keeps_tail_calls)
{
    write_cycle();
    write_file("fixed-gcc", "#!/bin/sh\nexec gcc -B \"$(dirname \"$(command -v as)\")\" \"$@\"\n");
    check_cycle("chmod +x fixed-gcc; kprf-cc ./fixed-gcc -O2 *.c -o prog");
}

Test(runtime_toolchains, precompiled_headers_are_accepted)
{
    write_file("a.h", "#include <stdio.h>\n");
    write_file("a.c", "int main(void) { return puts(\"\") < 0; }\n");
    must_run("kprf-cc gcc -x c-header a.h -o a.h.gch && "
             "kprf-cc gcc -Winvalid-pch -Werror -include a.h a.c && "
             "kprf-cc clang -Xclang -emit-pch -x c -c a.h -o a.pch && "
             "kprf-cc clang -Xclang -include-pch -Xclang a.pch a.c -o prog");
    expect_number(calls_of(play("./prog"), "main"), 1);
}

Test(runtime_toolchains, rare_marks_give_the_usual_paths)
{
    static const char *const builds[] = {
        "gcc -fcf-protection=none -mindirect-branch=thunk-inline -mfunction-return=thunk-inline",
        "gcc -mnop-mcount -fno-pie -no-pie", "gcc -fverbose-asm -mfentry-name=other",
        ("clang -fcf-protection $(clang -fsanitize=kcfi -E -xc /dev/null &>/dev/null && "
         "echo -fsanitize=kcfi)")};

    write_file("a.c", "const char *text = \"# -- Begin function main\"; volatile int sink;\n"
                      "int leaf(void) { return sink; } int (*volatile pointer)(void) = leaf;\n"
                      "__attribute__((noinline)) int hop(void) { return pointer(); }\n"
                      "int main(void) { return hop() + sink; }\n");
    for (size_t i = 0; i < sizeof builds / sizeof *builds; i++) {
        cr_expect_str_empty(must_run("kprf-cc %s -O2 a.c -o prog 2>&1", builds[i]));
        cr_expect(path_calls(play("./prog"), "main;hop;leaf") == 1, "%s", builds[i]);
    }
}

Test(runtime_toolchains, a_form_that_the_filter_does_not_know_is_noticed)
{
    static const char *const changes[] = {"s/^\\tjmp\\tleaf.*/\\tnop\\n&/", "/^\\t.type\\thop/d",
                                          "/^hop:/,/.size/{/__return__/d}"};

    write_file("a.c",
               "volatile int sink; __attribute__((noinline)) int leaf(void) { return sink; }\n"
               "__attribute__((noinline)) int hop(void) { return leaf(); }\n"
               "int main(void) { return hop() + sink; }\n");
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
        expect_contains(must_run("kprf-cc gcc -O2 -S a.c && sed -i '%s' a.s && "
                                 "kprf-cc gcc a.s -o prog 2>&1",
                                 changes[i]),
                        "hop will not be counted");
        expect_number(path_calls(play("KPRF_MODE=exact ./prog"), "main;leaf"), 1);
    }
}

#endif

Test(runtime_toolchains, a_library_may_own_a_name_that_posix_does_not_reserve)
{
    static const char *const builds[] = {"kprf-cc gcc", "kprf-cc gcc -fuse-ld=lld --alloc",
                                         "gcc -finstrument-functions -Wl,--no-as-needed $SHARED"};

    write_file("part.c", "int daemon; int configure(void) { return daemon = 1; }\n"
                         "long clone(long *to, long from) { *to = from; return 7; }\n"
                         "double syscall(double x) { return x / 2; }\n");
    write_file("a.c",
               "extern int daemon; int configure(void); long clone(long *, long);\n"
               "double syscall(double); int main(void) { long copy;\n"
               "return clone(&copy, 5) + copy + configure() + daemon + syscall(4) != 16; }\n");
    must_run("gcc -fPIC -shared part.c -o part.so && gcc a.c ./part.so -o plain && "
             "kprf run -q -o out ./plain");
    for (size_t i = 0; i < sizeof builds / sizeof *builds; i++) {
        must_run("%s a.c ./part.so -o prog", builds[i]);
        expect_number(calls_of(play("./prog"), "main"), 1);
    }
}
