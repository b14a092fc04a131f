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
    const char *text = must_run("kprf-report slow -n 0 out; kprf-report slow 1 out");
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
