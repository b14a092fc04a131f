/* Samples find their callers, whatever the unwind tables say and wherever they are kept. */
#include <stdlib.h>

#include "scenes.h"

#define UNWIND "$ROOT/tests/programs/unwind/"

/* The percentage of the CPU time on paths that match `among` that is on those that match `part`. */
static double percent(const char *part, const char *among)
{
    return atof(must_run("awk '/%s/ { all += $NF } /%s/ { part += $NF } "
                         "END { print all ? 100 * part / all : -1 }' stacks",
                         among, part));
}

static void sample(const char *command)
{
    must_run("rm -rf out; kprf run -q -o out --sample-hz 2000 %s && "
             "kprf-report -f folded -m cpu out >stacks",
             command);
}

Test(runtime_unwinding, follows_every_kind_of_rule)
{
    const char *functions[] = {"by_expression",
                               "by_register",
                               "by_arithmetic",
                               "by_rare_instructions",
                               "on_other_stack",
                               "return_in_register",
                               "frame_pointer_in_register",
                               "frame_pointer_in_red_zone"};

#ifndef __x86_64__
    cr_skip_test("the rules are written for x86-64");
#endif
    must_run("gcc -O2 -fno-omit-frame-pointer " UNWIND "rules.[cS] -o prog");
    sample("./prog");
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        cr_expect(percent(text_of(";main;repeat;%s[ ;]", functions[i]), functions[i]) >= 100,
                  "%s in:\n%s", functions[i], read_file("stacks"));
    expect_number(percent(";main;repeat;.*callee", "callee"), 100);
}

static void expect_whole_stacks(const char *flags, const char *afterwards)
{
    must_run("set -- %s; gcc -O2 \"$@\" -fPIC -shared " UNWIND "library.c -o libwork.so && "
             "gcc -O2 \"$@\" -DPROGRAM " UNWIND "library.c -o prog -L. -lwork -Wl,-rpath,$PWD && "
             "for file in prog libwork.so; do %s; done",
             flags, afterwards);
    sample("./prog");
    cr_expect(percent(";main;repeat;outer;inner ", "inner") >= 100 &&
                  percent(";main;repeat;(call_often|clock@plt)[ ;]", "call_often|nothing|plt") >=
                      100 &&
                  percent("unknown|0x", ".") < 5,
              "%s gives:\n%s", flags, read_file("stacks"));
}

Test(runtime_unwinding, finds_the_tables_wherever_they_are_kept)
{
    const char *debug_frame = "-g -fno-asynchronous-unwind-tables";

    expect_whole_stacks("-Wl,--no-eh-frame-hdr", "true");
    expect_whole_stacks(debug_frame, "true");
    expect_whole_stacks(text_of("%s -gdwarf64 -fno-dwarf2-cfi-asm", debug_frame), "true");
    expect_whole_stacks(debug_frame, "objcopy --only-keep-debug --compress-debug-sections $file "
                                     "$file.dbg; strip -g $file; "
                                     "objcopy --add-gnu-debuglink=$file.dbg $file");
    expect_whole_stacks("-fno-asynchronous-unwind-tables -O0", "true");
}

Test(runtime_unwinding, passes_through_the_plt_of_every_linker)
{
    const char *linkers[] = {"bfd", "gold", "lld", "mold"};

    for (size_t i = 0; i < sizeof linkers / sizeof *linkers; i++)
        expect_whole_stacks(text_of("-fuse-ld=%s", linkers[i]), "true");
    expect_whole_stacks("-fuse-ld=lld -fcf-protection -Wl,-z,force-ibt 2>/dev/null", "true");
    /* Every call then goes through the PLT's head, and the loader. */
    for (size_t i = 0; i < sizeof linkers / sizeof *linkers; i++) {
        must_run("gcc -O2 -fuse-ld=%s -DPROGRAM " UNWIND "library.c -o prog -L. -lwork "
                 "-Wl,-rpath,$PWD,-z,lazy",
                 linkers[i]);
        sample("env LD_BIND_NOT=1 ./prog");
        /* A stray sample may hit the C library's start-up files, which have no tables. */
        cr_expect(percent("unknown callers", ".") < 1, "%s:\n%s", linkers[i], read_file("stacks"));
    }
}

/* It needs the runtime, which therefore starts first. */
Test(runtime_unwinding, a_librarys_constructor_has_a_whole_stack)
{
    write_file("l.c", "#include <time.h>\n"
                      "__attribute__((constructor)) static void warm_up(void) {\n"
                      "    while (clock() < CLOCKS_PER_SEC / 5)\n"
                      "        for (volatile int i = 0; i < 10000; i++) {}\n}\n");
    must_run("gcc -O2 -shared -fPIC l.c $SHARED -o libl.so && "
             "echo 'int main(void) {}' | gcc -xc - -Wl,--no-as-needed -L. -ll -Wl,-rpath,$PWD");
    sample("./a.out");
    cr_expect(percent("warm_up", ".") > 50, "%s", read_file("stacks"));
    cr_expect(percent("unknown callers.*warm_up", ".") == 0, "%s", read_file("stacks"));
}

/* The first sample in code without tables looks for some in the library's file. */
Test(runtime_unwinding, another_threads_dlclose_does_not_take_the_file_away)
{
    must_run("echo 'void work(void) { for (volatile int i = 0; i < 2000000; i++) {} }' | "
             "gcc -xc - -shared -fPIC -fno-asynchronous-unwind-tables -o work.so && "
             "for i in $(seq 100); do cp work.so copy$i.so; done && "
             "gcc -O2 " UNWIND "closing.c -o prog");
    sample("./prog ./copy*.so");
    cr_expect(percent("work", ".") > 0, "%s", read_file("stacks"));
}

/* The inputs range from noise, which is stored as it is, to long runs. */
Test(runtime_unwinding, unpacks_what_zlib_packs_and_survives_the_rest)
{
    must_run("gcc -O1 -g -fsanitize=address,undefined -fno-sanitize-recover -D_GNU_SOURCE "
             "-I$ROOT/runtime -I$ROOT/include " UNWIND "inflating.c $ROOT/runtime/base/inflate.c "
             "-lz -o prog && ./prog");
}
