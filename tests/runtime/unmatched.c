/* A pattern that matches nothing is named, in every variable and option that takes patterns. */
#include "report.h"

static void build(void)
{
    write_file("prog.c", "#include <kprf.h>\n#include <signal.h>\n#include <unistd.h>\n"
                         "#include <sys/wait.h>\n"
                         "#define FRAME __attribute__((noipa))\n"
                         "FRAME void handle(void) { usleep(1); }\n"
                         "FRAME void in_child(void) {}\n"
                         "FRAME void never_run(void) {}\n"
                         "int main(int count, char **words) {\n"
                         "    handle(); kprf_region_begin(\"a phase\"); kprf_region_end();\n"
                         "    if (count > 1 && *words[1] == 'k') raise(SIGKILL);\n"
                         "    if (count > 1) { if (fork()) wait(0); else in_child(); } }\n");
    must_run("kprf-cc gcc -O2 -g -I$PREFIX/include prog.c -o prog");
}

static int count_unmatched(const char *text)
{
    int count = 0;

    for (; (text = strstr(text, "\" matches no ")); text++)
        count++;
    return count;
}

Test(runtime_unmatched, variables_name_it_on_stderr_and_in_the_report_of_a_killed_run)
{
    static const char *const variables[] = {"KPRF_TIME", "KPRF_EXCLUDE", "KPRF_EXCLUDE_FILE"};

    build();
    write_file("list", "handle\r\nhan*\r\nhnadle\r\na phase\r\n");
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *setting = text_of("KPRF_FILE=p.kPrf2 %s='%s'", variables[i],
                                      i == 2 ? "list" : "handle,han*,hnadle,a phase");
        const char *said[] = {run("%s ./prog", setting).err,
                              must_run("%s ./prog kill; kprf-report p.kPrf2", setting)};
        for (size_t place = 0; place < 2; place++) {
            expect_contains(said[place], text_of("%s: \"hnadle\" matches no", variables[i]));
            expect_number(count_unmatched(said[place]), 1);
        }
    }
    expect_contains(must_run("KPRF_FILE=p.kPrf2 KPRF_TIME=never_run ./prog; "
                             "kprf-report merge p.kPrf2 -o all.kprf; kprf-report all.kprf"),
                    "\"never_run\" matches no function that was timed");
}

Test(runtime_unmatched, a_match_in_any_process_of_a_run_is_enough)
{
    build();
    const char *text = must_run("kprf run -o out --time 'handle,in_child,hnadle' --calls usleep "
                                "--exclude never_run sh -c './prog fork; true' 2>/dev/null; "
                                "kprf-report out");

    expect_contains(text, "KPRF_TIME: \"hnadle\" matches no");
    expect_number(count_unmatched(text), 1);
}

Test(runtime_unmatched, the_reports_options_name_each_glob)
{
    static const char *const cases[][2] = {
        {"--name", "handle"},         {"tree --name", "handle"},
        {"--module", "prog"},         {"--thread", "prog"},
        {"callers", "handle"},        {"waits --through", "handle"},
        {"stats --name", "*"},        {"--format folded --thread", "prog"},
        {"diff out --name", "handle"}};

    build();
    must_run("kprf run -o out ./prog");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct outcome outcome = run("kprf-report %s '%s,no<a, b>' out", cases[i][0], cases[i][1]);
        expect_number(outcome.status, 0);
        expect_contains(outcome.err, "\"no<a, b>\" matches no");
        expect_number(count_unmatched(outcome.err), 1);
    }
}
