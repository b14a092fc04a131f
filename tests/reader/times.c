/* Net times, estimates, open calls and cuts, from recordings whose every number is known. */
#include "handmade.h"

static yajl_val report_on(const struct handmade *file, const char *options)
{
    handmade_write(file, "p.kPrf2");
    return report_of("%s p.kPrf2", options);
}

Test(reader_times, hooks_are_subtracted_unless_raw)
{
    struct handmade *file = handmade_new();
    kprf_ref top = handmade_call(file, 0, "main", 1, 100000);
    kprf_ref middle = handmade_call(file, top, "middle", 10, 60000);

    handmade_call(file, middle, "leaf", 100, 20000);
    RECORD(file, kprf_context, middle)->overhead_ticks = 700;
    handmade_hook_cost(file, 10, 30, 4);
    yajl_val net = report_on(file, ""), raw = report_on(file, "--raw");
    expect_number(function_int(net, "leaf", "total_ns"), 20000 - 100 * 10);
    expect_number(function_int(net, "middle", "total_ns"), 60000 - 10 * 10 - 100 * 40 - 700);
    expect_number(function_int(net, "main", "total_ns"), 100000 - 10 - 110 * 40 - 700);
    expect_number(function_int(net, "main", "self_ns"), 40000 - 10 - 10 * 30);
    expect_number(json_int(net, "overhead_ns"), 10 + 110 * 40 + 700);
    expect_number(json_sum(net, "threads", "overhead_ns"), 10 + 110 * 40 + 700);
    expect_number(function_int(raw, "middle", "self_ns"), 40000);
    expect_number(function_int(raw, "middle", "calls_made"), 100);
    expect_number(json_sum(raw, "threads", "total_ns"), 100000);
}

Test(reader_times, overshoot_is_taken_from_the_caller_and_never_goes_negative)
{
    struct handmade *file = handmade_new();

    handmade_call(file, handmade_call(file, 0, "main", 1, 100000), "leaf", 1000, 6000);
    handmade_hook_cost(file, 10, 0, 0);
    yajl_val report = report_on(file, "");
    expect_number(function_int(report, "leaf", "total_ns"), 0);
    expect_number(function_int(report, "main", "total_ns"), 100000 - 1001 * 10);
    expect_contains(must_run("kprf-report p.kPrf2"), "leaf *");
}

Test(reader_times, a_large_tree_without_times_is_cut_by_its_calls)
{
    struct handmade *file = handmade_new();
    kprf_ref top = handmade_call(file, 0, "main", 1, 0);

    handmade_call(file, top, "busy", 100000, 0);
    for (int i = 0; i < 300; i++)
        handmade_call(file, top, text_of("rare_%d", i), 1, 0);
    handmade_write(file, "p.kPrf2");
    const char *tree = must_run("kprf-report tree p.kPrf2");
    expect_contains(tree, "busy");
    expect_lacks(tree, "rare_");
}

Test(reader_times, recursion_counts_once_and_the_mean_counts_every_call)
{
    struct handmade *file = handmade_new();
    kprf_ref outer = handmade_call(file, 0, "even", 1, 1000);

    handmade_context(file, handmade_call(file, outer, "odd", 1, 800), function_of(file, outer), 1,
                     600);
    yajl_val report = report_on(file, "");
    expect_number(function_int(report, "even", "total_ns"), 1000);
    expect_number(function_int(report, "even", "self_ns"), 800);
    expect_number(function_int(report, "even", "mean_ns"), 800);
}

Test(reader_times, excluded_and_dropped_calls_go_to_their_parent)
{
    struct handmade *file = handmade_new();
    kprf_ref top = handmade_call(file, 0, "main", 1, 10000);
    kprf_ref excluded = ADD_RECORD(file, CONTEXTS, kprf_context, .calls = 100, .parent = top,
                                   .flags = KPRF_CONTEXT_EXCLUDED);

    ADD_RECORD(file, CONTEXTS, kprf_context, .calls = 7, .parent = top,
               .flags = KPRF_CONTEXT_DROPPED);
    ADD_RECORD(file, CONTEXTS, kprf_context, .calls = UINT64_MAX, .ticks = 99,
               .flags = KPRF_CONTEXT_IDLE);
    handmade_context(file, top, function_of(file, handmade_call(file, excluded, "leaf", 2, 1000)),
                     3, 500);
    handmade_hook_cost(file, 0, 0, 5);
    file->process->lost_calls = 2;
    file->process->limits_hit = 1 << KPRF_LIMIT_FUNCTIONS;
    RECORD(file, kprf_thread, file->thread)->overflows = 1;
    yajl_val report = report_on(file, "");
    expect_number(json_length(report, "contexts"), 2);
    expect_number(path_calls(report, "main;leaf"), 5);
    expect_number(function_int(report, "main", "self_ns"), 8500 - 107 * 5);
    expect_number(json_int(report, "losses.calls"), 10);
    expect_contains(must_run("kprf-report tree p.kPrf2"), "Raise KPRF_MAX_FUNCTIONS");
    expect_contains(run("kprf-report -f csv p.kPrf2").err, "10 calls could not be recorded");
}

static struct handmade *with_skipped_calls(uint64_t parent_ticks)
{
    struct handmade *file = handmade_new();
    kprf_ref tiny =
        handmade_call(file, handmade_call(file, 0, "main", 1, parent_ticks), "tiny", 1000, 5000);
    kprf_ref estimate = ADD_RECORD(file, ESTIMATES, kprf_estimate, .skips = 920,
                                   .judged_calls = 800, .judged_ticks = 24000);

    RECORD(file, kprf_context, tiny)->estimate = estimate;
    RECORD(file, kprf_context, tiny)->next_timed = 1020;
    file->process->mode = KPRF_MODE_AUTO;
    handmade_hook_cost(file, 10, 20, 2);
    return file;
}

Test(reader_times, skipped_calls_are_estimated_and_marked)
{
    yajl_val report = report_on(with_skipped_calls(100000), "");

    expect_number(function_int(report, "tiny", "total_ns"), 5000 - 100 * 10 + 900 * (30 - 10));
    expect_number(function_int(report, "main", "total_ns"), 100000 - 10 - 100 * 30 - 900 * 2);
    cr_expect(json_bool(find_function(report, "tiny"), "estimated"));
    cr_expect(!json_bool(find_function(report, "main"), "estimated"));
    expect_contains(must_run("kprf-report p.kPrf2"), "~22.0 us");
}

Test(reader_times, estimates_shrink_to_fit_a_measured_parent)
{
    yajl_val report = report_on(with_skipped_calls(15000), "");
    int64_t whole = 15000 - 10 - 100 * 30 - 900 * 2;

    expect_number(function_int(report, "main", "total_ns"), whole);
    expect_number(function_int(report, "tiny", "total_ns"), whole);
}

static struct handmade *killed_in_a_call(void)
{
    struct handmade *file = handmade_new();
    kprf_ref top = handmade_call(file, 0, "main", 1, 0),
             inner = handmade_call(file, top, "inner", 3, 200);

    RECORD(file, kprf_context, top)->opened_at = 2000;
    RECORD(file, kprf_context, inner)->opened_at = 5000;
    RECORD(file, kprf_thread, file->thread)->current = inner;
    RECORD(file, kprf_thread, handmade_thread(file, "other", 101))->last_tick = 9000;
    file->process->state = KPRF_STATE_RUNNING;
    return file;
}

Test(reader_times, open_calls_last_until_the_last_moment_known)
{
    yajl_val report = report_on(killed_in_a_call(), "");
    const char *text = must_run("kprf-report p.kPrf2");

    cr_expect(!json_bool(report, "complete"));
    expect_number(function_int(report, "main", "total_ns"), 7000);
    expect_number(function_int(report, "inner", "total_ns"), 4200);
    expect_contains(text, "did not finish");
    expect_contains(text, "thread 100 main: main > inner");
}

Test(reader_times, open_calls_allow_for_resets_and_stops)
{
    struct handmade *file = killed_in_a_call();

    file->process->state = KPRF_STATE_SNAPSHOT;
    file->process->reset_tick = 3000;
    file->process->stopped_tick = 8000;
    file->process->paused_ticks = 500;
    yajl_val report = report_on(file, "");
    expect_number(function_int(report, "main", "total_ns"), 4500);
    expect_number(function_int(report, "inner", "total_ns"), 2700);
    expect_contains(must_run("kprf-report p.kPrf2"), "snapshot");
    expect_lacks(must_run("kprf-report p.kPrf2"), "did not finish");
}

Test(reader_times, a_cut_tree_keeps_each_function_exact)
{
    struct handmade *file = handmade_new();
    kprf_ref top = handmade_call(file, 0, "main", 1, 100000),
             below = handmade_call(file, 0, "below", 10, 70000);
    kprf_ref leaf = handmade_call(file, 0, "leaf", 100, 30000),
             lender = handmade_context(file, 0, function_of(file, top), 0, 0);

    RECORD(file, kprf_context, top)->flags = KPRF_CONTEXT_TRUNCATED;
    RECORD(file, kprf_context, top)->overhead_ticks = UINT64_C(110) * 40;
    RECORD(file, kprf_context, below)->flags = RECORD(file, kprf_context, leaf)->flags =
        RECORD(file, kprf_context, lender)->flags = KPRF_CONTEXT_DETACHED;
    ADD_RECORD(file, CUTS, kprf_cut, .context = below, .self_ticks = 40000, .calls_made = 100,
               .nested_calls = 110);
    ADD_RECORD(file, CUTS, kprf_cut, .context = leaf, .self_ticks = 30000, .nested_calls = 100);
    ADD_RECORD(file, CUTS, kprf_cut, .context = lender, .calls_made = 10, .lent_ticks = 70000,
               .lent_calls = 110);
    handmade_hook_cost(file, 10, 30, 0);
    yajl_val net = report_on(file, ""), raw = report_on(file, "--raw");
    expect_number(function_int(raw, "main", "self_ns"), 30000);
    expect_number(function_int(raw, "below", "total_ns"), 70000);
    expect_number(json_sum(raw, "functions", "self_ns"), 100000);
    expect_number(function_int(net, "main", "self_ns"), 30000 - 10 - 10 * 30);
    expect_number(function_int(net, "below", "total_ns"), 70000 - 10 * 10 - 100 * 40);
    expect_number(json_sum(net, "functions", "self_ns"), function_int(net, "main", "total_ns"));
    expect_number(function_int(net, "main", "calls_made"), 10);
    expect_number(json_sum(net, "threads", "calls"), 111);
    expect_number(json_int(net, "losses.contexts"), 110);
    expect_contains(must_run("kprf-report tree p.kPrf2"), "main [cut]");
}

Test(reader_times, a_pending_duration_joins_the_histogram)
{
    struct handmade *file = handmade_new();
    kprf_ref function = function_of(file, handmade_call(file, 0, "once", 1, 9));
    kprf_ref page = ADD_RECORD(file, BUCKETS, kprf_buckets, .calls = {0});

    ADD_RECORD(file, TALLIES, kprf_tally, 9, 9, 9, 9, {page}, .function = function);
    RECORD(file, kprf_thread, file->thread)->pending_bucket = page + 9;
    expect_number(function_int(report_on(file, ""), "once", "p50_ns"), 9);
}

Test(reader_times, percentiles_combine_threads_and_clock_rates)
{
    for (uint64_t gigahertz = 1; gigahertz <= 2; gigahertz++) {
        struct handmade *file = handmade_new();
        kprf_ref function = function_of(file, handmade_call(file, 0, "work", 100, 1000000));
        /* Buckets 64 and 88 start at 1024 and 8192 ticks. */
        kprf_ref fast = ADD_RECORD(file, BUCKETS, kprf_buckets, .calls = {[0] = 95});
        kprf_ref slow = ADD_RECORD(file, BUCKETS, kprf_buckets, .calls = {[24] = 5});
        ADD_RECORD(file, TALLIES, kprf_tally, 1024, 1100, 500, 600, {[2] = fast},
                   .function = function);
        ADD_RECORD(file, TALLIES, kprf_tally, 8200, 9000, 700, 800, {[2] = slow},
                   .function = function);
        file->process->ticks_per_second *= gigahertz;
        handmade_write(file, gigahertz == 1 ? "a.kPrf2" : "b.kPrf2");
    }
    yajl_val report = report_of("a.kPrf2 b.kPrf2");
    expect_number(function_int(report, "work", "total_ns"), 1500000);
    expect_number(function_int(report, "work", "min_ns"), 512);
    expect_number(function_int(report, "work", "max_ns"), 9000);
    expect_number(function_int(report, "work", "self_min_ns"), 250);
    expect_between(function_int(report, "work", "p50_ns"), 1024, 1152);
    expect_between(function_int(report, "work", "p99_ns"), 8192, 9000);
    cr_expect(json_is_null(find_function(report_of("--thread main a.kPrf2"), "work"), "p50_ns"));
}

static void add_random_tree(struct handmade *file, uint64_t *seed, uint64_t *calls)
{
    kprf_ref functions[12], contexts[400];
    uint64_t room[400];

    for (size_t i = 0; i < 12; i++)
        functions[i] = handmade_function(file, text_of("f%zu", i));
    contexts[0] = handmade_context(file, 0, functions[0], *calls = 1, room[0] = 3000000000);
    for (size_t i = 1; i < 400; i++) {
        size_t parent = next_random(seed) % (next_random(seed) % 2 ? i : 1);
        uint64_t count = 1 + next_random(seed) % 5000;
        room[i] = next_random(seed) % (room[parent] / 8 + 1);
        room[parent] -= room[i];
        contexts[i] = handmade_context(file, contexts[parent], functions[next_random(seed) % 12],
                                       count, room[i]);
        *calls += count;
    }
}

static void expect_parents_to_hold_their_children(yajl_val report)
{
    int64_t rest[400];
    size_t count = json_length(report, "contexts");

    for (size_t i = 0; i < count; i++) {
        yajl_val context = json_item(report, "contexts", i);
        rest[i] = json_int(context, "total_ns") - json_int(context, "self_ns");
        if (json_int(context, "self_ns") < 0 || json_int(context, "id") != (int64_t)i)
            cr_assert_fail("context %zu is negative or out of order", i);
        if (i)
            rest[json_int(context, "parent")] -= json_int(context, "total_ns");
    }
    for (size_t i = 0; i < count; i++)
        if (rest[i])
            cr_assert_fail("context %zu is not its self time plus its children", i);
}

Test(reader_times, random_trees_add_up_to_the_nanosecond)
{
    for (uint64_t round = 1; round <= 10; round++) {
        struct handmade *file = handmade_new();
        uint64_t seed = round * 0x9e3779b97f4a7c15, calls;
        add_random_tree(file, &seed, &calls);
        handmade_hook_cost(file, 31, 47, 0);
        file->process->ticks_per_second = 3000000000;
        yajl_val raw = report_on(file, "--raw"), net = report_on(file, "");
        expect_number(json_sum(raw, "functions", "self_ns"), 1000000000);
        expect_number(json_sum(raw, "functions", "calls"), calls);
        expect_number(json_sum(net, "functions", "self_ns"), function_int(net, "f0", "total_ns"));
        expect_parents_to_hold_their_children(raw);
        expect_parents_to_hold_their_children(net);
    }
}

Test(reader_times, depth_needs_no_stack_and_text_cuts_it)
{
    struct handmade *file = handmade_new();
    kprf_ref function = handmade_function(file, "dive"), context = 0;

    /* Each record comes before its parent, the worst order for the loader. */
    for (uint64_t depth = 1; depth <= 100000; depth++) {
        kprf_ref parent = handmade_context(file, 0, function, 1, depth);
        if (context)
            RECORD(file, kprf_context, context)->parent = parent;
        else
            RECORD(file, kprf_thread, file->thread)->current = parent;
        context = parent;
    }
    handmade_write(file, "p.kPrf2");
    expect_contains(must_run("ulimit -s 1024; kprf-report -f json p.kPrf2 | tail -2"),
                    "\"parent\":99998");
    expect_contains(must_run("kprf-report -f csv -c name,calls,total p.kPrf2"),
                    "dive,100000,100000\n");
    expect_contains(must_run("kprf-report threads p.kPrf2"), "dive (x100,000)");
    const char *tree = must_run("kprf-report tree p.kPrf2");
    expect_contains(tree, "cut at depth 100, above 99,900 more paths");
    expect_between(count_lines(tree), 100, 120);
}
