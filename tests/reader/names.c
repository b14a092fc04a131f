/* Names, files and lines, from real binaries and from symbols. */
#include "handmade.h"

#define TWIN_LINE 11

static void build_named(const char *compiler)
{
    must_run("cp $ROOT/tests/programs/named.c one.c; cp one.c two.c; set -- %s -O2 "
             "-finstrument-functions; "
             "\"$@\" -DSECOND -c two.c && \"$@\" one.c two.o $ARCHIVE -o prog",
             compiler);
}

/* Runs the commands while ./prog waits, and then kills it. */
static const char *while_waiting(const char *commands)
{
    return must_run(
        "rm -f ready; mkfifo ready; KPRF_FILE=p.kPrf2 ./prog wait >ready & read <ready; %s; "
        "status=$?; kill -9 $!; wait $! 2>/dev/null; exit $status",
        commands);
}

static void expect_twins(const char *options)
{
    cr_expect_str_eq(
        must_run("kprf-report %s -f csv -c name,calls,location --name twin -s calls p.kPrf2",
                 options),
        text_of("name,calls,location\ntwin,2,two.c:%d\ntwin,1,one.c:%d\n", TWIN_LINE, TWIN_LINE));
}

Test(reader_names, each_compiler_gives_files_and_lines)
{
    const char *compilers[] = {"gcc -g", "gcc -gdwarf-4 -gz -no-pie", "clang -g", "gcc -g -flto",
                               "gcc -g -gsplit-dwarf"};

    for (size_t i = 0; i < sizeof compilers / sizeof *compilers; i++) {
        build_named(compilers[i]);
        must_run("KPRF_FILE=p.kPrf2 ./prog");
        expect_twins("");
    }
    expect_contains(must_run("kprf-report p.kPrf2"), "[two.c]");
}

Test(reader_names, an_inline_function_of_libc_is_named_wherever_its_address_lies)
{
    const char *compilers[] = {"clang", "clang -fno-pie -no-pie"};

    for (size_t i = 0; i < 2; i++) {
        build_named(compilers[i]);
        must_run("KPRF_FILE=p.kPrf2 ./prog");
        expect_number(edge_calls(report_of("p.kPrf2"), "main", "atoi"), 1);
    }
}

Test(reader_names, a_rebuilt_binary_leaves_the_names_and_gives_no_lines)
{
    build_named("gcc -g");
    must_run("KPRF_FILE=p.kPrf2 ./prog; mkdir kept; cp prog kept");
    build_named("gcc -g -fno-plt");
    yajl_val report = report_of("p.kPrf2");
    expect_number(calls_of(report, "twin"), 3);
    cr_expect(json_is_null(find_function(report, "twin"), "file"));
    expect_twins("--debug-dir nowhere:kept");
}

Test(reader_names, a_stripped_binary_is_named_from_its_debug_file)
{
    build_named("gcc -g");
    must_run("mkdir far; objcopy --only-keep-debug prog far/symbols; strip prog; "
             "objcopy --add-gnu-debuglink=far/symbols prog; KPRF_FILE=p.kPrf2 ./prog");
    const char *bare = must_run("kprf-report p.kPrf2");
    expect_contains(bare, "prog+0x");
    expect_contains(bare, "--debug-dir");
    must_run("mkdir .debug; cp far/symbols .debug");
    expect_twins("");
    must_run("id=$(readelf -n prog | awk '/Build ID/ {print $3}'); rm prog; "
             "install -D far/symbols store/.build-id/${id:0:2}/${id:2}.debug; "
             "install -D far/symbols server/buildid/$id/debuginfo");
    expect_twins("--debug-dir store");

    const char *server = "DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache";
    expect_lacks(must_run("%s kprf-report p.kPrf2", server), "twin");
    struct outcome asked = run("%s kprf-report --debuginfod p.kPrf2", server);
    if (strstr(asked.err, "needs libdebuginfod"))
        cr_skip_test("libdebuginfod is not installed");
    expect_contains(asked.out, "twin");
}

Test(reader_names, without_a_build_id_only_an_unchanged_binary_is_believed)
{
    build_named("gcc -g -Wl,--build-id=none");
    while_waiting("true");
    expect_twins("");
    expect_lacks(must_run("touch -d tomorrow prog; kprf-report p.kPrf2"), "twin");
}

Test(reader_names, a_running_and_then_killed_process_is_named_from_its_binary)
{
    build_named("gcc -g");
    yajl_val live = parse_json(while_waiting("sleep 0.2; kprf-report -f json p.kPrf2"));
    cr_expect_str_eq(json_text(json_item(live, "processes", 0), "state"), "running");
    expect_between(function_int(live, "wait_for_ever", "total_ns"), 0.19e9, 200e9);
    expect_twins("");
    const char *killed = must_run("kprf-report p.kPrf2");
    expect_contains(killed, "did not finish");
    expect_contains(killed, "main > wait_for_ever");
}

Test(reader_names, samples_name_the_code_of_libc_under_its_caller)
{
    build_named("gcc -g");
    must_run("KPRF_MODE=count KPRF_FILE=p.kPrf2 ./prog fill");
    expect_contains(must_run("kprf-report callers fill -f csv -c relation,name | grep -m1 callee"),
                    "memset");
    expect_contains(must_run("kprf-report lines -n 1 -f csv -c module,file"), "libc.so.6");
}

Test(reader_names, lines_shows_the_source_only_while_it_is_unchanged)
{
    write_file("spin.c",
               "#include <time.h>\nint main(void) {\n  while (clock() < CLOCKS_PER_SEC / 5)\n"
               "\tfor (volatile int i = 0; i < 1000000; i++);\r\n}\n");
    must_run("gcc -g -finstrument-functions spin.c $ARCHIVE -o prog; KPRF_SAMPLE_HZ=1000 ./prog");
    cr_expect_str_eq(must_run("kprf-report lines -n 1 -f csv -c location,source | tail -1"),
                     "spin.c:4,\"for (volatile int i = 0; i < 1000000; i++);\"\n");
    expect_lacks(must_run("touch -d tomorrow spin.c; kprf-report lines"), "volatile");
}

Test(reader_names, labels_are_short_and_keep_overloads_apart)
{
    static const char *const cases[][2] = {
        {"f", "f"},
        {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back"},
        {"_Z4areai", "area(int)"},
        {"_Z4aread", "area(double)"},
        {"_Z4makeIiEvv", "make<int>"},
        {"_Z4makeIdEvv", "make<double>"},
        {"_ZN12_GLOBAL__N_16hiddenEv", "hidden"},
        {"_ZltI3BoxEbRKT_S3_", "operator<"},
        {"_ZN3BoxIiEptEv", "Box::operator->"},
        {"_ZN3BoxIiElsEi", "Box::operator<<"},
        {"_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()"},
        {"_Z4nameB5cxx11v.constprop.0.isra.0", "name"},
        {"copy", "copy"},
        {"copy.llvm.123", "copy [.llvm.123]"},
        {"split.part.0", "split.part.0"},
        {"_Z3putRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE", "put(std::string const&)"},
        {"_Z3putSt17basic_string_viewIwSt11char_traitsIwEERSo",
         "put(std::wstring_view, std::ostream&)"},
        {"_Zbroken", "_Zbroken"},
    };
    struct handmade *file = handmade_new();
    const char *labels = "function\n";

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        handmade_call(file, 0, cases[i][0], 1, 1000 - i);
        labels = text_of("%s%s\n", labels, cases[i][1]);
    }
    handmade_write(file, "p.kPrf2");
    cr_expect_str_eq(must_run("kprf-report -c name | tail -n +4"), labels);
    const char *whole = "std::vector<int, std::allocator<int> >::push_back(int const&)";
    expect_contains(must_run("kprf-report --full-names --name push_back"), whole);
    yajl_val report = report_of("p.kPrf2");
    expect_number(calls_of(report, whole), 1);
    expect_number(calls_of(report, "copy"), 2);
    cr_expect_str_eq(json_text(find_function(report, "name[abi:cxx11]()"), "symbol"), cases[11][0]);
}

Test(reader_names, a_symbol_that_spells_an_endless_name_stays_as_it_is)
{
    struct handmade *file = handmade_new();
    const char *symbol = "_Z1f1AIiiE";

    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
        symbol = text_of("%sS_IS%c_S%c_E", symbol, *digit, *digit);
    handmade_call(file, 0, symbol, 1, 1);
    handmade_write(file, "p.kPrf2");
    expect_number(calls_of(report_of("p.kPrf2"), symbol), 1);
}

Test(reader_names, a_stripped_binary_is_named_from_the_symbols_that_it_keeps_compressed)
{
    build_named("gcc");
    must_run("objcopy --only-keep-debug prog table; xz table; "
             "objcopy --strip-all --add-section .gnu_debugdata=table.xz prog; "
             "KPRF_FILE=p.kPrf2 ./prog");
    expect_number(calls_of(report_of("p.kPrf2"), "twin"), 3);
}

Test(reader_names, a_procedure_of_a_fortran_module_goes_by_its_own_name)
{
    write_file("prog.f90", "module grid\ncontains\nsubroutine relax(x)\nx = x / 2\nend subroutine\n"
                           "end module\nprogram heat\nuse grid\nx = 1\ncall relax(x)\nend\n");
    must_run("kprf-cc gfortran -g prog.f90 -o prog; kprf run -q -o out ./prog");
    expect_number(calls_of(report_of("--name relax out"), "grid::relax"), 1);
    must_run("kprf run -q -o less --exclude grid::relax ./prog");
    expect_number(calls_of(report_of("less"), "grid::relax"), 0);
}

/* The two libraries have one size, and the second is the older. */
Test(reader_names, a_replaced_library_gives_no_names_and_says_so)
{
    write_file(
        "part.c",
        "#include <time.h>\n__attribute__((noipa)) static void NAME(void) {\n"
        "for (clock_t end = clock() + 50000; clock() < end;)\n"
        "for (volatile int i = *__func__; i < 99999; i++); }\nvoid work(void) { NAME(); }\n");
    write_file("main.c",
               "#include <dlfcn.h>\n#include <stdlib.h>\nint main(int argc, char **argv) {\n"
               "void (*work)(void) = dlsym(dlopen(argv[1], RTLD_NOW), \"work\");\n"
               "system(argv[2]); work(); system(argv[3]); }\n");
    must_run("gcc main.c -o prog -ldl");
    for (int round = 0; round < 4; round++) {
        const char *replace = "mv omega.so alpha.so";
        run("rm -rf out; for name in omega alpha; do gcc -shared -fPIC -DNAME=$name part.c -o "
            "$name.so "
            "-Wl,--build-id=%s; done; touch -d yesterday omega.so; "
            "kprf run -q -o out ./prog $PWD/alpha.so '%s' '%s; kill -9 $PPID'",
            round & 1 ? "sha1" : "none", round & 2 ? replace : "true",
            round & 2 ? "true" : replace);
        const char *report = must_run("kprf-report -c name out | tr '\\n' ' '");
        expect_lacks(report, " omega ");
        expect_contains(report, "alpha.so have no name");
    }
}
