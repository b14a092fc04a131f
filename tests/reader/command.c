/* The command line, the inputs and -o. */
#include "handmade.h"

static void write_sample(void)
{
    handmade_write(handmade_sample(), "p.kPrf2");
}

TestSuite(reader_command, .init = write_sample);

static void expect_refusal(const char *command, int status, const char *message)
{
    struct outcome outcome = run("%s", command);

    cr_expect(outcome.status == status, "status %d from: %s", outcome.status, command);
    cr_expect(count_lines(outcome.err) == 1, "not one line from %s:\n%s", command, outcome.err);
    expect_contains(outcome.err, message);
    cr_expect_str_empty(outcome.out);
}

Test(reader_command, a_wrong_word_lists_the_right_ones)
{
    expect_refusal("kprf-report --srot calls", 2, "--sort");
    expect_refusal("kprf-report -Z", 2, "'-Z'");
    expect_refusal("kprf-report --sort cals", 2, "calls, ");
    expect_refusal("kprf-report tree --columns name,nope -f json", 2, "'nope'");
    expect_refusal("kprf-report --format xml", 2, "csv, json");
    expect_refusal("kprf-report threads -o x.html", 2, "text, csv, json");
    expect_refusal("kprf-report treee p.kPrf2", 2, "flat, tree");
    expect_refusal("kprf-report --metric cycles", 2, "calls, time");
    expect_refusal("kprf-report --limit -1", 2, "whole number");
    expect_refusal("kprf-report --limit", 2, "needs a value");
    expect_refusal("kprf-report --min-share nan", 2, "percentage");
    expect_refusal("kprf-report --fail-above 5%", 2, "only with the view diff");
    expect_refusal("kprf-report --thread nobody", 2, "no thread matches");
    expect_refusal("kprf-report callers", 2, "needs the name");
    expect_refusal("kprf-report --color red", 2, "always");
}

Test(reader_command, a_missing_empty_or_foreign_file_gets_one_line)
{
    must_run("touch empty.kPrf2; mkdir none; mkfifo pipe.kPrf2; seq 99 > text.kPrf2");
    expect_refusal("kprf-report gone.kPrf2", 1, "gone.kPrf2: No such file");
    expect_refusal("kprf-report empty.kPrf2", 1, "empty.kPrf2: the file is empty");
    expect_refusal("kprf-report pipe.kPrf2", 1, "empty");
    expect_refusal("kprf-report text.kPrf2", 1, "not a kprf profile");
    expect_refusal("kprf-report /dev/zero", 1, "not a kprf profile");
    expect_refusal("kprf-report /bin/sh", 1, "but a program");
    expect_refusal("kprf-report none", 1, "no profile in this directory");
    expect_refusal("cd none; kprf-report", 1, "no profile in this directory");
}

Test(reader_command, inputs_are_summed_from_files_directories_and_pipes)
{
    must_run("mkdir runs; cp p.kPrf2 runs/a; cp p.kPrf2 runs/b.kPrf2; echo note > runs/notes");
    yajl_val report = report_of("runs - <(cat p.kPrf2) < p.kPrf2");

    expect_number(json_length(report, "processes"), 4);
    expect_number(json_length(report, "contexts"), 6);
    expect_number(path_calls(report, "main;parse;copy"), 400);
    expect_number(function_int(report, "parse", "total_ns"), 44000000);
}

Test(reader_command, a_snapshot_beside_its_final_profile_is_pointed_out)
{
    struct handmade *file = handmade_sample();

    file->process->state = KPRF_STATE_SNAPSHOT;
    handmade_write(file, "early.kPrf2");
    expect_contains(must_run("kprf-report ."),
                    "./early.kPrf2 and ./p.kPrf2 are of the same process");
    file->process->pid++;
    handmade_write(file, "early.kPrf2");
    expect_lacks(must_run("kprf-report ."), "same process");
}

Test(reader_command, no_input_means_the_newest_profile)
{
    handmade_write(handmade_everything(), "a.kPrf2");
    must_run("touch -d '1 hour ago' p.kPrf2; touch newer.txt");
    expect_number(calls_of(report_of("%s", ""), "tiny"), 1000);
    must_run("touch -d '2 hours ago' a.kPrf2");
    expect_number(calls_of(report_of("%s", ""), "tiny"), 0);
}

Test(reader_command, one_bad_file_among_many_is_named)
{
    struct outcome outcome = run("head -c 500 p.kPrf2 > short.kPrf2; kprf-report -o out.json .");
    yajl_val report = parse_json(read_file("out.json"));

    expect_number(outcome.status, 1);
    expect_contains(outcome.err, "short.kPrf2: truncated");
    expect_number(calls_of(report, "copy"), 150);
    cr_expect(json_bool(report, "partial"));
}

Test(reader_command, a_failed_write_leaves_the_old_file_whole)
{
    write_file("out.json", "old");
    expect_refusal("(ulimit -f 1; kprf-report -o out.json)", 1,
                   "cannot write out.json: File too large");
    expect_refusal("kprf-report -o out.json gone.kPrf2", 1, "No such file");
    expect_refusal("kprf-report -o out.json --sort nope", 2, "nope");
    cr_expect_str_eq(must_run("cat out.json; ls -A"), "oldout.json\np.kPrf2\n");
    expect_refusal("kprf-report > /dev/full", 1, "No space left");
    expect_refusal("kprf-report --help > /dev/full", 1, "No space left");
    expect_refusal("kprf-report -o gone/out.txt", 1, "No such file");
    expect_refusal("kprf-report -f text -o p.kPrf2", 2, "is a profile");
}

Test(reader_command, output_respects_what_is_there)
{
    must_run(
        "touch real.csv; chmod 640 real.csv; ln -s real.csv link.CSV; kprf-report -o link.CSV");
    cr_expect_str_eq(must_run("stat -c '%%F %%a' link.CSV real.csv; head -c 10 real.csv"),
                     "symbolic link 777\nregular file 640\nself_share");
    expect_contains(
        must_run("mkfifo pipe; kprf-report -o pipe & cat pipe; wait $! && test -p pipe"), "parse");
    expect_contains(must_run("echo first > log; kprf-report -o /dev/stdout >> log; cat log"),
                    "first\n./prog");
}

Test(reader_command, every_option_and_view_is_documented_and_completed)
{
    must_run("set -e; help=$(kprf-report --help); "
             "options=$(echo \"$help\" | sed -n '/^Options/,/^$/p' | grep -o -e '--[a-z-]*'); "
             "views=$(echo \"$help\" | sed -n '/^Views/,/^$/s/^  \\([a-z]*\\) .*/\\1/p'); "
             "test $(echo $options $views | wc -w) -ge 40; "
             "for file in docs/man/kprf-report.1 reader/kprf-report.bash; do "
             "tr -d '\\\\' < $ROOT/$file > page; for word in $options $views; do "
             "grep -q -e $word page || { echo $file lacks $word; exit 1; }; done; done");
    cr_expect_str_eq(must_run("source $ROOT/reader/kprf-report.bash; "
                              "try() { COMP_WORDS=(kprf-report \"$@\"); COMP_CWORD=$#; "
                              "_kprf_report 2>/dev/null; echo ${COMPREPLY[*]}; }; "
                              "try tr; try --format pr; try flat --min; try tree p."),
                     "tree\nprometheus\n--min-share\np.kPrf2\n");
}
