/* The `processes` view, on a real MPI job. */
#include "report.h"

static void run_job(const char *pattern)
{
    must_run(
        "mkdir -p $(dirname '%s') && mpirun --allow-run-as-root --oversubscribe --bind-to none "
        "-n 4 -x KPRF_FILE='%s' ./prog",
        pattern, pattern);
}

static void expect_four_ranks(const char *input)
{
    yajl_val report = report_of("processes %s", input);

    expect_number(json_length(report, "processes"), 4);
    for (size_t rank = 0; rank < 4; rank++) {
        expect_number(json_int(json_item(report, "processes", rank), "rank"), rank);
        expect_number(json_int(json_item(report, "processes", rank), "calls"),
                      51 + 100 * (rank + 1) + (rank == 2));
    }
    expect_number(function_int(report, "even", "min_calls"), 50);
    expect_number(function_int(report, "even", "max_calls"), 50);
    expect_number(function_int(report, "uneven", "min_calls"), 100);
    expect_number(function_int(report, "uneven", "mean_calls"), 250);
    expect_number(function_int(report, "uneven", "max_calls"), 400);

    int64_t longest = function_int(report, "straggle", "max_self_ns");
    expect_between(longest, 390e6, 100e9);
    expect_between(function_int(report, "straggle", "mean_self_ns") * 4, longest - 4, longest + 4);
    expect_number(function_int(report, "straggle", "min_self_ns"), 0);
    expect_number(function_int(report, "straggle", "max_rank"), 2);
    expect_number(function_int(report, "straggle", "processes"), 1);

    yajl_val first = json_item(report_of("processes --metric calls %s", input), "functions", 0);
    cr_expect_str_eq(json_text(first, "name"), "uneven");
    expect_number(json_int(first, "min_rank"), 0);
    expect_number(json_int(first, "max_rank"), 3);
    expect_between(YAJL_GET_DOUBLE(json_at(first, "imbalance")), 1.599, 1.601);
}

Test(reader_processes, four_ranks_show_their_imbalance_before_and_after_merging)
{
    build_program("ranks.c", "");
    run_job("job/rank-%r.kPrf2");
    cr_expect_str_eq(must_run("ls job"),
                     "rank-0.kPrf2\nrank-1.kPrf2\nrank-2.kPrf2\nrank-3.kPrf2\n");
    expect_four_ranks("job");
    must_run(
        "kprf-report merge -o high job/rank-[32]* && kprf-report merge -o all high job/rank-[01]*");
    expect_four_ranks("all");
    must_run("kprf-report processes all | grep -E '0 ns .* 4[.]00 .* 2 +straggle$'");
    expect_number(count_lines(must_run("kprf-report processes --format csv all")), 5);
    expect_number(run("kprf-report processes --metric cpu all").status, 2);

    run_job("job/again-%r.kPrf2");
    yajl_val diff = report_of("diff all job");
    expect_number(json_int(diff, "old.runs"), 1);
    expect_number(json_int(diff, "new.runs"), 2);
    expect_number(function_int(diff, "uneven", "old_calls"), 1000);
    expect_number(function_int(diff, "uneven", "new_calls"), 1000);
}
