/* Live statistics, through kprf.h. */
#include "scenes.h"

static void expect_statistic(const char *name, const char *value)
{
    must_run("kprf-report stats -f csv -c name,value out | tr -d '\\r' | grep -x '%s,%s'", name,
             value);
}

Test(runtime_statistics, lose_no_update_and_survive_a_kill)
{
    build_scenes("kprf-cc gcc", "statistics.c");
    play_to(137, "./prog threads kill");
    expect_statistic("events", "4000000");
    expect_statistic("depth", "-3");
    expect_statistic("cache", "1099511627776");
    expect_statistic("busy", "1500");
    expect_contains(must_run("kprf-report -f json out"), "\"events\"");
    expect_contains(must_run("kprf-report out"), "events");
    expect_contains(must_run("kprf-report tree out"), "events");
    must_run("KPRF_MODE=off ./prog threads");
}

Test(runtime_statistics, may_be_thousands)
{
    build_scenes("clang $SHARED", "statistics.c");
    play("./prog many");
    expect_statistic("s9999", "19998");
}

Test(runtime_statistics, of_a_child_are_its_own_and_its_parents_are_read_by_pid)
{
    build_scenes("kprf-cc clang", "statistics.c");
    play("KPRF_FILE=$'out/two\\nlines %p' ./prog family; exit $?");
    expect_statistic("events", "101");
}
