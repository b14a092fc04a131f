/* Builds and pipelines: which commands took the time. */
#include <stdio.h>
#include <stdlib.h>

#include "safety.h"

static void build_tools(void)
{
    must_run("for name in brief burn timed; do gcc -O2 -D_GNU_SOURCE -DNAME=$name " SAFETY
             "tools.c -o $name || exit 1; done");
}

static yajl_val command_named(yajl_val report, const char *name)
{
    for (size_t i = 0; i < json_length(report, "commands"); i++)
        if (strcmp(json_text(json_item(report, "commands", i), "name"), name) == 0)
            return json_item(report, "commands", i);
    cr_assert_fail("no command %s in:\n%s", name, must_run("kprf report out"));
    return NULL;
}

static void expect_kernels_figure(yajl_val report, const char *name, int64_t runs)
{
    double kernel = strtod(read_file(text_of("%s.ns", name)), NULL);

    expect_number(json_int(command_named(report, name), "runs"), runs);
    expect_between(json_int(command_named(report, name), "cpu_ns"), 0.9 * kernel, 1.1 * kernel);
}

Test(runtime_builds, each_command_has_the_cpu_time_that_the_kernel_reports)
{
    build_tools();
    must_run(
        "kprf run -q -o out sh -c './timed 200 ./brief >brief.ns; ./timed 2 ./burn 40 >burn.ns'");
    must_run("kprf report merge out -o merged.kPrf2");
    FOR_EACH(input, "out", "merged.kPrf2")
    {
        yajl_val report = report_of("%s", *input);
        expect_kernels_figure(report, "brief", 200);
        expect_kernels_figure(report, "burn", 2);
        expect_between(json_int(command_named(report, "brief"), "brief_runs"), 100, 197);
        expect_number(json_int(command_named(report, "burn"), "brief_runs"), 0);
        expect_number(json_int(report, "overhead_ns"), json_sum(report, "commands", "overhead_ns"));
    }
    expect_between(strtol(must_run("ls -A out | wc -l"), NULL, 10), 48, 200);
    must_run("kprf report out | head -12 | grep -E ' 200 .* brief$'");
    must_run(
        "kprf report processes -w 0 out | grep -m1 ' finished ' | grep -E 'burn 40|timed 200'");
}

Test(runtime_builds, paths_start_with_their_command_only_if_there_are_several)
{
    build_tools();
    must_run("kprf run -q -o out sh -c './burn 30; ./brief; true'");
    cr_expect_str_eq(must_run("kprf report -f folded out | sed 's/[; ].*//' | sort -u"),
                     "brief\nburn\nsh\n");
    must_run("kprf report tree --depth 1 -f csv out | grep -w burn");
    must_run("kprf run -q -o out env ./burn 30");
    must_run("kprf report -f folded out | grep 'main;spin' && ! kprf report -f folded out | grep "
             "'^burn'");
}

Test(runtime_builds, a_program_that_has_been_brief_is_recorded_once_it_is_not)
{
    build_tools();
    FOR_EACH(way, "60", "60 thread", "60 fork")
    {
        must_run("kprf run -q -o out sh -c './timed 70 ./burn 0 fork; ./burn %s; true'", *way);
        yajl_val report = report_of("out");
        cr_expect(json_int(command_named(report, "burn"), "brief_runs") > 0);
        expect_between(function_int(report, "spin", "total_cpu_ns"), 20e6, 200e6);
    }
}

Test(runtime_builds, counts_stay_exact_however_many_processes_there_are)
{
    build_tools();
    must_run("kprf-cc gcc -O2 -D_GNU_SOURCE -DNAME=burn " SAFETY "tools.c -o rebuilt");
    must_run("kprf run -q -o out sh -c './timed 70 ./rebuilt 0; true'");
    expect_number(calls_of(report_of("out"), "spin"), 70);
    must_run("kprf run -q -o out --calls atoi@burn ./timed 70 ./burn 0");
    expect_number(calls_of(report_of("out"), "atoi"), 70);
    must_run("kprf run -q -o out --ledger off ./timed 70 ./brief");
    expect_number(json_int(command_named(report_of("out"), "brief"), "brief_runs"), 0);
    cr_expect_str_eq(must_run("find out -name '*ledger' -o -name '*brief-runs*'"), "");
}

Test(runtime_builds, the_time_of_a_program_that_cannot_be_recorded_is_shown_as_such)
{
    build_tools();
    must_run("gcc -O2 -static -D_GNU_SOURCE -DNAME=burn " SAFETY "tools.c -o static && "
             "kprf run -q -o out sh -c './static 80; ./brief; true'");
    expect_between(json_int(command_named(report_of("out"), "[not recorded]"), "cpu_ns"), 72e6,
                   100e6);
}

Test(runtime_builds, a_command_has_its_own_memory_and_not_that_of_its_large_parent)
{
    build_tools();
    write_file("large.c", "#include <spawn.h>\n"
                          "#include <stdlib.h>\n"
                          "#include <string.h>\n"
                          "#include <sys/wait.h>\n"
                          "int main(int count, char **words, char **variables) {\n"
                          "    char *brief[] = {\"./brief\", NULL};\n"
                          "    memset(malloc(200 << 20), 1, 200 << 20);\n"
                          "    for (int i = 0; i < 100; i++, wait(NULL))\n"
                          "        posix_spawn(NULL, *brief, NULL, NULL, brief, variables);\n"
                          "}\n");
    must_run("gcc -O0 -fno-builtin large.c -o large && kprf run -q -o out ./large");
    yajl_val report = report_of("out");

    cr_expect(json_int(command_named(report, "brief"), "brief_runs") > 0);
    expect_between(json_int(command_named(report, "brief"), "peak_resident_bytes"), 5e5, 30e6);
    expect_between(json_int(command_named(report, "large"), "peak_resident_bytes"), 200e6, 250e6);
}

Test(runtime_builds, planning_what_to_instrument_is_overhead)
{
    must_run("kprf run -q -o out --instrument '*' sh -c 'gcc -E -xc /dev/null; true' && "
             "kprf report merge out -o merged.kPrf2");
    FOR_EACH(input, "out", "merged.kPrf2")
    {
        cr_expect(!strstr(must_run("kprf report %s", *input), "[not recorded]"));
        yajl_val compiler = command_named(report_of("%s", *input), "cc1");
        cr_expect(json_int(compiler, "overhead_ns") > json_int(compiler, "cpu_ns") / 2);
    }
}
