#include "report.h"

/* Contexts lie megabytes apart here, so their refs differ in high bits alone. */
Test(runtime_edges, a_million_paths_keep_their_own_counts)
{
    must_run("gcc -O2 -finstrument-functions $ROOT/tests/workloads/branching.c $ARCHIVE -o prog && "
             "KPRF_FILE=out.kPrf2 ./prog 19");
    yajl_val report = report_of("--depth 1 out.kPrf2");

    expect_number(calls_of(report, "left"), 1 << 19);
    expect_number(calls_of(report, "right"), (1 << 19) - 1);
    expect_number(json_int(report, "losses.calls"), 0);
    expect_number(json_int(report, "losses.contexts"), 0);
    expect_contains(must_run("kprf-report info out.kPrf2"), "1,048,576\nthreads");
}
