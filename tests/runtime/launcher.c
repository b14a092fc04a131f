/* kprf-cc. */
#include "scenes.h"

#define COPY_PROJECT "cp " EXTRAS "project/* . && "

static void check_project(const char *folder)
{
    yajl_val report = play(text_of("export KPRF_FILE=$PWD/$KPRF_FILE; cd '%s' && "
                                   "env -u LD_LIBRARY_PATH ./prog && [ ! -e gmon.out ]",
                                   folder));

    cr_expect_str_eq(read_file("printed"), "40\n");
    expect_number(json_length(report, "processes"), 1);
    expect_number(path_calls(report, "main;from_library;tail_called"), 10);
    expect_number(path_calls(report, "main;from_cxx"), 10);
    expect_number(path_calls(report, "main;from_plugin"), 10);
    expect_number(calls_of(report, "inlined"), 0);
}

static void check_make(const char *cc, const char *cxx, const char *more)
{
    struct outcome outcome =
        run(COPY_PROJECT "make -sB CC='kprf-cc %s' CXX='kprf-cc %s' MORE='%s'", cc, cxx, more);

    cr_assert(outcome.status == 0 && !*outcome.err, "%s", outcome.err);
    check_project(".");
}

Test(runtime_launcher, builds_with_make_and_gcc)
{
    check_make("gcc", "g++", "");
    check_make("gcc", "g++", "-flto -fuse-ld=gold --alloc");
}

Test(runtime_launcher, builds_with_make_and_clang)
{
    check_make("clang", "clang++", "");
    check_make("clang", "clang++", "-flto");
}

Test(runtime_launcher, is_cmakes_compiler)
{
    must_run(COPY_PROJECT "CC='kprf-cc gcc' CXX='kprf-cc g++' cmake -B 'a b' "
                          "-DCMAKE_BUILD_TYPE=Release && cmake --build 'a b'");
    check_project("a b");
}

Test(runtime_launcher, is_cmakes_launcher)
{
    must_run(COPY_PROJECT "CC=clang CXX=clang++ cmake -B b -DCMAKE_BUILD_TYPE=Release "
                          "-DCMAKE_{C,CXX}_{COMPILER,LINKER}_LAUNCHER=kprf-cc && cmake --build b");
    check_project("b");
}

Test(runtime_launcher, stands_in_for_a_compiler_from_a_moved_installation)
{
    must_run(COPY_PROJECT "mkdir -p 'my kprf, 2'/{bin,lib} links && "
                          "cp -a $PREFIX/{include,libexec} 'my kprf, 2' && "
                          "cp $PREFIX/lib/libkprf* 'my kprf, 2/lib' && "
                          "cp $PREFIX/bin/kprf-cc 'my kprf, 2/bin' && "
                          "ln -s '../my kprf, 2/bin/kprf-cc' links/cc && ln -s cc links/g++ && "
                          "PATH=$PWD/links:$PATH make");
    check_project(".");
    expect_contains(must_run("ldd libplugin.so"), "my kprf, 2/lib/libkprf.so");
    must_run("nm -D libplugin.so | grep __kprf_enter_1");
}

Test(runtime_launcher, says_so_when_its_filter_is_missing)
{
    struct outcome outcome =
        run(COPY_PROJECT "mkdir -p kprf/bin && cp $PREFIX/bin/kprf-cc kprf/bin && "
                         "kprf/bin/kprf-cc gcc -c library.c");

    expect_number(outcome.status, 127);
    expect_contains(outcome.err, "copy libexec/");
}

Test(runtime_launcher, shows_a_command_that_a_shell_reads_back)
{
    must_run("RANDOM=7; letters=(a ' ' \\' '\"' '$' '\\' $'\\n' $'\\t' '*' '~' '#' ';' é); "
             "words=(''); for i in {1..200}; do word=; for j in 1 2 3 4; do "
             "word+=${letters[RANDOM %% ${#letters[@]}]}; done; words+=(\"$word\"); done; "
             "eval \"set -- $(kprf-cc --show gcc -E \"${words[@]}\")\"; "
             "while [ \"$1\" != -E ]; do shift || exit; done; "
             "cmp <(printf '%%s\\0' \"${@:2:201}\") <(printf '%%s\\0' \"${words[@]}\")");
}

Test(runtime_launcher, profiles_libraries_under_a_plain_program)
{
    must_run(COPY_PROJECT "make CC='kprf-cc gcc' liblibrary.so libplugin.so && "
                          "make MORE=\"-DKPRF_DISABLE -I$PREFIX/include\"");
    yajl_val report = play("./prog");

    expect_number(path_calls(report, "from_library;tail_called"), 10);
    expect_number(path_calls(report, "from_plugin"), 10);
}

/* What configure scripts and libtool ask of a compiler. */
Test(runtime_launcher, answers_queries_as_the_compiler_does)
{
    write_file("a.c", "int main(void) { return 0; }\n");
    write_file("a.h", "int f(void);\n");
    must_run("for cc in gcc clang; do for ask in --version -v -dumpmachine -print-search-dirs "
             "-print-prog-name=ld -qversion '' '-E a.c' '-dM -E -x c -' '-MM a.c' "
             "'-Werror -fsyntax-only a.c' a.h '-x c-header a.c -o a.pch' '-x c -v' "
             "'-fPIC -shared -nostdlib -Wl,--no-undefined a.c -lc' '-r a.c -o a.o' "
             "'-nostdlib -static -Wl,-e,main a.c'; do "
             "cmp <($cc $ask 2>&1; echo $?) <(kprf-cc $cc $ask 2>&1; echo $?) || "
             "{ echo $cc $ask; exit 1; }; done; done");
    expect_number(run("echo 'int f(); int main() { return f(); }' | kprf-cc gcc -xc -").status, 1);
}

Test(runtime_launcher, links_in_every_manner)
{
    static const char *const commands[] = {"gcc -static a.c",
                                           "clang -static-pie a.c",
                                           "gcc -no-pie -fno-pie -fomit-frame-pointer a.c -lkprf",
                                           "gcc -nodefaultlibs a.c -lc",
                                           "gcc --alloc -Werror -x c - <a.c",
                                           "clang --alloc -Werror -x c a.c",
                                           "gcc @compile && kprf-cc gcc @link",
                                           "clang -Werror @compile && kprf-cc clang @link"};

    write_file("a.c", "__attribute__((noinline)) int f(int x) { return x - 1; }\n"
                      "int main(int argc, char **argv) { return f(argc); }\n");
    write_file("compile", "\"-c\" a.c\r\n@link2\r\n");
    write_file("link2", "-o 'a b.o'");
    write_file("link", "a\\ b.o");
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        cr_expect_str_empty(must_run("rm -f a.out; { kprf-cc %s; } 2>&1", commands[i]));
        cr_expect(path_calls(play("./a.out"), "main;f") == 1, "%s", commands[i]);
    }
}

Test(runtime_launcher, instruments_inlined_functions_on_request)
{
    must_run(COPY_PROJECT "make CC='kprf-cc --all-functions clang' CXX='kprf-cc g++'");
    expect_number(path_calls(play("./prog"), "main;inlined"), 10);
}

Test(runtime_launcher, names_the_cause_of_a_refusal)
{
    expect_contains(run("kprf-cc").err, "no compiler");
    expect_contains(run("kprf-cc -O2 a.c").err, "unknown option -O2");
    expect_contains(run("kprf-cc gcx a.c").err, "cannot find the compiler gcx");
    expect_contains(run("kprf-cc --alloc gcc -static a.c").err, "static");
    expect_contains(run("kprf-cc gcc -m32 a.c").err, "64-bit");
}

static void check_registers(const char *variables)
{
    yajl_val report = play(text_of("%s ./prog", variables));

    expect_number(edge_calls(report, "check_registers", "x87"), 300);
    expect_number(edge_calls(report, "check_windows", "windows"), 300);
    expect_number(edge_calls(report, "chained", "below_nested"), 300);
    expect_number(json_sum(report, "threads", "unwinds"), 0);
    must_run("kprf-report callers -f csv -c calls,name below_nested out | grep '^300,nested'");
}

Test(runtime_launcher, gccs_hooks_keep_every_register)
{
#ifndef __x86_64__
    cr_skip_test("these hooks are for x86-64");
#endif
    write_file("main.c", "void check_registers(void); int main(void) { check_registers(); }\n");
    build_scenes("kprf-cc gcc main.c", "registers.c");
    check_registers("");
    check_registers("KPRF_MODE=light");
    check_registers("KPRF_MODE=count KPRF_COUNTERS=page-faults");
    must_run("KPRF_MODE=off ./prog");
    build_scenes("kprf-cc gcc -fPIC -shared", "registers.c");
    must_run("mv prog registers.so && gcc main.c ./registers.so -o prog");
    check_registers("");
    must_run("kprf-cc gcc main.c ./registers.so -o prog");
    check_registers("");
}
