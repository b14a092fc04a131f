/* The views and their options, on handmade_sample. */

#include "handmade.h"

static void write_sample(void)
{
    handmade_write(handmade_sample(), "p.kPrf2");
}

TestSuite(reader_views, .init = write_sample);

/* The rows without their heading, parted by spaces. */
static const char *rows(const char *arguments)
{
    return must_run(
        "kprf-report --format csv %s p.kPrf2 | tail -n +2 | paste -sd ' ' | tr -d '\\n'",
        arguments);
}

#define expect_rows(arguments, expected) cr_expect_str_eq(rows(arguments), expected)

Test(reader_views, the_default_screen_says_where_the_time_went)
{
    cr_expect_str_eq(must_run("LC_ALL=C kprf-report"),
                     "./prog\n"
                     "15.0 ms summed over 2 threads, 168 calls, mode exact\n"
                     "\n"
                     "self%                 self    total  calls     mean  function\n"
                     "60.0%  ##########  9.00 ms  11.0 ms     12   917 us  parse\n"
                     "20.0%  ###         3.00 ms  3.00 ms    150  20.0 us  copy\n"
                     "13.3%  ##          2.00 ms  3.00 ms      5   600 us  emit\n"
                     " 6.7%  #           1.00 ms  10.0 ms      1  10.0 ms  main\n");
}

Test(reader_views, flat_sorts_limits_and_filters)
{
    expect_rows("-c name --sort calls", "copy parse emit main");
    expect_rows("-c name --sort name --reverse", "parse main emit copy");
    expect_rows("-c name --reverse --limit 2", "main emit");
    expect_rows("-c name,total --sort total -n 1", "parse,11000000");
    expect_rows("-c name --min-share 15%", "parse copy");
    expect_rows("-c name --name '*i*,copy'", "copy emit main");
    expect_rows("-c name --module 'lib*'", "");
    expect_rows("-c name --module prog --metric calls -n 1", "copy");
    expect_rows("-c name,calls --thread worker", "parse,2");
    expect_rows("-c name,calls --thread 100 --name parse", "parse,10");
    expect_contains(must_run("kprf-report -n 1 -c +calls_made"), "3 more rows");
    expect_contains(must_run("kprf-report -c +calls_made"), "calls-made");
}

Test(reader_views, every_column_of_every_table_sorts)
{
    handmade_write(handmade_everything(), "p.kPrf2");
    must_run("set -e; for view in flat tree 'callers tiny' threads modules lines alloc suggest; do "
             "for column in $(kprf-report $view -f csv -c all | sed -n '1s/,/ /gp'); do "
             "kprf-report $view --sort $column -c all >/dev/null; done; done");
}

Test(reader_views, tree_draws_paths_heaviest_first)
{
    cr_expect_str_eq(must_run("LC_ALL=C kprf-report tree -c total,name | tail -n +4"),
                     "  total  function\n"
                     "10.0 ms  main\n"
                     "6.00 ms  |-parse\n"
                     "2.00 ms  | `-copy\n"
                     "3.00 ms  `-emit\n"
                     "1.00 ms    `-copy\n"
                     "5.00 ms  parse\n");
    expect_rows("tree -c name --depth 2", "main parse emit parse");
    expect_rows("tree -c name --sort name", "main emit copy parse copy parse");
    expect_rows("tree -c name --min-share 30", "main parse parse");
    expect_rows("tree -c name --name emit", "main emit copy");
    expect_number(json_length(report_of("tree --depth 1"), "contexts"), 2);
}

Test(reader_views, callers_shows_both_sides)
{
    expect_rows("callers parse -c relation,name,calls,total",
                "caller,main,10,6000000 caller,,2,5000000 function,parse,12,11000000 "
                "callee,copy,100,2000000");
    struct outcome unknown = run("kprf-report callers pars");
    expect_number(unknown.status, 2);
    expect_contains(unknown.err, "near it are: parse");
}

Test(reader_views, callers_counts_a_recursive_edge_once)
{
    struct handmade *file = handmade_new();
    kprf_ref context = handmade_call(file, 0, "dive", 1, 100);

    for (uint64_t ticks = 90; ticks >= 70; ticks -= 10)
        context = handmade_context(file, context, function_of(file, context), 1, ticks);
    handmade_write(file, "p.kPrf2");
    expect_rows("callers dive -c name,calls,total", ",1,100 dive,3,90 dive,4,100 dive,3,90");
}

Test(reader_views, threads_modules_and_info)
{
    expect_rows("threads -c tid,name,calls,total", "100,main,166,10000000 101,worker,2,5000000");
    expect_rows("modules -c name,build_id,calls,self,total", "prog,abcd,168,15000000,15000000");
    expect_contains(must_run("kprf-report info"), "monotonic, 1000.000 MHz");
    cr_expect_str_eq(json_text(json_item(report_of("info"), "processes", 0), "host"), "host");
}

Test(reader_views, folded_threads_show_as_one)
{
    struct handmade *file = handmade_new();
    kprf_ref function = handmade_function(file, "job");

    for (int32_t i = 0; i < 2; i++) {
        struct kprf_thread *thread = RECORD(file, kprf_thread, handmade_thread(file, "late", i));
        thread->flags = KPRF_THREAD_FOLDED;
        thread->thread_count = 30;
        handmade_context(file, 0, function, 30, 100);
    }
    handmade_write(file, "p.kPrf2");
    expect_rows("threads -c thread_count,calls", "60,60 1,0");
}

Test(reader_views, json_with_rows_left_out_has_no_dangling_id)
{
    yajl_val report = report_of("--name main,copy,emit --sort calls");

    cr_expect_str_eq(json_text(json_item(report, "functions", 0), "name"), "copy");
    expect_number(json_length(report, "contexts"), 3);
    expect_number(path_calls(report, "main;emit;copy"), 50);
}

Test(reader_views, a_heavy_run_ends_with_a_remedy_and_suggest_writes_symbols)
{
    struct handmade *file = handmade_new();
    kprf_ref top = handmade_call(file, 0, "main", 1, 200000000);

    handmade_call(file, top, "_Z4tinyi", 1000000, 12000000);
    handmade_call(file, top, "odd*#name", 500000, 6000000);
    handmade_call(file, top, "slow", 1000, 100000000);
    handmade_hook_cost(file, 10, 30, 5);
    handmade_write(file, "p.kPrf2");
    cr_expect_str_eq(must_run("kprf-report | tail -1"), "  KPRF_MODE=light ./prog\n");
    cr_expect_str_eq(must_run("kprf-report suggest | grep -v -e '^#' -e '^$'"),
                     "_Z4tinyi\nodd\\*\\#name\n");
    expect_contains(must_run("kprf-report suggest"), "# tiny: saves 35.0 ms");
    expect_rows("suggest -c saving", "35000000 17500000");
}

static size_t widest_line(const char *text)
{
    size_t widest = 0, width = 0;

    for (; *text; text++) {
        width = *text == '\n' ? 0 : width + ((*text & 0xc0) != 0x80);
        widest = width > widest ? width : widest;
    }
    return widest;
}

Test(reader_views, text_fits_the_width_and_a_pipe_gets_whole_names)
{
    struct handmade *file = handmade_everything();
    const char *name = text_of("start_%0200d_end", 0);

    handmade_call(file, 0, name, 1, 50000000);
    handmade_write(file, "p.kPrf2");
    expect_contains(must_run("env -u COLUMNS kprf-report"), name);
    for (int width = 80; width <= 140; width += 30) {
        const char *text =
            must_run("for view in flat tree 'callers tiny' threads modules lines alloc; do "
                     "LC_ALL=C.UTF-8 COLUMNS=%d kprf-report $view || exit; done",
                     width);
        expect_between(widest_line(text), 60, width);
        expect_contains(text, "00_end");
        expect_contains(text, "█");
    }
}

static const char *on_terminal(const char *command)
{
    return must_run("TERM=xterm python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' env %s",
                    command);
}

Test(reader_views, colour_is_for_terminals_only)
{
    expect_contains(on_terminal("-u NO_COLOR kprf-report"), "\033[1m");
    expect_lacks(on_terminal("NO_COLOR=1 kprf-report"), "\033");
    expect_lacks(must_run("kprf-report"), "\033");
    expect_contains(must_run("kprf-report --color always"), "\033[1m");
    expect_contains(on_terminal("kprf-report --format pprof"), "not sent to a terminal");
}
