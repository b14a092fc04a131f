/* Code that a program generates and names in /tmp/perf-PID.map. */
#include <unistd.h>

#include "report.h"

#define WHOLE_PATH ";main;run_script;script_outer;trampoline;script_loop a.js:3 "

static void build(void)
{
#ifndef __x86_64__
    cr_skip_test("the code is written for x86-64");
#endif
    must_run("gcc -O2 -fno-omit-frame-pointer $ROOT/tests/programs/generating.c -o prog");
}

/* The heaviest path. `before` runs while the map is there, and the report after it is gone. */
static const char *heaviest(const char *how, const char *before)
{
    return must_run("rm -rf out; map=$(kprf run -q -o out ./prog %s 2>/dev/null); %s; rm $map; "
                    "kprf-report -f folded out 2>/dev/null | awk '!/pre-empted/ { print $NF, $0 }' "
                    "| sort -n | tail -1",
                    how, before);
}

TestSuite(reader_generated, .init = build);

Test(reader_generated, has_its_names_and_callers_once_the_map_is_gone)
{
    expect_contains(heaviest("", "true"), WHOLE_PATH);
    expect_contains(heaviest("kill", "kprf-report merge -o all out; rm -r out; mv all out"),
                    WHOLE_PATH);
}

Test(reader_generated, takes_no_name_from_a_map_that_is_not_its_own)
{
    const char *report = "kprf-report merge -o all out; rm -r out; mv all out";

    expect_contains(heaviest("stale", report), ";main;run_script;[unknown]");
    if (geteuid() == 0)
        expect_contains(heaviest("foreign", report), ";main;run_script;[unknown]");
}
