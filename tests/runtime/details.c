/* kprf_label and KPRF_ARGS. */
#include "safety.h"
#include "scenes.h"

#define SLOW "KPRF_SLOW=20ms KPRF_TIMELINE=64K "

static void build(const char *compiler)
{
    must_run("%s -std=c++17 -I$PREFIX/include $ROOT/tests/programs/timeline/details.cpp -o prog",
             compiler);
}

static yajl_val slow_call(yajl_val report, const char *name, const char *label)
{
    for (size_t i = 0; i < json_length(report, "slow_calls"); i++) {
        yajl_val call = json_item(report, "slow_calls", i);
        if (strncmp(json_text(call, "name"), name, strlen(name)) == 0 &&
            (!label || (!json_is_null(call, "label") && !strcmp(json_text(call, "label"), label))))
            return call;
    }
    cr_assert_fail("no slow call of %s has the label %s", name, label ? label : "(any)");
    return NULL;
}

Test(runtime_details, label_slow_calls_however_much_ran_in_or_after_them)
{
    FOR_EACH(way, "KPRF_MODE=exact", "KPRF_MODE=light")
    {
        if (strstr(*way, "exact"))
            build("kprf-cc g++ -O2");
        play(text_of("%s KPRF_TIME=serve,unnamed,phase " SLOW "./prog requests", *way));
        must_run("kprf-report merge -o merged.kPrf2 out");
        FOR_EACH(path, "out", "merged.kPrf2")
        {
            yajl_val report = report_of("slow -n 0 %s", *path);
            slow_call(report, "serve", "GET /7");
            slow_call(report, "serve", "GET /2998");
            cr_expect(json_is_null(slow_call(report, "unnamed", NULL), "label"));
            slow_call(report, "phase",
                      must_run("printf '\xe2\x82\xac%%.0s' $(seq 42); printf '\xe2\x80\xa6'"));
        }
    }
    const char *text =
        must_run("kprf-report slow -n 0 out; for n in 1 2 3 4 5; do kprf-report slow $n out; done");
    expect_contains(text, "Label: ");
    expect_contains(text, "</script>\\x1b[31m\\xff");
    expect_lacks(text, "\x1b");
    const char *trace = must_run("kprf-report -f trace merged.kPrf2");
    parse_json(trace);
    expect_contains(trace, "GET /2999");
    expect_lacks(trace, "replaced");
}

Test(runtime_details, keep_labels_through_a_kill_a_switch_signals_and_a_window)
{
    build("kprf-cc g++ -O2");
    play_to(137, "KPRF_TIME=hang " SLOW "./prog hang");
    cr_expect(json_bool(slow_call(report_of("slow out"), "hang", "stuck"), "open"));
    play(SLOW "./prog switches");
    slow_call(report_of("slow out"), "in_fiber", "moved");
    play("KPRF_SLOW=1ms ./prog signals");
    cr_expect_str_eq(
        must_run("kprf-report -f trace out 2>/dev/null | grep -o '\"label\": *\"[^\"]*' | "
                 "sed 's/.*\"//' | sort -u | grep -v replaced"),
        "GET /1\ninterrupted\n");
    must_run("KPRF_TIME=serve " SLOW "./prog forever & trap 'kill $!' EXIT; "
             "until kprf window $! 0.2 -o window.kPrf2 && kprf-report slow window.kPrf2 | grep -q "
             "serve; "
             "do kill -0 $! || exit 1; done");
    slow_call(report_of("slow window.kPrf2"), "serve", "GET /5");
}

#define ARGS "KPRF_SLOW=20ms KPRF_ARGS=numbers,texts,strings,Server::handle,trimmed,forwards "

static const char *values_of(const char *name)
{
    return must_run("kprf-report slow -n 0 -f csv -c values --name '%s*' out 2>/dev/null | "
                    "tail -n +2 | tr -d '\\r\\n' | sed 's/^\"//; s/\"$//; s/\"\"/\"/g; s/yyyy*/y/'",
                    name);
}

#ifdef __x86_64__

Test(runtime_details, keep_arguments_as_they_were_at_the_entry_rebuilt_or_not)
{
    FOR_EACH(compiler, "kprf-cc g++ -O0 -gdwarf-4", "kprf-cc clang++ -O2 -g",
             "g++ -O2 -g -gsplit-dwarf -DKPRF_DISABLE")
    {
        build(*compiler);
        yajl_val report = play(ARGS "LD_PRELOAD=$PREFIX/lib/libkprf.so ./prog values");
        cr_expect_str_eq(values_of("numbers"),
                         "(negative=-7, small=200, part=0.1, method=Get, point=?, real=2.5e-09, "
                         "large=?, huge=18446744073709551615, owner=?, on_stack=-9, wide=1.25, "
                         "other=9, shared=77) = -5000000000");
        cr_expect_str_eq(values_of("texts"),
                         "(changed=\"before\", bad=0x10, null=0x0, "
                         "at_the_edge=\"ee\xe2\x80\xa6\", pointer=0xabc0) = \"done\"");
        cr_expect_str_eq(values_of("strings"),
                         "(brief=\"hi\", longer=\"y\xe2\x80\xa6\", view=\"view\") = \"hi!\"");
        cr_expect_str_eq(values_of("forwards"), "(number=21) = 43");
        expect_contains(values_of("Server::handle"), ", id=10) = 2.5");
        expect_contains(values_of("trimmed"), strstr(*compiler, "-O0")
                                                  ? ", constant=5, real=41) = 42"
                                                  : "(unused=?, constant=5, ");
        yajl_val call = slow_call(report, "numbers", NULL);
        cr_expect_str_eq(json_text(json_item(call, "arguments", 0), "name"), "negative");
        expect_number(json_int(json_item(call, "arguments", 0), "value"), -7);
        cr_expect_str_eq(json_text(json_item(call, "arguments", 3), "value"), "Get");
        cr_expect(json_is_null(json_item(call, "arguments", 4), "value"));
        expect_number(json_int(call, "result.value"), -5000000000);
    }
    const char *direct = must_run("kprf-report slow -f csv -c values out 2>/dev/null");
    must_run("kprf-report merge -o merged.kPrf2 out");
    cr_expect_str_eq(must_run("kprf-report slow -f csv -c values merged.kPrf2 2>/dev/null"),
                     direct);
    expect_contains(must_run("kprf-report -f trace out"), "at_the_edge");
}

Test(runtime_details, take_types_from_the_user_and_keep_only_what_was_asked_for)
{
    build("kprf-cc g++ -O2");
    play("KPRF_SLOW=20ms KPRF_ARGS='forwards(int)->int, texts(str, "
         "ptr),Server::handle(ptr,int):double' "
         "./prog values");
    cr_expect_str_eq(values_of("forwards"), "(arg1=21) = 43");
    cr_expect_str_eq(values_of("texts"), "(arg1=\"before\", arg2=0x10)");
    expect_contains(values_of("Server::handle"), ", arg2=10) = 2.5");
    play_to(137, "KPRF_ARGS='hang(int)' " SLOW "./prog hang");
    cr_expect_str_eq(values_of("hang"), "(arg1=12)");
    play("KPRF_SLOW=20ms KPRF_TIME=texts ./prog values");
    cr_expect(run("grep -qa before out/*").status == 1);
    const char *said = run("KPRF_ARGS='texts,forwards(integer),nothing' ./prog values").err;
    expect_contains(said, "it has no debug information");
    expect_contains(said, "\"integer\" is not one of the types");
    expect_contains(said, "KPRF_ARGS: \"nothing\" matches no");
}

#endif

Test(runtime_details, show_no_rubbish_where_the_hooks_have_no_registers)
{
    build("g++ -O2 -g -finstrument-functions $SHARED");
    play(ARGS "./prog values");
    cr_expect_str_eq(values_of("forwards"), "(number=?) = ?");
}
