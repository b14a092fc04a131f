/* Each export, read by its real consumer, must give the figures of the JSON report. */
#include <inttypes.h>
#include <stdlib.h>

#include "report.h"

/* The _ROWS filters print a line of "NAME<tab>VALUE" for each function. */
#define PPROF "go tool pprof -top -nodefraction=0 "
#define PPROF_ROWS(column)                                                          \
    " p.pb.gz | sed -nE 's/^ *([0-9]+)\\S* +\\S+%% +\\S+%% +([0-9]+)\\S* +\\S+%%  " \
    "(.*)/\\3\\t\\" #column "/p'"
#define ANNOTATE "callgrind_annotate --auto=no --threshold=100 --show-percs=no "
#define ANNOTATE_ROWS \
    " p.callgrind | sed -nE 's/ \\[[^ ]*\\]$//; s/,//g; s/^ *([0-9]+) +[^:]*:(.*)/\\2\\t\\1/p'"
#define FOLDED_ROWS " | sed -E 's/.*;//; s/ ([0-9]+)$/\\t\\1/'"

static yajl_val profile_and_export(const char *command)
{
    must_run("KPRF_FILE=p.kPrf2 %s; kprf-report --no-inline -o p.pb.gz p.kPrf2 && "
             "kprf-report -o p.callgrind p.kPrf2",
             command);
    return report_of("p.kPrf2");
}

/* Functions that share a name, as in libc and the vDSO, have a note in brackets. All are summed. */
static int64_t value_in(const char *rows, const char *name)
{
    char *key = text_of("\n%s", name), *lines = text_of("\n%s", rows);
    int64_t sum = 0;

    for (const char *at = lines; (at = strstr(at, key)); at++) {
        const char *rest = at + strlen(key);
        if (*rest == '\t' || strncmp(rest, " [", 2) == 0)
            sum += strtoll(rest + strcspn(rest, "\t"), NULL, 10);
    }
    free(key);
    free(lines);
    return sum;
}

static int64_t value_of_namesakes(yajl_val report, const char *name, const char *field)
{
    int64_t sum = 0;

    for (size_t i = 0; i < json_length(report, "functions"); i++) {
        yajl_val function = json_item(report, "functions", i);
        if (strcmp(json_text(function, "name"), name) == 0 && !json_is_null(function, field))
            sum += json_int(function, field);
    }
    return sum;
}

static void expect_functions(const char *rows, yajl_val report, const char *field)
{
    cr_assert(json_sum(report, "functions", field) > 0, "no %s to compare", field);
    for (size_t i = 0; i < json_length(report, "functions"); i++) {
        yajl_val function = json_item(report, "functions", i);
        const char *name = json_text(function, "name");
        int64_t ours = value_of_namesakes(report, name, field);
        int64_t theirs = value_in(rows, name);
        cr_assert(ours == theirs, "%s of %s is %" PRId64 ", but %" PRId64 " in:\n%.3000s", field,
                  name, ours, theirs, rows);
    }
}

static void expect_self_values(yajl_val report, const char *metric, const char *field)
{
    const char *unit = strstr(field, "_ns") ? "-unit=ns" : strstr(field, "bytes") ? "-unit=B" : "";

    expect_functions(must_run(PPROF "%s -sample_index=%s" PPROF_ROWS(1), unit, metric), report,
                     field);
    expect_functions(must_run(ANNOTATE "--show=%s" ANNOTATE_ROWS, metric), report, field);
    expect_functions(
        must_run("kprf-report --format folded --metric %s p.kPrf2" FOLDED_ROWS, metric), report,
        field);
}

static void expect_pprof_totals(yajl_val report)
{
    expect_functions(must_run(PPROF "-unit=ns" PPROF_ROWS(2)), report, "total_ns");
}

static void expect_callgrind_totals(yajl_val report)
{
    const char *largest = must_run(ANNOTATE "--inclusive=yes --show=time p.callgrind | tr -d , | "
                                            "grep -oE '^ *[0-9]+ ' | sort -n | tail -1");

    expect_functions(must_run(ANNOTATE "--inclusive=yes --show=time" ANNOTATE_ROWS), report,
                     "total_ns");
    expect_number(strtoll(largest, NULL, 10), json_int(report, "total_ns"));
}

Test(reader_exports, consumers_report_every_metric)
{
    must_run("gcc -O2 -g -finstrument-functions $ROOT/tests/programs/varied.c $SHARED "
             "-lkprf-alloc -o prog");
    yajl_val report = profile_and_export(
        "KPRF_SAMPLE_HZ=1000 KPRF_ALLOC_INTERVAL=1 KPRF_COUNTERS=page-faults ./prog");

    expect_self_values(report, "time", "self_ns");
    expect_self_values(report, "calls", "calls");
    expect_self_values(report, "cpu", "cpu_ns");
    expect_self_values(report, "alloc_count", "alloc_count");
    expect_self_values(report, "alloc_bytes", "alloc_bytes");
    expect_self_values(report, "leaked_bytes", "leaked_bytes");
    expect_functions(must_run(PPROF "-sample_index=page_faults" PPROF_ROWS(1)), report,
                     "counters.page-faults");
    expect_functions(must_run(ANNOTATE "--show=page_faults" ANNOTATE_ROWS), report,
                     "counters.page-faults");
    expect_pprof_totals(report);
    expect_callgrind_totals(report);
    expect_contains(must_run(PPROF "-lines p.pb.gz"),
                    text_of("varied.c:%" PRId64 "\n", function_int(report, "crunch", "line")));
    expect_contains(must_run("go tool pprof -comments p.pb.gz"), "Estimated from samples: cpu");
    must_run(
        "callgrind_annotate --show=cpu p.callgrind | grep -E '^ *[1-9].*(sink \\+= i|200000)'");
}

Test(reader_exports, duktape_with_its_recursion_and_jumps)
{
    must_run("gcc %s $ARCHIVE -lm -o prog", duktape_object(DUKTAPE_WITH_FLAG));
    yajl_val report = profile_and_export("./prog");

    expect_self_values(report, "time", "self_ns");
    expect_pprof_totals(report);
    expect_callgrind_totals(report);
}

Test(reader_exports, callgrind_totals_hold_in_the_source_folder)
{
    write_file("a.c", "int odd(int); int even(int n) { return n ? odd(n - 1) : 1; }\n"
                      "int main(void) { return even(101); }\n");
    write_file("b.c", "#include <unistd.h>\n int even(int); void nap(void) { usleep(100); }\n"
                      "int odd(int n) { nap(); return n ? even(n - 1) : 0; }\n");
    must_run("gcc -g -finstrument-functions a.c b.c $ARCHIVE -o prog");
    expect_callgrind_totals(profile_and_export("./prog"));
}

#define RANDOM_FUNCTIONS 8

/* Functions that call each other at random while their fuel lasts. */
static void write_random_program(unsigned seed)
{
    char *source = text_of("#include <pthread.h>\n");

    for (int id = 0; id < RANDOM_FUNCTIONS; id++)
        source = text_of("%svoid *f%d(char *fuel);\n", source, id);
    for (int id = 0; id < RANDOM_FUNCTIONS; id++) {
        source = text_of("%svoid *f%d(char *fuel) {", source, id);
        for (int calls = 1 + rand_r(&seed) % 3; calls > 0; calls--)
            source =
                text_of("%s if (fuel) f%d(fuel - 1);", source, rand_r(&seed) % RANDOM_FUNCTIONS);
        source = text_of("%s return 0; }\n", source);
    }
    write_file("random.c", text_of("%sint main(void) { pthread_t t; f0((char *)9);\n"
                                   "pthread_create(&t, 0, (void *)f1, (char *)7);\n"
                                   "return pthread_join(t, 0); }\n",
                                   source));
}

Test(reader_exports, random_call_graphs)
{
    for (unsigned seed = 1; seed <= 4; seed++) {
        write_random_program(seed);
        must_run("gcc -finstrument-functions random.c $ARCHIVE -o prog");
        yajl_val report = profile_and_export("./prog");
        expect_pprof_totals(report);
        expect_callgrind_totals(report);
        expect_functions(
            must_run("kprf-report --format folded --depth %u p.kPrf2" FOLDED_ROWS, 2 * seed - 1),
            report, "self_ns");
    }
}

Test(reader_exports, folded_lines_are_the_paths_of_the_json)
{
    build_program("varied.c", "");
    yajl_val report = profile_and_export("./prog 1");
    char *lines = text_of("%s", must_run("kprf-report --format folded --metric calls p.kPrf2"));

    expect_contains(lines, "main;loop;leaf 1000\n");
    expect_number(count_lines(lines), json_length(report, "contexts"));
    for (char *line; (line = strsep(&lines, "\n")) && *line;) {
        char *path = strsep(&line, " ");
        expect_number(strtoll(line, NULL, 10), path_calls(report, path));
    }
}

Test(reader_exports, metric_leads_and_failures_keep_the_old_file)
{
    static const char *const formats[] = {"html", "folded", "pprof", "callgrind"};

    build_program("varied.c", "");
    must_run("KPRF_FILE=p.kPrf2 ./prog 1 && kprf-report --metric calls -o p.pb.gz p.kPrf2");
    expect_contains(must_run(PPROF "p.pb.gz"), "Type: calls");
    expect_contains(must_run("kprf-report --metric calls --format callgrind p.kPrf2"),
                    "\nevents: calls time\nsummary: 1031 ");
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        write_file("old", "kept");
        struct outcome outcome = run("kprf-report --format %s --metric cpu -o old", formats[i]);
        expect_number(outcome.status, 2);
        expect_contains(outcome.err, "calls, time");
        if (strcmp(formats[i], "html") != 0) /* there it chooses the table's rows */
            expect_number(run("kprf-report --format %s --name leaf -o old", formats[i]).status, 2);
        expect_number(run("ulimit -f 0; kprf-report --format %s -o old", formats[i]).status, 1);
        cr_expect_str_eq(read_file("old"), "kept");
    }
    const char *screen = run("script -qec 'kprf-report --format pprof' /dev/null").out;
    expect_contains(screen, "terminal");
    expect_lacks(screen, "\x1f\x8b");
}

Test(reader_exports, deep_paths_are_cut_and_self_values_stay_whole)
{
    build_program("known/deep_recursion.c", "");
    yajl_val report = profile_and_export("./prog");
    struct outcome folded = run("kprf-report --format folded --metric calls --depth 3 p.kPrf2");

    expect_self_values(report, "time", "self_ns");
    expect_self_values(report, "calls", "calls");
    expect_callgrind_totals(report);
    expect_contains(must_run("go tool pprof -comments p.pb.gz"), "cut at a depth of 1000");
    expect_contains(folded.out, "run;descend;descend;[deeper frames cut];descend 99998\n");
    expect_contains(folded.err, "cut at a depth of 3");
}

Test(reader_exports, a_tree_cut_while_recording_keeps_its_functions_right)
{
    build_program("../workloads/branching.c", "");
    yajl_val report = profile_and_export("KPRF_MAX_SIZE=1M ./prog 16");
    struct outcome folded = run("kprf-report --format folded --metric calls p.kPrf2");

    expect_self_values(report, "time", "self_ns");
    expect_self_values(report, "calls", "calls");
    expect_callgrind_totals(report);
    cr_expect(strstr(folded.out, "main;left;[path not recorded];right ") != NULL);
    expect_contains(folded.err, "KPRF_MAX_SIZE");
}

Test(reader_exports, a_dump_without_a_tree)
{
    yajl_val report = profile_and_export("cp $ROOT/tests/data/classic/demo.kPrf2 p.kPrf2");

    expect_self_values(report, "calls", "calls");
    expect_callgrind_totals(report);
    expect_contains(must_run(PPROF "p.pb.gz"), "of 606476");
}

Test(reader_exports, names_stay_text)
{
    static const char *const names[] = {"</script><script>window.broken = 1</script>",
                                        "two\\x0alines\\x1b[31m", "(7) fn=x", "caf\xc3\xa9 \\xff"};

    build_program("markup_names.c", "");
    profile_and_export("./prog $'new\\nline'");
    const char *folded = must_run("kprf-report --format folded --metric calls p.kPrf2");
    const char *pprof = must_run(PPROF "-sample_index=calls" PPROF_ROWS(1));
    struct outcome annotated = run(ANNOTATE "--show=calls" ANNOTATE_ROWS);

    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        expect_contains(folded, text_of("main;%s 1\n", names[i]));
        expect_number(value_in(pprof, names[i]), 1);
        expect_number(value_in(annotated.out, names[i]), 1);
    }
    expect_contains(folded, "main;semi:colon_12 1\n");
    expect_number(count_lines(folded), 10);
    cr_expect_str_eq(annotated.err, "");
}
