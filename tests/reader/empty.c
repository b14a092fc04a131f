/* A report with no rows says why and what to do next, and CPU time goes by its name. */
#include "shell.h"

Test(reader_empty, every_view_says_what_to_do)
{
    static const char *const views[] = {"flat",  "tree",    "waits", "threads", "processes",
                                        "lines", "modules", "alloc", "stats"};
    static const char *const inputs[] = {"slept", "brief", "slept --min-share 100",
                                         "slept --module none"};

    must_run("export KPRF_SAMPLE_HZ=1; kprf run -q -o slept sleep 0.01 && "
             "kprf run -q --no-waits -o brief true");
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++)
        for (size_t j = 0; j < sizeof views / sizeof *views; j++)
            expect_lacks(must_run("kprf-report %s %s", views[j], inputs[i]), "Nothing to show");
    const char *slept = must_run("kprf-report slept"), *brief = must_run("kprf-report brief");
    expect_contains(slept, "too little work to be seen. `kprf report waits` says");
    expect_contains(brief, "too little CPU time for a sample. Give it more work");
    expect_contains(brief, "record with `kprf run --waits`");
    expect_contains(must_run("kprf-report diff brief brief"), "`kprf report info` says");
    build_program("varied.c", "");
    expect_contains(must_run("KPRF_FILE=p.kPrf2 ./prog && kprf-report --min-share 100 p.kPrf2"),
                    "No row has 100.0% of the whole. Lower --min-share.");
}

Test(reader_empty, a_sampled_run_has_no_wall_time)
{
    const char *text =
        must_run("kprf run -q -o out bash -c 'for ((i = 0; i < 20000; i++)); do :; done' && "
                 "kprf-report out");

    expect_contains(text, "s CPU time (sampled)");
    expect_lacks(text, "wall");
    expect_contains(must_run("kprf-report info out"), "cpu from samples");
}
