/* One profile gives the same figures in every view and format. */
#include "report.h"

static yajl_val page_of(const char *input)
{
    const char *page = must_run("kprf-report -f html %s", input);
    const char *data = strchr(strstr(page, "<script id=\"profile\""), '{');

    return parse_json(text_of("%.*s", (int)(strstr(data, "</script>") - data), data));
}

static size_t index_with(yajl_val page, const char *list, const char *key, const char *text)
{
    for (size_t i = 0; i < json_length(page, list); i++)
        if (strstr(json_text(json_item(page, list, i), key), text))
            return i;
    cr_assert_fail("none of the page's %s has %s", list, text);
    return 0;
}

static int64_t number_at(yajl_val object, const char *key, size_t index)
{
    return YAJL_GET_INTEGER(json_item(object, key, index));
}

static yajl_val function_in_thread(yajl_val page, const char *thread, size_t function)
{
    yajl_val group = json_item(page, "groups", index_with(page, "groups", "label", thread));
    yajl_val part = json_item(page, "parts", (size_t)number_at(group, "parts", 0));

    for (size_t i = 0;; i++)
        if (json_int(json_item(part, "functions", i), "index") == (int64_t)function)
            return json_item(part, "functions", i);
}

Test(reader_agreement, the_page_divides_time_among_inlined_functions_as_the_text_does)
{
    static const char *const names[] = {"add", "multiply"}, *const threads[] = {"adder",
                                                                                "multiplier"};

    must_run("kprf-cc gcc -O2 -g -D_GNU_SOURCE $ROOT/tests/programs/inlined/threads.c -o prog && "
             "KPRF_SAMPLE_HZ=1000 KPRF_FILE=p.kPrf2 ./prog");
    yajl_val page = page_of("p.kPrf2"), whole = report_of("--inline p.kPrf2");
    size_t time = index_with(page, "metrics", "key", "time");

    for (size_t i = 0; i < 2; i++) {
        size_t function = index_with(page, "functions", "name", names[i]);
        yajl_val alone = report_of("--inline --thread %s p.kPrf2", threads[i]);
        cr_expect(function_int(alone, names[i], "self_ns") > 0);
        expect_number(number_at(json_item(page, "functions", function), "self", time),
                      function_int(whole, names[i], "self_ns"));
        expect_number(number_at(function_in_thread(page, threads[i], function), "self", time),
                      function_int(alone, names[i], "self_ns"));
    }
}

/* Each of the next three gives sorted lines of "caller,callee,calls", with a ~ after an estimate.
 */
static const char *edges_of_callers(const char *input)
{
    return must_run("kprf-report callers '*' -n 0 -f csv -c relation,name,function,calls,"
                    "calls_estimated %s | sed -nE 's/,false//; s/,true/~/; "
                    "s/^caller,([^,]+,[^,]+,[1-9])/\\1/p' | sort",
                    input);
}

/* The format has to give one call to what was only sampled, which has no `calls` as its cost. */
static const char *edges_of_callgrind(const char *input, const char *truth)
{
    write_file("truth", truth);
    return must_run("kprf-report -f callgrind %s | awk -F '[= ]' '/^c?fn=/ { "
                    "if (NF > 2) names[$2] = $3; now[$1] = names[$2] } "
                    "/^calls=/ { sum[now[\"fn\"] \",\" now[\"cfn\"]] += $2 } "
                    "END { for (edge in sum) print edge \",\" sum[edge] }' | "
                    "grep -Ff <(cut -d, -f2 truth | sed 's/.*/,&,/') | grep '^[a-z]' | sort",
                    input);
}

static const char *edges_of_page(const char *input, const char *metric)
{
    enum { CALLER, CALLEE, FLAGS, SELF, CALLS_ESTIMATED = 128 };
    yajl_val page = page_of(input);
    size_t place = index_with(page, "metrics", "key", metric);
    const char *lines = "";

    for (size_t i = 0; i < json_length(page, "edges"); i++) {
        const yajl_val *edge = json_item(page, "edges", i)->u.array.values;
        int64_t calls = YAJL_GET_INTEGER(edge[SELF]->u.array.values[place]);
        for (size_t end = CALLER; calls && end <= CALLEE; end++) {
            yajl_val function = json_item(page, "functions", (size_t)YAJL_GET_INTEGER(edge[end]));
            lines = text_of("%s%s,", lines, json_text(function, "name"));
        }
        if (calls)
            lines = text_of("%s%ld%s\n", lines, calls,
                            YAJL_GET_INTEGER(edge[FLAGS]) & CALLS_ESTIMATED ? "~" : "");
    }
    write_file("edges", lines);
    return must_run("sort edges");
}

#define expect_edges(found, truth) \
    cr_expect_str_eq(found, truth, "%s gives\n%s\nbut exact has\n%s", #found, found, truth)

Test(reader_agreement, every_call_graph_of_light_has_the_unmarked_counts_of_exact)
{
    must_run("kprf-cc gcc -O2 -g -D_GNU_SOURCE -I$PREFIX/include "
             "$ROOT/tests/programs/extras/arcs.c -o prog && mkdir exact light && "
             "KPRF_FILE=exact ./prog every_kind && "
             "for run in 1 2; do KPRF_MODE=light KPRF_FILE=light/$run ./prog every_kind; done");
    const char *truth = edges_of_callers("exact");

    cr_assert(count_lines(truth) > 10 && !strchr(truth, '~'), "%s", truth);
    cr_assert(has_estimated_calls(report_of("light/1"), "leaf"), "no path's count is in doubt");
    expect_edges(edges_of_callers("light/1"), truth);
    expect_edges(edges_of_callgrind("light/1", truth), truth);
    expect_edges(edges_of_page("--no-inline light/1", "calls"), truth);
    expect_edges(edges_of_page("light/1", "calls"), edges_of_callers("--inline exact"));
    expect_edges(edges_of_page("diff light exact", "old_calls"), truth);
    expect_edges(edges_of_page("diff exact light", "new_calls"), truth);
    cr_expect_str_empty(must_run("kprf-report diff exact light --metric calls -n 0 -f csv "
                                 "-c self_change | sed -n '/[1-9]/p'"));
}
