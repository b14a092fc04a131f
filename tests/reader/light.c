/* Sampled stacks, and the times and counts of `light` mode, from recordings made by hand. */
#include "handmade.h"
#include "kprf_format/waits.h"

#define MS UINT64_C(1000000)

static struct handmade *light_file(void)
{
    struct handmade *file = handmade_new();

    file->process->mode = KPRF_MODE_LIGHT;
    return file;
}

static yajl_val report_on(const struct handmade *file)
{
    handmade_write(file, "p.kPrf2");
    return report_of("p.kPrf2");
}

static kprf_ref library_frame(struct handmade *file, kprf_ref caller, const char *symbol)
{
    return handmade_frame(file, caller, handmade_symbol(file, symbol), 0);
}

static kprf_ref frame_of(struct handmade *file, kprf_ref caller, kprf_ref function)
{
    return handmade_frame(file, caller, RECORD(file, kprf_function, function)->address, 0);
}

static int64_t estimated_paths(yajl_val report)
{
    int64_t count = 0;

    for (size_t i = 0; i < json_length(report, "contexts"); i++)
        count += json_bool(json_item(report, "contexts", i), "calls_estimated");
    return count;
}

Test(reader_light, a_plain_program_gets_its_whole_tree)
{
    struct handmade *file = light_file();
    kprf_ref top = library_frame(file, 0, "main"), sort = library_frame(file, top, "sort");

    handmade_stack_samples(file, 0, sort, 3);
    handmade_stack_samples(file, 0, library_frame(file, sort, "sort.part.0"), 4);
    handmade_stack_samples(file, 0, handmade_frame(file, sort, HANDMADE_BASE + 0x9000, 0), 5);
    handmade_stack_samples(file, 0, handmade_frame(file, top, HANDMADE_BASE + 0x9100, 0), 6);
    handmade_stack_samples(
        file, 0, handmade_frame(file, 0, handmade_symbol(file, "lost"), KPRF_BACKTRACE_BROKEN), 7);
    yajl_val report = report_on(file);
    expect_number(function_int(report, "main", "total_ns"), 18 * MS);
    expect_number(path_int(report, "main;sort", "self_ns"), 7 * MS);
    expect_number(path_int(report, "main;sort;prog+0x9000", "self_ns"), 5 * MS);
    expect_number(path_int(report, "main;prog+0x9100", "self_ns"), 6 * MS);
    expect_number(path_int(report, "[unknown callers];lost", "self_ns"), 7 * MS);
}

Test(reader_light, exact_mode_keeps_its_times_and_stacks_carry_cpu_time)
{
    struct handmade *file = handmade_new();
    kprf_ref top = handmade_call(file, 0, "main", 1, 100 * MS);
    kprf_ref compare = handmade_call(file, top, "compare", 9, 10 * MS);
    kprf_ref sort = library_frame(file, 0, "qsort");

    handmade_stack_samples(file, top, library_frame(file, sort, "memcpy"), 20);
    handmade_stack_samples(file, top, frame_of(file, sort, function_of(file, compare)), 2);
    handmade_stack_samples(
        file, top,
        handmade_frame(file, 0, handmade_symbol(file, "main.cold"), KPRF_BACKTRACE_JUMPED_TO), 3);
    yajl_val report = report_on(file);
    expect_number(function_int(report, "main", "self_ns"), 90 * MS);
    expect_number(path_int(report, "main;qsort;memcpy", "cpu_ns"), 20 * MS);
    expect_number(path_int(report, "main;compare", "cpu_ns"), 2 * MS);
    expect_number(json_length(report, "contexts"), 4);
}

Test(reader_light, samples_divide_what_timed_callees_leave)
{
    struct handmade *file = light_file();
    kprf_ref top = handmade_call(file, 0, "main", 1, 162 * MS);
    kprf_ref hot = function_of(file, handmade_call(file, top, "hot", 100, 10 * MS));
    kprf_ref frame = frame_of(file, 0, hot);

    handmade_call(file, handmade_counted_frame(file, top, hot), "slow", 2, 50 * MS);
    handmade_stack_samples(file, top, 0, 25);
    handmade_stack_samples(file, top, frame, 50);
    handmade_stack_samples(file, top, library_frame(file, frame, "memset"), 25);
    handmade_count(file, hot, 900);
    yajl_val report = report_on(file);
    expect_number(path_int(report, "main", "total_ns"), 162 * MS);
    expect_number(path_int(report, "main", "self_ns"), 25.5 * MS);
    expect_number(path_int(report, "main;hot", "self_ns"), (10 + 51) * MS);
    expect_number(path_int(report, "main;hot;memset", "self_ns"), 25.5 * MS);
    expect_number(path_int(report, "main;hot;slow", "total_ns"), 50 * MS);
    expect_number(calls_of(report, "hot"), 1000);
    expect_number(function_int(report, "hot", "timed_calls"), 100);
    cr_expect(json_bool(find_function(report, "hot"), "estimated"));
    cr_expect(!json_bool(find_function(report, "slow"), "estimated"));
}

Test(reader_light, time_off_the_cpu_stays_with_the_timed_frame)
{
    struct handmade *file = light_file();
    kprf_ref hot = handmade_function(file, "hot"), frame = frame_of(file, 0, hot);

    handmade_stack_samples(file, handmade_call(file, 0, "naps", 1, 120 * MS), frame, 100);
    handmade_stack_samples(file, handmade_call(file, 0, "brief", 5000, 120 * MS), frame, 100);
    handmade_stack_samples(file, 0, frame, 7);
    yajl_val report = report_on(file);
    expect_number(path_int(report, "naps", "self_ns"), 20 * MS);
    expect_number(path_int(report, "naps;hot", "self_ns"), 100 * MS);
    expect_number(path_int(report, "brief;hot", "self_ns"), 120 * MS);
    expect_number(path_int(report, "hot", "self_ns"), 7 * MS);
}

static yajl_val after_life_of(uint64_t blocked_ms, uint64_t preempted_ms)
{
    struct handmade *file = light_file();
    kprf_ref frame = frame_of(file, 0, handmade_function(file, "hot"));
    uint64_t running = (300 - blocked_ms - preempted_ms) * MS;

    handmade_stack_samples(file, handmade_call(file, 0, "main", 1, 300 * MS), frame, 100);
    ADD_RECORD(
        file, LIVES, kprf_life, .thread = file->thread,
        .sum = {.elapsed_ns = 300 * MS, .running_ns = running, .preempted_ns = preempted_ms * MS});
    return report_on(file);
}

Test(reader_light, the_kernel_s_figures_tell_what_time_off_the_cpu_was)
{
    yajl_val report = after_life_of(50, 150);

    expect_number(path_int(report, "main", "self_ns"), 50 * MS);
    expect_number(path_int(report, "main;[pre-empted]", "self_ns"), 150 * MS);
    expect_number(path_int(report, "main;hot", "self_ns"), 100 * MS);
    expect_number(path_int(after_life_of(0, 0), "main;hot", "self_ns"), 300 * MS);
}

Test(reader_light, hooks_come_off_the_timed_frame_above_counted_ones)
{
    struct handmade *file = light_file();
    kprf_ref top = handmade_call(file, 0, "main", 1, 100000);
    kprf_ref between = handmade_counted_frame(file, top, handmade_function(file, "between"));

    handmade_call(file, between, "leaf", 100, 20000);
    RECORD(file, kprf_context, top)->overhead_ticks = 700;
    handmade_hook_cost(file, 10, 30, 4);
    yajl_val report = report_on(file);
    expect_number(function_int(report, "between", "total_ns"), 20000 - 100 * 10);
    expect_number(function_int(report, "main", "self_ns"), 80000 - 10 - 100 * 30 - 700);
}

Test(reader_light, an_open_call_is_timed_until_its_function_is_only_counted)
{
    struct handmade *file = light_file();
    kprf_ref hot = handmade_call(file, 0, "hot", 1, 0);

    RECORD(file, kprf_context, hot)->opened_at = 2000;
    RECORD(file, kprf_function, function_of(file, hot))->counted_tick = 5000;
    file->process->last_tick = 9000;
    expect_number(function_int(report_on(file), "hot", "total_ns"), 3000);
}

Test(reader_light, counts_are_split_by_samples_and_add_up)
{
    struct handmade *file = light_file();
    kprf_ref hot = handmade_function(file, "hot"), frame = frame_of(file, 0, hot);

    handmade_stack_samples(file, handmade_call(file, 0, "often", 1, 900 * MS), frame, 900);
    handmade_stack_samples(file, handmade_call(file, 0, "seldom", 1, 100 * MS), frame, 100);
    handmade_call(file, handmade_counted_frame(file, handmade_call(file, 0, "once", 1, 9), hot),
                  "below", 1, 5);
    handmade_counted_frame(file, handmade_call(file, 0, "before_reset", 0, 0), hot);
    handmade_count(file, hot, 600001);
    handmade_count(file, hot, 400002);
    yajl_val report = report_on(file);
    expect_number(calls_of(report, "hot"), 1000003);
    expect_between(path_calls(report, "often;hot"), 899999, 900002);
    expect_between(path_calls(report, "once;hot"), 1, 2);
    expect_between(path_calls(report, "before_reset;hot"), 0, 1);
    expect_between(estimated_paths(report), 3, 4);
}

Test(reader_light, a_path_of_start_up_gets_few_of_the_later_calls)
{
    struct handmade *file = light_file();
    kprf_ref hot = handmade_function(file, "hot"),
             work = handmade_call(file, 0, "work", 1, 200 * MS);

    handmade_context(file, handmade_call(file, 0, "set_up", 1, MS / 10), hot, 100, 1000);
    handmade_context(file, work, hot, 100, 1000);
    handmade_stack_samples(file, work, frame_of(file, 0, hot), 10);
    handmade_count(file, hot, 1000000);
    expect_between(path_calls(report_on(file), "set_up;hot"), 100, 5000);
}

Test(reader_light, a_thread_with_no_path_borrows_what_it_can_have_taken)
{
    struct handmade *file = light_file();
    kprf_ref top = handmade_call(file, 0, "main", 1, MS);
    kprf_ref outer = handmade_call(file, top, "outer", 5, 900);
    kprf_ref inner = handmade_call(file, outer, "inner", 50, 500);

    handmade_thread(file, "worker", 101);
    handmade_count(file, function_of(file, inner), 70);
    handmade_count(file, function_of(file, outer), 7);
    handmade_count(file, handmade_function(file, "stray"), 3);
    yajl_val report = report_on(file);
    expect_number(path_calls(report, "main;outer;inner"), 50);
    expect_number(path_calls(report, "outer;inner"), 70);
    expect_number(path_calls(report, "outer"), 7);
    expect_number(path_calls(report, "stray"), 3);
    expect_number(estimated_paths(report), 3);
}

Test(reader_light, paths_below_a_doubtful_one_are_estimates)
{
    struct handmade *file = light_file();
    kprf_ref unsure = handmade_call(file, handmade_call(file, 0, "main", 1, MS), "unsure", 2, 900);

    RECORD(file, kprf_context, unsure)->flags = KPRF_CONTEXT_UNSURE;
    handmade_call(file, unsure, "below", 3, 100);
    expect_number(estimated_paths(report_on(file)), 2);
}

Test(reader_light, a_stack_that_leads_in_a_circle_or_nowhere_loses_no_time)
{
    struct handmade *file = light_file();
    kprf_ref circle = library_frame(file, 0, "circle"), stray = library_frame(file, 1, "stray");

    RECORD(file, kprf_backtrace, circle)->caller = circle;
    handmade_stack_samples(file, 0, circle, 3);
    handmade_stack_samples(file, 0, stray, 4);
    handmade_write(file, "p.kPrf2");
    yajl_val report = parse_json(run("kprf-report -f json p.kPrf2").out);
    expect_number(json_sum(report, "functions", "self_ns"), 7 * MS);
    expect_contains(run("kprf-report p.kPrf2").out, "partial");
}

Test(reader_light, random_recordings_keep_every_call_and_nanosecond)
{
    enum { FUNCTIONS = 10, RECORDS = 200 };

    for (uint64_t round = 1; round <= 10; round++) {
        struct handmade *file = light_file();
        uint64_t seed = round * 0x9e3779b97f4a7c15, calls[FUNCTIONS] = {1}, room[RECORDS];
        kprf_ref functions[FUNCTIONS], contexts[RECORDS], frames[RECORDS] = {0};
        for (size_t i = 0; i < FUNCTIONS; i++)
            functions[i] = handmade_function(file, text_of("f%zu", i));
        contexts[0] = handmade_context(file, 0, functions[0], 1, room[0] = 3000 * MS);
        for (size_t i = 1; i < RECORDS; i++) {
            size_t above = next_random(&seed) % i, which = next_random(&seed) % FUNCTIONS;
            uint64_t count = 1 + next_random(&seed) % 5000;
            kprf_ref parent = contexts[above];
            if (i % 3 == 0)
                parent = handmade_counted_frame(file, parent, functions[i % FUNCTIONS]);
            room[above] -= room[i] = next_random(&seed) % (room[above] / 4 + 1);
            contexts[i] = handmade_context(file, parent, functions[which], count, room[i]);
            frames[i] = frame_of(file, frames[next_random(&seed) % i], functions[which]);
            handmade_stack_samples(file, contexts[above], frames[i], 1 + (uint32_t)count % 40);
            calls[which] += count;
        }
        for (size_t i = 0; i < FUNCTIONS; i++) {
            uint64_t count = next_random(&seed) % (i % 2 ? 20 : 100000000);
            handmade_count(file, functions[i], count);
            calls[i] += count;
        }
        yajl_val report = report_on(file);
        expect_number(json_sum(report, "functions", "self_ns"), 3000 * MS);
        for (size_t i = 0; i < FUNCTIONS; i++)
            expect_number(calls_of(report, text_of("f%zu", i)), calls[i]);
    }
}
