/* `kprf run`, and the commands that only hand over. */
#include <unistd.h>

#include "report.h"

#define AWAIT(condition) "until " condition "; do sleep 0.02; done; "

static void build_counter(const char *flags)
{
    write_file("count.c", "#include <stdlib.h>\n"
                          "volatile int sum;\n"
                          "__attribute__((noinline)) void step(void) { sum++; }\n"
                          "int main(int argc, char **argv) {\n"
                          "    for (int i = atoi(argv[1]); i > 0; i--) step();\n"
                          "}\n");
    must_run("kprf cc gcc -O2 -g %s count.c -o count", flags);
}

static void expect_refusal(const char *command, int status, const char *cause)
{
    struct outcome outcome = run("%s", command);

    cr_expect(outcome.status == status, "%s gave %d: %s", command, outcome.status, outcome.err);
    expect_contains(outcome.err, cause);
    expect_number(count_lines(outcome.err), 1);
}

Test(front_run, records_in_light_mode_and_keeps_the_run_before)
{
    build_counter("");
    struct outcome outcome = run("kprf run ./count 7");
    cr_expect_str_empty(outcome.out);
    expect_contains(outcome.err, "step");
    expect_contains(outcome.err, "light");

    must_run("echo mine | tee kprf.data/notes kprf.data/run-00000000-x.kPrf2");
    cr_expect_str_empty(
        must_run("kprf run -q ./count 20 2>&1 && kprf run --quiet ./count 300 2>&1"));
    expect_number(calls_of(parse_json(must_run("kprf report -f json")), "step"), 300);
    expect_number(calls_of(report_of("kprf.data/previous"), "step"), 20);
    expect_contains(must_run("kprf report diff --metric calls"), "+280");

    must_run("kprf report merge -o kprf.data/kept.kPrf2 && "
             "for i in 1 2 3; do kprf run -q ./count 1; done");
    cr_expect_str_eq(must_run("cat kprf.data/notes kprf.data/run-00000000-x.kPrf2"),
                     "mine\nmine\n");
    expect_number(calls_of(report_of("kprf.data/kept.kPrf2"), "step"), 300);
}

Test(front_run, children_scripts_and_programs_that_were_not_rebuilt)
{
    build_counter("");
    write_file("plain.c", "#include <time.h>\n"
                          "volatile int sum;\n"
                          "__attribute__((noinline)) void burn(void) {\n"
                          "    while (clock() < CLOCKS_PER_SEC / 10)\n"
                          "        for (int i = 0; i < 100000; i++) sum++;\n"
                          "}\n"
                          "int main(void) { burn(); return 0; }\n");
    write_file("job",
               "here=$PWD; cd /; \"$here/count\" 5 && \"$here/plain\" && \"$here/count\" 6\n");
    must_run("gcc -O2 plain.c -o plain && chmod +x job && kprf run -o 'a %%p/[b]' ./job 2>shown");
    yajl_val report = report_of("'a %%p/[b]'");

    expect_number(calls_of(report, "step"), 11);
    cr_expect(find_function(report, "burn") != NULL);
    expect_contains(read_file("shown"), "burn");
}

Test(front_run, flags_set_variables_and_others_are_passed_on)
{
    const char *seen = must_run(
        "touch globs; KPRF_MODE=count KPRF_MAX_FRAMES=99 kprf run -q --mode exact --max-size=9M "
        "--no-waits --exclude-file globs env | sed \"s|$PWD|HERE|\"");

    expect_contains(seen, "KPRF_MODE=exact\n");
    expect_contains(seen, "KPRF_MAX_FRAMES=99\n");
    expect_contains(seen, "KPRF_MAX_SIZE=9M\n");
    expect_contains(seen, "KPRF_WAITS=0\n");
    expect_contains(seen, "KPRF_EXCLUDE_FILE=HERE/globs\n");
    cr_expect_str_eq(must_run("kprf run -q printenv KPRF_MODE KPRF_WAITS"), "light\n1\n");

    build_counter("");
    must_run("KPRF_FILE=old.kPrf2 ./count 1000");
    expect_contains(must_run("KPRF_FILE=%%e.kPrf2 kprf run ./count 77 2>&1"), " 77 ");
    expect_number(calls_of(report_of("count.kPrf2"), "step"), 77);
}

Test(front_run, streams_and_the_status_are_the_programs)
{
    struct outcome outcome = run("echo in | kprf run -q sh -c 'cat; echo err >&2; exit 3'");

    expect_number(outcome.status, 3);
    cr_expect_str_eq(outcome.out, "in\n");
    cr_expect_str_eq(outcome.err, "err\n");
    cr_expect_str_eq(
        must_run(
            "python3 -c 'import subprocess as s; "
            "print(s.run([\"kprf\", \"run\", \"sh\", \"-c\", \"kill -SEGV $$\"]).returncode)'"),
        "-11\n");
    must_run("kprf run sh -c '! test -e /proc/$$/fd/0 -o -e /proc/$$/fd/2' <&- 2>&-");
    must_run("kprf run -q sh -c 'exec >&-; " AWAIT("test -e seen") "' | { cat; touch seen; }");
    const char *ignored = "trap '' INT CHLD; %s grep SigIgn /proc/self/status";
    cr_expect_str_eq(must_run(ignored, "kprf run -q --mode off"), must_run(ignored, ""));
}

Test(front_run, each_signal_arrives_once)
{
    must_run("gcc -O2 $ROOT/tests/programs/front_signals.c -o prog");
    /* Two signals that are pending together become one, so kprf must be done with each. */
    struct outcome outcome =
        run("await() { until eval \"$1\"; do sleep 0.02; done; }; "
            "is_stopped() { grep -q '^State:.T' /proc/$1/status; }; "
            "set -m; kprf run ./prog >out & await 'test -e ready'; "
            "for n in 1 2 3 4; do kill -INT $([ $n -le 2 ] && echo -- -)$!; "
            "await 'test $(wc -l <out) -ge $n && grep -q sigtimedwait /proc/$!/wchan'; done; "
            "kill -TSTP $!; await 'is_stopped $!'; is_stopped $(cat ready) && kill -CONT $! && "
            "await '! is_stopped $(cat ready)'; set +m; jobs >/dev/null; kill $!; wait $!");
    expect_number(outcome.status, 44);
    expect_contains(outcome.err, "saved in kprf.data");
    must_run("rm ready; kprf run ./prog & " AWAIT("test -e ready") "kill -KILL $!; " AWAIT(
        "! grep -qs '^State:.[^Z]' /proc/$(cat ready)/status"));
}

Test(front_run, two_runs_at_once_and_a_child_that_stays)
{
    build_counter("");
    must_run("kprf run -q ./count 1");
    must_run(
        "kprf run sh -c './count 222; touch first; " AWAIT("test -e second") "' 2>one & " AWAIT(
            "test -e first") "kprf run ./count 4000 2>two; touch second; wait $!");
    expect_contains(read_file("one"), " 222 ");
    expect_contains(read_file("two"), " 4,000 ");
    expect_number(calls_of(report_of("kprf.data"), "step"), 4222);
    expect_number(calls_of(report_of("kprf.data/previous"), "step"), 1);

    must_run("gcc -O2 $ROOT/tests/programs/front_signals.c -o prog");
    expect_contains(
        must_run("kprf run sh -c './prog >/dev/null 2>&1 & " AWAIT("test -e ready") "' 2>&1"),
        "still running");
    must_run("for i in 1 2 3; do kprf run -q ./count 1; done; ls kprf.data/previous/*-prog-* && "
             "kill $(cat ready)");
}

Test(front_run, what_cannot_be_run_or_entered_gets_its_cause)
{
    build_counter("-static");
    must_run(
        "kprf run -q ./count 3 && touch text && printf '#!/no/such\\n' >script && chmod +x script");
    expect_refusal("kprf run no-such-program", 127, "command not found");
    expect_refusal("kprf run count", 127, "put ./ before");
    expect_refusal("kprf run ./text", 126, "Permission denied");
    expect_refusal("kprf run --mode fast true", 2, "light|exact");
    expect_refusal("kprf run --fast true", 2, "--fast");
    expect_refusal("kprf run", 2, "needs a command");
    expect_refusal("kprf run -o text true", 1, "Not a directory");
    expect_refusal("kprf top", 2, "kprf report");
    expect_number(calls_of(report_of("kprf.data"), "step"), 3);

    expect_refusal("kprf run ./script", 127, "interpreter");
    must_run("gcc -static count.c -o static && gcc count.c -o other");
    expect_refusal("kprf run ./static 1", 0, "statically linked");
    if (geteuid() == 0 &&
        run("chown 65534 other && chmod u+s other && findmnt -T . | grep -q nosuid").status)
        expect_refusal("kprf run ./other 1", 0, "set-uid");
}

Test(front_run, sanitized_builds_and_an_installation_with_a_space_in_its_path)
{
    build_counter("-fsanitize=address");
    must_run("mkdir 'my tools' && cp -rL $PREFIX/{bin,lib} 'my tools' && gcc -fsanitize=address "
             "count.c -o plain");
    cr_expect_str_empty(must_run("'my tools/bin/kprf' run -q sh -c './count 9 && ./plain 9' 2>&1"));
    expect_number(calls_of(report_of("kprf.data"), "step"), 9);
    must_run("ls kprf.data/*-plain-*");
}

/* An installed kprf would offer its commands a second time. */
static const char *completions(const char *words)
{
    return must_run(
        "cp $ROOT/front/kprf.bash kprf.bash && cp $ROOT/reader/kprf-report.bash kprf-report && "
        "PATH=$PREFIX/bin:/usr/bin:/bin && "
        ". ./kprf.bash && COMP_WORDS=(kprf %s) && COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) && "
        "{ _kprf; echo \"${COMPREPLY[@]}\"; }",
        words);
}

Test(front_run, bash_completes_commands_flags_and_values)
{
    cr_expect_str_eq(completions("st"), "start stop\n");
    cr_expect_str_eq(completions("run -q --ti"), "--time --timeline\n");
    cr_expect_str_eq(completions("run --mode = li"), "light\n");
    cr_expect_str_eq(completions("run --mode exact kprf-r"), "kprf-report\n");
    cr_expect_str_eq(completions("run ls kprf.b"), "kprf.bash\n");
    cr_expect_str_eq(completions("report thr"), "threads\n");
}

Test(front_run, diff_says_when_its_whole_is_a_sum_over_threads)
{
    build_counter("");
    must_run("kprf run -q ./count 1 && kprf run -q ./count 2");
    expect_contains(must_run("kprf report diff"), "In all, time went");
    must_run("kprf cc gcc -O2 -pthread $ROOT/samples/locks.c -o locks && kprf run -q ./locks");
    expect_contains(must_run("kprf report diff"), "In all, time summed over threads went");
}

static const char *completions_of(const char *line)
{
    return must_run(
        ". $ROOT/front/kprf.bash; COMP_WORDS=(%s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
        "_kprf; echo \"${COMPREPLY[*]}\"",
        line);
}

Test(front_run, completion_follows_the_help)
{
    must_run("mkdir folder; touch file");
    cr_expect_str_eq(completions_of("kprf win"), "window\n");
    cr_expect_str_eq(completions_of("kprf run --max-si"), "--max-size\n");
    cr_expect_str_eq(completions_of("kprf run --waits --start ''"), "running paused\n");
    cr_expect_str_eq(completions_of("kprf run --clock = m"), "monotonic\n");
    cr_expect_str_eq(completions_of("kprf run --slow 5ms -o f"), "folder\n");
    cr_expect_str_eq(completions_of("kprf run --slow 5ms cat fi"), "file\n");
}

Test(front_run, a_runtime_of_another_release_gets_a_word_to_rebuild)
{
    write_file("old.c", "__asm__(\".pushsection .note.kprf, \\\"a\\\", %note; .balign 4; \"\n"
                        "        \".long 5, 4, 2; .asciz \\\"kprf\\\"; .balign 4; .long 0; \"\n"
                        "        \".popsection\");\n"
                        "int main(void) { return 7; }\n");
    must_run("gcc old.c -o old");
    for (size_t i = 0; i < 2; i++) {
        struct outcome outcome = run("kprf run -q %s./old", i ? "env " : "");
        cr_expect_eq(outcome.status, 7);
        expect_contains(outcome.err, "rebuild it with this one");
    }
}
