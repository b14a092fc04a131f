/* Inlined functions as frames. */
#include <stdlib.h>

#include "handmade.h"

#define INLINED "$ROOT/tests/programs/inlined/"
#define MS 1e6

/* A profile with one sample at each of those addresses of ./prog that ./addresses lists. */
static void sample_addresses(void)
{
    struct handmade *file = handmade_new();
    kprf_ref path = handmade_string(file, must_run("printf %%s $PWD/prog"));
    struct kprf_module *module = RECORD(file, kprf_module, file->module);
    const char *id = must_run("readelf -n prog 2>/dev/null | awk '/Build ID/ { printf $3 }'");

    module->path = path;
    for (module->build_id_size = 0; *id; id += 2)
        module->build_id[module->build_id_size++] = (uint8_t)strtoul(text_of("%.2s", id), NULL, 16);
    for (char *at = read_file("addresses"); *at; at++)
        handmade_samples(file, 0, HANDMADE_BASE + strtoull(at, &at, 16), 1);
    handmade_write(file, "p.kPrf2");
}

/* Both sides count the addresses by depth and innermost line, and by outermost line. `oracle` reads
 * the binary before `afterwards` has its way with it. */
static void expect_chains(const char *build, const char *function, const char *oracle,
                          const char *afterwards)
{
    must_run("rm -rf prog* *.dwo; %s -o prog; objdump -d --no-show-raw-insn prog | awk "
             "'/^[0-9a-f]+ </ { "
             "is_in = /%s/ && !/cold|GLOBAL/ } is_in && /^ +[0-9a-f]+:/ && !/nop|xchg +%%ax|int3/ "
             "{ print $1 }' | tr -d : >addresses; "
             "%s -a -i -e prog <addresses | sed 's/ (disc.*//; s,.*/,,; s/.*:[0?]$/-/' | "
             "awk 'function out() { if (chain) print chain } /^0x/ { out(); chain = \"\"; next } "
             "{ chain = $0 \" \" chain } END { out() }' >chains; %s",
             build, function, oracle, afterwards);
    sample_addresses();
    cr_assert(count_lines(must_run("awk 'NF > 3' chains")) > 10, "%s inlines too little", build);
    const char *count = "{ n[$1] += $2 } END { for (key in n) print key, n[key] }";
    const char *places = "-f csv -c file,line,cpu_ns p.kPrf2 2>/dev/null | sed '1d; s,.*/,,' | "
                         "awk -F, '$3 { print $1 ? $1 \":\" $2 : \"-\", $3 / 1e6 }'";
    const char *questions[][2] = {
        {"{ print NF, 1 }",
         "-f folded --inline -m cpu p.kPrf2 2>/dev/null | sed 's/\\[[^]]*;[^]]*\\]//g' | "
         "awk '{ print split($0, _, \";\"), $NF / 1e6 }'"},
        {"{ print $NF, 1 }", text_of("lines %s", places)},
        {"{ print $1, 1 }", text_of("source '*' %s", places)}};
    for (size_t i = 0; i < sizeof questions / sizeof *questions; i++) {
        struct outcome compared =
            run("diff <(awk '%s' chains | awk '%s' | sort) <(kprf-report %s | awk '%s' | sort)",
                questions[i][0], count, questions[i][1], count);
        cr_expect(compared.status == 0, "%s, %s:\n%s", build, questions[i][0], compared.out);
    }
}

Test(reader_inlined, chains_agree_with_addr2line)
{
    const char *apart = "objcopy --only-keep-debug prog prog.dbg; strip prog; "
                        "objcopy --add-gnu-debuglink=prog.dbg prog";

    expect_chains("g++ -O2 -gdwarf-4 " INLINED "nested.cpp", "<main>", "addr2line", apart);
    expect_chains("g++ -O2 -gdwarf-5 -gsplit-dwarf " INLINED "nested.cpp", "<main>",
                  "llvm-addr2line", "");
    expect_chains("clang++ -O2 -gdwarf-5 " INLINED "nested.cpp", "<main>", "llvm-addr2line", "");
    expect_chains("rustc -O -g " INLINED "nested.rs", "nested_sum", "llvm-addr2line", "");
}

static void record_phases(const char *compiler, const char *options)
{
    must_run("rm -rf out; %s -O2 -g " INLINED "phases.c -o prog; kprf run -q -o out %s ./prog",
             compiler, options);
}

static void expect_cpu(yajl_val report, const char *path, double ms)
{
    double seen = (double)path_int(report, path, "total_cpu_ns") / MS;

    cr_expect(seen >= ms * 0.6 && seen <= ms * 1.3, "%s has %g ms, not %g", path, seen, ms);
}

Test(reader_inlined, each_phase_has_its_own_callees)
{
    const char *modes[] = {"", "--mode exact --sample-hz 1000"};

    for (size_t i = 0; i < 2; i++) {
        record_phases(i ? "kprf-cc clang" : "kprf-cc gcc", modes[i]);
        yajl_val report = report_of("--inline out"), plain = report_of("out");
        expect_cpu(report, "main;prepare;work;chew", 60);
        expect_cpu(report, "main;solve;work;grind;burn", 180);
        expect_cpu(report, "main;solve;burn", 120);
        expect_number(path_int(report, "main;prepare;work;grind", "total_ns"), 0);
        expect_number(path_calls(report, "main;prepare;work;chew"), 1);
        expect_number(path_calls(report, "main;prepare;tick"), 300);
        expect_number(path_calls(report, "main;solve;tick"), 700000);
        expect_contains(
            must_run("kprf-report callers tick --inline -f csv -c calls,calls_estimated,name out"),
            "\n300,false,prepare\n");
        cr_expect(json_bool(find_function(report, "solve"), "inlined"));
        cr_expect(json_is_null(find_function(report, "solve"), "calls"));
        cr_expect(!json_bool(find_function(plain, "work"), "inlined") &&
                  !find_function(plain, "solve"));
        const char *sums[] = {"calls", "self_ns", "cpu_ns"};
        for (size_t k = 0; k < 3; k++)
            expect_number(json_sum(report, "contexts", sums[k]),
                          json_sum(plain, "contexts", sums[k]));
        expect_number(function_int(report, "work", "total_ns"),
                      function_int(plain, "work", "total_ns"));
    }
}

Test(reader_inlined, are_found_by_name_and_are_on_where_paths_are_drawn)
{
    record_phases("gcc", "");
    must_run("kprf-report merge -o all.kPrf2 out; rm prog");
    expect_contains(must_run("kprf-report tree all.kPrf2"), "solve (inlined)");
    expect_lacks(must_run("kprf-report tree --no-inline all.kPrf2"), "solve");
    expect_lacks(must_run("for how in flat 'tree -f json' '-f folded' '-f callgrind'; do "
                          "kprf-report $how all.kPrf2; done 2>&1"),
                 "solve");
    expect_contains(must_run("kprf-report --name solve all.kPrf2"), "solve (inlined)");
    expect_contains(must_run("kprf-report callers solve -f csv -c relation,name all.kPrf2"),
                    "caller,main\nfunction,solve\n");
    expect_number(run("kprf-report callers solve --no-inline all.kPrf2").status, 2);
    expect_contains(
        must_run("kprf-report -o p.pb.gz all.kPrf2 2>/dev/null; go tool pprof -top p.pb.gz"),
        "solve (inline)");
    expect_contains(must_run("kprf-report diff --inline all.kPrf2 all.kPrf2 -n 0 -f csv"), "solve");
}

Test(reader_inlined, hooks_in_inlined_code_do_not_double_its_frames)
{
    record_phases("kprf-cc --all-functions gcc", "");
    yajl_val report = report_of("--inline out");

    expect_cpu(report, "main;solve;work;grind;burn", 180);
    expect_number(path_calls(report, "main;solve"), 1);
    expect_lacks(must_run("kprf-report tree --min-share 5 out"), "inlined");
}

Test(reader_inlined, lines_gives_the_nearest_line_of_the_program_itself)
{
    write_file("own.cpp",
               "#include <cstring>\n#include <ctime>\n#include <numeric>\nunsigned data[1 << 16];\n"
               "int main(int count, char **) { while (clock() < CLOCKS_PER_SEC / 20)\n"
               "std::partial_sum(data, data + (count << 16), data);\nwhile (clock() < "
               "CLOCKS_PER_SEC / 10)\n"
               "memset(data, count, sizeof data * count); }\n");
    must_run("g++ -O2 -g own.cpp -o prog; kprf run -q -o out ./prog");
    const char *rows = must_run("kprf-report lines -f csv -c module,location,own_location out");
    must_run("grep -E '^prog,stl_numeric.h:[0-9]+,own.cpp:6$' <<<'%s'", rows);
    must_run("grep -E '^libc.so.6,.*,own.cpp:8$' <<<'%s'", rows);
}
