/* KPRF_EXCLUDE and KPRF_EXCLUDE_FILE. */
#include "scenes.h"

static size_t function_count(yajl_val report)
{
    return json_length(report, "functions");
}

Test(runtime_exclude, suggest_writes_a_file_that_leaves_them_out)
{
    static const char *const compilers[] = {"kprf-cc g++", "kprf-cc clang++"};

    write_file("tiny.cpp", "template <int N> struct T { static int get(int x) { return x; } };\n"
                           "int main() { int s = 0; for (int i = 0; i < 500000; i++)\n"
                           "  s += T<1>::get(0) + [](int y) { return y; }(0); return s; }\n");
    for (size_t i = 0; i < 2; i++) {
        must_run("%s tiny.cpp -o prog", compilers[i]);
        expect_number(function_count(play("./prog")), 3);
        cr_expect_str_eq(must_run("kprf-report suggest out >list; grep -c ^_Z list"), "2\n");
        yajl_val report = play("KPRF_EXCLUDE_FILE=list ./prog");
        expect_number(function_count(report), 1);
        expect_number(json_int(report, "losses.calls"), 0);
    }
}

Test(runtime_exclude, time_and_callees_go_to_the_caller)
{
    build_scenes("kprf-cc gcc", "tiny.c");
    yajl_val report = play("KPRF_SAMPLE_HZ=1000 KPRF_EXCLUDE='un?v[a-f]n, he*' ./prog hot");

    cr_expect(!find_function(report, "uneven") && !find_function(report, "heavy"));
    expect_number(path_calls(report, "main;hot;mix"), 1000000);
    cr_expect(function_int(report, "hot", "total_ns") - function_int(report, "mix", "total_ns") >=
              90 * MS);
}

/* Each name that a report shows, whole or short, leaves out that function and no other. */
static void check_pasted_names(const char *compiler)
{
    must_run("%s " EXTRAS "names.cpp -o prog", compiler);
    yajl_val all = play("./prog");
    size_t count = function_count(all);

    expect_number(count, 12);
    must_run("kprf-report -n 0 -c name out >short");
    for (size_t i = 0; i < count; i++) {
        const char *name = json_text(json_item(all, "functions", i), "name");
        write_file("list", text_of("%s # as the report has it\n", name));
        yajl_val report = play("KPRF_EXCLUDE_FILE=list ./prog");
        cr_expect(!find_function(report, name) && function_count(report) == count - 1, "%s", name);
    }
}

Test(runtime_exclude, takes_cxx_names_as_reports_show_them)
{
    check_pasted_names("kprf-cc g++");
    check_pasted_names("kprf-cc clang++");
    expect_number(function_count(play("KPRF_EXCLUDE='geo::Vec<*>::*' ./prog")), 5);
    expect_number(function_count(play("KPRF_EXCLUDE='*::operator<,geo::first,label' ./prog")), 9);
    expect_number(function_count(play("KPRF_EXCLUDE='geo::Vec::operator\\*' ./prog")), 11);
}

Test(runtime_exclude, reads_a_file_however_an_editor_saved_it)
{
    static const char *const writers[] = {
        "printf '\\xef\\xbb\\xbfholder\\r\\n\\r\\n# main\\r\\n  lab*  # why\\r\\n'",
        "printf 'holder\\rlabel'", "printf '\"holder\";\\n\\tlabel,\\xc2\\xa0\\n'",
        "printf 'holder\\r\\nlabel\\r\\n' | iconv -t UTF-16",
        "printf 'holder\\nlabel\\n' | iconv -t UTF-16BE"};

    must_run("kprf-cc g++ " EXTRAS "names.cpp -o prog");
    for (size_t i = 0; i < sizeof writers / sizeof *writers; i++) {
        yajl_val report = play(text_of("%s >list; KPRF_EXCLUDE_FILE=list ./prog", writers[i]));
        cr_expect(function_count(report) == 10 && !find_function(report, "holder(int)"), "%s",
                  writers[i]);
    }
    expect_contains(run("KPRF_EXCLUDE_FILE=absent ./prog").err, "absent: No such file");
}
