/* The hooks that kprf-cc writes into assembly. */
#include "scenes.h"

#ifdef __x86_64__

#define LEAVING "-D_GNU_SOURCE " EXTRAS "leaving.c"

static const char *plain_output(void)
{
    return must_run("gcc -O2 " LEAVING " -o plain && ./plain 100");
}

/* A million calls deep, the program lives only if it has kept its tail calls. */
static void check_leaving(const char *how, const char *expected, long depth)
{
    yajl_val report = play(text_of("ulimit -s 2048; ./prog %ld", depth));
    const char *paths = must_run("kprf-report -f folded --metric calls out | "
                                 "grep -v ';even' | LC_ALL=C sort | paste -sd'|'");

    cr_expect_str_eq(read_file("printed"), expected, "%s", how);
    cr_expect_str_eq(paths,
                     "main 1|main;crowded 1|main;crowded;mix 100|main;if_positive 2|"
                     "main;if_positive;dispatch 1|main;if_positive;dispatch;nap 1|"
                     "main;look_up 1|main;on_stack 1|main;relay 1|main;relay;on_stack 1|"
                     "main;with_cold_part 1|main;with_cold_part;rare 1\n",
                     "%s: %s", how, paths);
    cr_expect(calls_of(report, "odd") == depth / 2, "%s", how);
    cr_expect(function_int(report, "nap", "total_ns") >= 19 * MS, "%s", how);
}

static void check_builds(const char *const *builds, long depth)
{
    const char *expected = plain_output();

    for (; *builds; builds++) {
        cr_expect_str_empty(
            must_run("rm -f prog; kprf-cc %s -Werror " LEAVING " -o prog 2>&1", *builds));
        check_leaving(*builds, expected, depth);
    }
}

#define CHECK_BUILDS(depth, ...) check_builds((const char *[]){__VA_ARGS__, NULL}, depth)

Test(runtime_filter, keeps_registers_and_tail_calls_under_gcc)
{
    CHECK_BUILDS(1000000, "gcc -O2 -pipe -g -gsplit-dwarf -fuse-ld=gold");
    CHECK_BUILDS(100, "gcc -O2 -fPIC -mcmodel=large -fuse-ld=mold",
                 "gcc -O2 -fcf-protection -fpatchable-function-entry=7,2 -fno-plt -fverbose-asm",
                 "gcc -O2 -mfunction-return=thunk -mindirect-branch=thunk -fcf-protection=none",
                 "gcc -O0 -pg");
}

Test(runtime_filter, keeps_registers_and_tail_calls_under_clang)
{
    CHECK_BUILDS(1000000, "clang -Os -g -gsplit-dwarf -fuse-ld=lld");
    CHECK_BUILDS(100, "clang -O2 -fno-integrated-as -fno-plt -fPIC", "clang -O0 -pg");
}

static void write_small_program(void)
{
    write_file("a.c", "volatile int si;\n"
                      "__attribute__((noinline)) void leaf(int n) { si += n; }\n"
                      "__attribute__((noinline)) void branch(int n) { leaf(n + si); }\n"
                      "int main(int argc, char **argv) { branch(argc); branch(2); return 0; }\n");
}

static void check_small_program(const char *command)
{
    cr_expect_str_empty(must_run("rm -f a.out; { %s; } 2>&1", command));
    play("./a.out");
    const char *paths = must_run("kprf-report -f folded --metric calls out | LC_ALL=C sort");
    cr_expect_str_eq(paths, "main 1\nmain;branch 2\nmain;branch;leaf 2\n", "%s:\n%s", command,
                     paths);
}

Test(runtime_filter, is_reached_in_every_kind_of_build)
{
    static const char *const commands[] = {
        "kprf-cc gcc -O2 -Dsi=sink -masm=intel a.c", "kprf-cc clang -O2 -masm=intel a.c",
        "kprf-cc gcc -O2 -flto -c a.c && kprf-cc gcc -O2 -flto a.o",
        "kprf-cc gcc -O2 -S a.c && kprf-cc gcc a.s",
        "kprf-cc clang -O2 -Dsi=sink -masm=intel -S a.c && kprf-cc clang a.s"};

    write_small_program();
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        check_small_program(commands[i]);
        must_run("objdump -d --disassemble=branch a.out | grep __kprf_tail_local");
    }
}

Test(runtime_filter, lets_ccache_serve_its_objects)
{
    write_small_program();
    must_run(
        "export CCACHE_DIR=cache CCACHE_BASEDIR=/; for cc in gcc clang gcc clang; do rm -f a.o; "
        "kprf-cc ccache $cc -c a.c && nm a.o | grep __kprf_enter || exit; done; "
        "ccache --print-stats | grep -E '^(direct|preprocessed)_cache_hit' | "
        "awk '{ hits += $2 } END { exit hits != 2 }'");
}

Test(runtime_filter, keeps_identical_functions_apart)
{
    write_file("a.c", "volatile int sink;\n"
                      "static __attribute__((noinline)) void one(int n) { sink += n; }\n"
                      "static __attribute__((noinline)) void two(int n) { sink += n; }\n"
                      "int main(int n, char **v) { one(n); two(n); two(n); return 0; }\n");
    must_run("kprf-cc gcc -O2 a.c");
    expect_number(calls_of(play("./a.out"), "two"), 2);
}

Test(runtime_filter, counts_once_beside_the_users_own_hooks)
{
    write_small_program();
    check_small_program("kprf-cc gcc -O2 -finstrument-functions a.c");
    check_small_program("kprf-cc clang -O2 -finstrument-functions a.c");
    check_small_program("kprf-cc gcc -O2 -flto -finstrument-functions -c a.c && "
                        "kprf-cc gcc -O2 -flto a.o");
}

Test(runtime_filter, runs_the_assembler_that_the_user_chose)
{
    static const char *const choices[] = {"gcc -B tools", "gcc -Btools/my-",
                                          "clang -fno-integrated-as -B tools"};

    write_small_program();
    must_run("mkdir tools && printf '#!/bin/sh\\ntouch ran; exec as \"$@\"\\n' >tools/as && "
             "chmod +x tools/as && cp tools/as tools/my-as");
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++)
        must_run("kprf-cc %s -c a.c && rm ran && nm a.o | grep __kprf_enter", choices[i]);
}

Test(runtime_filter, leaves_handwritten_assembly_alone_and_passes_errors_on)
{
    write_file("a.S", "\t.type f, @function\nf:\n\tcall __fentry__\n\tret\n\t.size f, . - f\n");
    write_file("bad.c", "void f(void) { __asm__(\"no_such_instruction\"); }\n");
    must_run("for cc in gcc 'gcc -pipe' clang; do $cc -c a.S -o plain.o && "
             "kprf-cc $cc -c a.S && cmp a.o plain.o || exit; done");
    for (int is_clang = 0; is_clang < 2; is_clang++) {
        struct outcome outcome = run("kprf-cc %s -c bad.c", is_clang ? "clang" : "gcc");

        cr_expect(outcome.status == 1 && run("test -e bad.o").status != 0);
        expect_contains(outcome.err, "no_such_instruction");
    }
}

/* Prints an object's instructions without hooks, padding and addresses. */
#define LISTING                                                                                \
    "listing() { objdump -dr --no-show-raw-insn --no-addresses $1 | "                          \
    "sed -n '/section .text.__kprf/q; s/ *[<#].*//; s/[-0-9a-fx]*(%%rip)//; /^\\t/p' | tac | " \
    "sed -E '/int3/{n;/jmp/d}' | sed -E '/__kprf_|__fentry__|__return__/,+1d' | grep -vE "     \
    "'int3|nop|xchg +%%ax,%%ax|R_X86'; }; "

/* gcc's marks themselves change its code a little, so its plain build has them too. */
Test(runtime_filter, changes_nothing_but_the_hooks)
{
    must_run(LISTING
             "for cc in clang 'gcc -fprofile -mfentry -minstrument-return=call -fno-ipa-icf'; do "
             "set -- $cc -O2 -c -I$PREFIX/include -D_GNU_SOURCE " EXTRAS "allocating.c; "
             "\"$@\" -o plain.o && kprf-cc \"$@\" -o ours.o && "
             "nm ours.o | grep __kprf_enter && [ $(listing ours.o | wc -l) -gt 300 ] && "
             "diff <(listing plain.o) <(listing ours.o) >&2 || exit; done");
}

Test(runtime_filter, keeps_each_entry_hook_within_a_cache_line)
{
    static const char *const builds[] = {"gcc -O0", "gcc -Os -fcf-protection", "clang -Os",
                                         "gcc -Os -fpatchable-function-entry=5,2"};

    must_run("for n in {1..64}; do echo \"void f$n(void) { __asm__(\\\".skip $n, 0x90\\\"); "
             "*(volatile int *)8 = 1; }\"; done >a.c");
    for (size_t i = 0; i < sizeof builds / sizeof *builds; i++)
        cr_expect_str_eq(
            must_run("kprf-cc %s -c a.c && readelf -rW a.o | grep ' __kprf_enter -' | "
                     "while read -r at _; do echo $(((16#$at - 1) %% 16 <= 11)); done | uniq -c",
                     builds[i]),
            "     64 1\n", "%s", builds[i]);
}

Test(runtime_filter, keeps_the_marks_of_control_flow_protection)
{
    write_small_program();
    must_run("for cc in gcc clang; do kprf-cc $cc -fcf-protection -c a.c && "
             "readelf -n a.o | grep 'IBT, SHSTK' || exit; done");
}

Test(runtime_filter, keeps_coroutines_from_overflowing_the_stack)
{
    must_run("kprf-cc g++ -std=c++20 -O2 " EXTRAS "transfers.cpp -o prog");
    play("ulimit -s 1024; ./prog");
    cr_expect_str_eq(read_file("printed"), "200000\n");
}

#endif

Test(runtime_filter, takes_no_function_s_name_for_an_instruction)
{
    write_file("a.c", "__attribute__((noipa)) void leaf(void) {}\n"
                      "int main(void) { leaf(); leaf(); }\n");
    must_run("kprf-cc gcc -O2 -fPIC -mcmodel=large a.c -o prog && ./prog");
    expect_number(calls_of(report_of("."), "leaf"), 2);
}
