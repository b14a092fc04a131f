/* `source NAME`, and the same figures in callgrind's format. */
#include <stdlib.h>

#include "report.h"

#define MS 1e6

static void record(const char *compiler, const char *options)
{
    must_run("rm -rf out; mkdir -p src; cp $ROOT/tests/programs/inlined/phases.c src; "
             "kprf-cc %s -O2 -g $PWD/src/phases.c -o prog; kprf run -q -o out %s ./prog lines",
             compiler, options);
}

static yajl_val line_with(yajl_val report, const char *words)
{
    for (size_t i = 0; i < json_length(report, "lines"); i++) {
        yajl_val line = json_item(report, "lines", i);
        if (!json_is_null(line, "source") && strstr(json_text(line, "source"), words))
            return line;
    }
    cr_assert_fail("no line has \"%s\"", words);
    return NULL;
}

static double ms_of(yajl_val report, const char *words, const char *key)
{
    return (double)json_int(line_with(report, words), key) / MS;
}

/* `count` has CPU times, which load does not move. */
Test(reader_source, gives_each_line_its_own_time_and_that_of_its_callees)
{
    record("gcc", "--mode count");
    yajl_val report = report_of("source lines out");

    expect_between(ms_of(report, "/* short", "total_ns"), 25, 55);
    expect_between(ms_of(report, "/* long", "total_ns"), 95, 145);
    expect_between(ms_of(report, "/* long", "self_ns"), 0, 5);
    expect_between(ms_of(report, "/* own", "self_ns"), 55, 100);
    expect_number(ms_of(report, "/* idle", "total_ns"), 0);
    expect_contains(json_text(json_item(report, "lines", 0), "source"), "void lines(void)");
    expect_number(json_int(line_with(report, "/* the end"), "line"),
                  atoi(must_run("grep -n 'the end' src/phases.c")));
    expect_lacks(must_run("kprf-report source lines out"), "int main");
    expect_number(json_sum(report, "lines", "total_ns"),
                  function_int(report_of("out"), "lines", "total_ns"));
    expect_between(ms_of(report, "/* own", "self_ns") -
                       ms_of(report_of("source lines --inline out"), "/* own", "self_ns"),
                   -1, 1);
    expect_between(ms_of(report_of("source burn out"), "/* the loop", "self_ns"), 150, 280);
}

Test(reader_source, counts_the_calls_of_each_line_exactly_in_every_mode)
{
    const char *ways[][2] = {
        {"gcc", ""}, {"clang", "--mode exact"}, {"gcc -finstrument-functions", "--mode count"}};

    for (size_t i = 0; i < 3; i++) {
        record(ways[i][0], ways[i][1]);
        must_run("kprf-report merge -o all.kPrf2 out");
        yajl_val report = report_of("source lines all.kPrf2");
        expect_number(json_int(line_with(report, "/* often"), "calls"), 500000);
        expect_number(json_int(line_with(report, "/* seldom"), "calls"), 7);
        expect_number(json_int(line_with(report, "/* long"), "calls"), 1);
        expect_number(json_int(line_with(report, "/* idle"), "calls"), 0);
        if (i < 2)
            cr_expect(ms_of(report, "/* asleep", "total_ns") >= 30 &&
                      ms_of(report, "/* long", "total_ns") >= 119);
        expect_contains(must_run("kprf-report -o p.callgrind all.kPrf2 2>/dev/null; "
                                 "callgrind_annotate --threshold=100 p.callgrind | "
                                 "grep -A1 '/\\* often'"),
                        ":tick (500,000x)");
    }
}

static void expect_note(const char *options, const char *note, bool has_text)
{
    const char *text = must_run("kprf-report source lines %s out", options);

    cr_expect((strstr(text, "/* long") != NULL) == has_text, "%s", text);
    if (note)
        expect_contains(text, note);
    else
        expect_lacks(text, "The source");
}

Test(reader_source, says_when_the_file_is_missing_or_newer_and_follows_a_map)
{
    record("gcc", "");
    expect_note("", NULL, true);
    must_run("mkdir far; mv src far");
    expect_note("", "--source-map", false);
    expect_between(json_sum(report_of("source lines out"), "lines", "total_ns"), 200 * MS, 1e12);
    expect_note("--source-map /nowhere=/else:$PWD/=$PWD/far", NULL, true);
    expect_note("--source-map far", NULL, true);
    must_run("sed -i '1s/^/\\xef\\xbb\\xbf/; s/$/\\r/; s,/\\* long,& \\x1b[2J,' far/src/phases.c; "
             "touch -d tomorrow far/src/phases.c");
    expect_note("--source-map far", "newer than the binary", true);
    expect_contains(must_run("kprf-report source lines --source-map far out"),
                    "chew(120); /* long \\x1b[2J */\n");
}

Test(reader_source, never_shows_a_file_that_is_not_source)
{
    const char *names[] = {"secrets", "link.c", "binary.c", "pipe.c",
                           "include/c++/12/../../../secrets"};

    must_run("seq -f 'hunter%%g' 9 >secrets; ln -s secrets link.c; (cat secrets; printf '\\0') "
             ">binary.c; "
             "mkfifo pipe.c; mkdir -p include/c++/12");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        write_file(
            "prog.c",
            text_of("#include <time.h>\n#line 2 \"%s\"\nint main(void) { while (clock() < 20000)\n"
                    "for (volatile int i = 0; i < 99999; i++); }\n",
                    names[i]));
        must_run("rm -rf out; gcc -g prog.c -o prog; kprf run -q -o out ./prog");
        const char *shown =
            must_run("for how in 'source main' 'source main -f json' 'lines -c all' "
                     "'-f html --source'; do kprf-report $how out; done");
        cr_expect(!strstr(shown, "hunter"), "%s is shown", names[i]);
        cr_expect(strstr(shown, "is not a source file"), "%s gets no note", names[i]);
    }
}
