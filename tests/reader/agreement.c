/* One profile gives the same figures in every view and format. */
#include "report.h"

static yajl_val page_of(const char *input)
{
    const char *page = must_run("kprf-report -f html %s", input);
    const char *data = strchr(strstr(page, "<script id=\"profile\""), '{');

    return parse_json(strndup(data, (size_t)(strstr(data, "</script>") - data)));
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
