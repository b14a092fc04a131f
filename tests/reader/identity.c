/* One function is one row, and two functions are two, whatever compilers and linkers do. */
#include "handmade.h"

#define MS 1000000

static yajl_val build_and_run(const char *command)
{
    must_run("%s -o prog && KPRF_FILE=p.kPrf2 ./prog", command);
    return report_of("p.kPrf2");
}

static int count_rows(yajl_val report, const char *start)
{
    int count = 0;

    for (size_t i = 0; i < json_length(report, "functions"); i++)
        count += strncmp(json_text(json_item(report, "functions", i), "name"), start,
                         strlen(start)) == 0;
    return count;
}

Test(reader_identity, clones_of_a_recursive_function_are_one_row)
{
    static const char *const flags[] = {"-O3 -g", "-O3", "-O3 -flto -g"};

    write_file("p.c",
               "#include <unistd.h>\nvolatile int sink;\n#define APART __attribute__((noinline))\n"
               "APART static void nap(void) { usleep(20000); sink++; }\n"
               "APART static void descend(int n) { if (n) descend(n - 1); else nap(); sink++; }\n"
               "int main(void) { descend(6); return 0; }\n");
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        yajl_val report = build_and_run(text_of("kprf-cc gcc %s p.c", flags[i]));
        if (i == 0)
            expect_contains(must_run("nm prog"), "descend.constprop");
        expect_number(count_rows(report, "descend"), 1);
        expect_number(calls_of(report, "descend"), 7);
        expect_between(function_int(report, "descend", "total_ns"), 19 * MS,
                       function_int(report, "main", "total_ns"));
    }
}

/* The symbols are spelled out, as whether gcc splits a function depends on its version. */
Test(reader_identity, a_head_and_its_part_are_one_call)
{
    write_file("p.c", "volatile int sink;\n#define APART __attribute__((noipa))\n"
                      "static void rest(int n) __asm__(\"walk.part.0\");\n"
                      "APART void leaf(void) { sink++; }\n"
                      "APART static void rest(int n) { leaf(); if (n > 1) rest(n - 1); sink++; }\n"
                      "APART void walk(int n) { if (n) rest(n); sink++; }\n"
                      "int main(void) { walk(0); walk(1); walk(3); rest(1); return 0; }\n");
    yajl_val report = build_and_run("kprf-cc gcc -O2 p.c");

    expect_number(count_rows(report, "walk"), 1);
    expect_number(path_calls(report, "main;walk"), 4);
    expect_number(path_calls(report, "main;walk;leaf"), 3);
    expect_number(calls_of(report, "walk"), 6);
    expect_number(function_int(report, "walk", "timed_calls"), 6);
    must_run("rm prog");
    expect_number(calls_of(report_of("p.kPrf2"), "walk"), 6);
}

Test(reader_identity, a_part_adds_neither_time_nor_durations_to_its_head)
{
    struct handmade *file = handmade_new();
    kprf_ref head = handmade_call(file, 0, "f", 10, 900);
    kprf_ref part = handmade_call(file, head, "f.part.0", 4, 800);
    kprf_ref of_head = ADD_RECORD(file, BUCKETS, kprf_buckets, .calls = {[9] = 6, [15] = 4});
    kprf_ref of_part = ADD_RECORD(file, BUCKETS, kprf_buckets, .calls = {[14] = 4});

    ADD_RECORD(file, TALLIES, kprf_tally, 9, 15, 1, 9, {of_head},
               .function = function_of(file, head));
    ADD_RECORD(file, TALLIES, kprf_tally, 14, 14, 14, 14, {of_part},
               .function = function_of(file, part));
    handmade_write(file, "p.kPrf2");
    cr_expect_str_eq(must_run("kprf-report -f csv -c name,calls,self,total,p50,max | tail -n +2"),
                     "f,10,900,900,9,15\n");
}

Test(reader_identity, clones_stay_with_the_static_function_of_their_own_file)
{
    write_file("part.c",
               "extern volatile int sink;\n"
               "__attribute__((noinline)) static void helper(int k) { sink += k; }\n"
               "void ENTRY(void) { for (int i = 0; i < CALLS; i++) helper(ARGUMENT); }\n");
    write_file(
        "main.c",
        "volatile int sink;\nvoid one(void), two(void);\nint main(void) { one(); two(); }\n");
    for (int debug = 0; debug <= 2; debug += 2) {
        must_run(
            "cp part.c a.c; cp part.c b.c; cc='kprf-cc gcc -O3 -g%d'; "
            "$cc -c -DENTRY=one -DCALLS=30 -DARGUMENT=sink a.c && "
            "$cc -c -DENTRY=two -DCALLS=500 -DARGUMENT=7 b.c && nm b.o | grep helper.constprop",
            debug);
        yajl_val report = build_and_run("kprf-cc gcc main.c a.o b.o");
        expect_number(count_rows(report, "helper"), 2);
        expect_number(path_calls(report, "main;two;helper"), 500);
    }
}

Test(reader_identity, namesakes_and_numbered_regions_stay_apart_in_exports)
{
    static const char *const regions[] = {"phase 1", "phase 2", "phase_2"};
    struct handmade *file = handmade_new();
    kprf_ref top = handmade_call(file, 0, "main", 1, 100);

    handmade_call(file, top, "helper", 30, 10);
    handmade_call(file, top, "helper", 500, 9);
    handmade_call(file, top, "_ZL4pickv", 7, 8);
    handmade_call(file, top, "_ZL4pickv", 8, 7);
    for (uint64_t i = 0; i < 3; i++) {
        kprf_ref name = handmade_string(file, regions[i]);
        handmade_context(file, top, ADD_RECORD(file, FUNCTIONS, kprf_function, .name = name), 2 + i,
                         1);
    }
    handmade_write(file, "p.kPrf2");
    const char *folded = must_run("kprf-report -f folded -m calls | tee folded");
    expect_contains(folded, "main;phase_1 2\n");
    cr_expect_str_eq(must_run("sed 's/ [0-9]*$//' folded | sort -u | grep -cvE ' [0-9.]+$'"),
                     "8\n");
    cr_expect_str_eq(
        must_run("kprf-report -m calls -o p.pb.gz && go tool pprof -top -nodefraction=0 p.pb.gz | "
                 "awk '/helper|pick/ { print $1 }' | paste -sd ' '"),
        "500 30 8 7\n");
}

Test(reader_identity, folded_code_names_every_candidate)
{
    write_file("p.c", "volatile int sink;\n#define APART __attribute__((noinline))\n"
                      "APART void abort_launch(int x) { sink = x * 3; }\n"
                      "APART void draw_frame(int x) { sink = x * 3; }\n"
                      "void other_name(int) __attribute__((weak, alias(\"draw_frame\")));\n"
                      "int main(int argc, char **argv) {\n"
                      "    for (int i = 0; i < 1000; i++) draw_frame(i);\n"
                      "    if (argc > 5) abort_launch(1);\n}\n");
    yajl_val report = build_and_run(
        "kprf-cc gcc -O2 -fno-ipa-icf -g -ffunction-sections -fuse-ld=lld -Wl,--icf=all p.c");

    expect_number(calls_of(report, "abort_launch") + calls_of(report, "draw_frame"), 0);
    expect_number(calls_of(report, "abort_launch or draw_frame") +
                      calls_of(report, "draw_frame or abort_launch"),
                  1000);
    must_run("kprf-report merge -o all p.kPrf2 && rm prog");
    for (int i = 0; i < 2; i++)
        cr_expect_str_eq(must_run("kprf-report -f csv -c calls --name %s all",
                                  i ? "draw_frame" : "abort_launch"),
                         "calls\n1000\n");
}

Test(reader_identity, a_weak_alias_is_no_folded_function)
{
    write_file("p.c", "volatile int sink;\n"
                      "__attribute__((noinline)) void work_hard(void) { sink++; }\n"
                      "void work(void) __attribute__((weak, alias(\"work_hard\")));\n"
                      "int main(void) { work(); }\n");
    yajl_val report = build_and_run("kprf-cc gcc -O2 p.c");

    expect_number(calls_of(report, "work") + calls_of(report, "work_hard"), 1);
}

Test(reader_identity, a_name_kept_for_old_programs_is_no_folded_function)
{
    write_file("l.c", "void give_back(void) {}\n"
                      "__asm__(\".symver give_back, old_give_back@V1\");\n");
    write_file("p.c", "void give_back(void);\nint main(void) { give_back(); }\n");
    write_file("versions", "V1 { global: give_back; old_give_back; local: *; };\n");
    for (int is_stripped = 0; is_stripped < 2; is_stripped++) {
        must_run("kprf-cc gcc -O2 -shared -fPIC %s l.c -Wl,--version-script=versions -o libl.so",
                 is_stripped ? "-s" : "");
        expect_number(calls_of(build_and_run("kprf-cc gcc p.c ./libl.so"), "give_back"), 1);
    }
}

Test(reader_identity, rust_names_are_readable_in_both_manglings)
{
    struct handmade *file = handmade_new();

    handmade_call(file, 0, "_ZN3mix16Mixer$LT$u64$GT$4stir17h534944a8d31d0bf8E.llvm.77", 1, 20);
    handmade_call(file, 0, "_RNvMCs7c7x8ejSF6a_3mixINtB2_5MixeryE4stir", 1, 10);
    handmade_write(file, "p.kPrf2");
    cr_expect_str_eq(must_run("kprf-report -c name | tail -2"),
                     "mix::Mixer<u64>::stir\n<mix::Mixer<u64>>::stir\n");
}

Test(reader_identity, debug_sections_may_be_compressed_with_zstd)
{
    write_file("p.c", "volatile int sink;\n\n__attribute__((noinline)) static void measure(int x) "
                      "{ sink += x; }\n"
                      "int main(int argc, char **argv) { measure(argc); }\n");
    yajl_val report = build_and_run("kprf-cc gcc -O2 -g3 -Wl,--compress-debug-sections=zstd p.c");

    must_run("readelf -t prog | grep ZSTD");
    expect_number(function_int(report, "measure", "line"), 3);
}

Test(reader_identity, wrappers_and_deep_templates_get_short_labels)
{
    write_file("p.cpp",
               "#include <functional>\n#include <map>\n#include <string>\n#include "
               "<thread>\n#include <vector>\n"
               "struct Job { void operator()(int) {} };\n"
               "template <class T> using Deep = std::map<std::string, "
               "std::vector<std::map<std::string, T>>>;\n"
               "int main() {\n"
               "    std::thread(Job(), 1).join();\n"
               "    std::thread([] {}).join();\n"
               "    std::function<void(int)> job = Job(); job(1);\n"
               "    Deep<int> a; Deep<long> b; a[\"x\"].resize(1); b[\"x\"].resize(1);\n}\n");
    build_and_run("kprf-cc g++ -O0 -pthread p.cpp");
    const char *labels =
        must_run("kprf-report -n 0 -w 0 -c name | sed -n '/^function$/,/^$/p' | tee labels");

    expect_contains(labels, "\nstd::thread<Job>::_M_run");
    expect_contains(labels, "\nstd::thread<main::{lambda()#1}>::_M_run");
    expect_contains(labels, "\nstd::function<Job>::_M_invoke");
    cr_expect_str_eq(must_run("awk 'length > 200' labels; sort labels | uniq -d"), "");
    must_run("kprf-report -n 0 -w 0 -c name --full-names | awk 'length > 255' | grep -c .");
    expect_contains(must_run("kprf-report -c name --name std::_Function_handler::_M_invoke"),
                    "std::function<Job>");
}
