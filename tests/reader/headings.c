/* What a report says of the run as a whole, and what it ranks first. */
#include "handmade.h"
#include "kprf_format/bills.h"

#define MS UINT64_C(1000000)

static const char *text_report(const struct handmade *file, const char *arguments)
{
    handmade_write(file, "p.kPrf2");
    return must_run("LC_ALL=C kprf-report %s p.kPrf2", arguments);
}

static void set_elapsed(struct handmade *file, uint64_t start_ms, uint64_t length_ms)
{
    file->process->start_unix_ns = start_ms * MS;
    file->process->last_tick = HANDMADE_START_TICK + length_ms * MS;
}

Test(reader_headings, elapsed_time_is_not_the_sum_of_threads_or_processes)
{
    struct handmade *file = handmade_sample();

    set_elapsed(file, 1000, 11);
    expect_contains(text_report(file, ""),
                    "\n11.0 ms elapsed, 15.0 ms summed over 2 threads, 168 calls, mode exact\n");
    set_elapsed(file, 1005, 11);
    handmade_write(file, "overlapping");
    set_elapsed(file, 9000, 11);
    handmade_write(file, "later");
    expect_number(json_int(report_of("later p.kPrf2 overlapping"), "elapsed_ns"), 27 * MS);
}

Test(reader_headings, a_stopped_recording_says_so_also_when_merged)
{
    write_file("p.c", "#include <kprf.h>\nstatic void work(void) {}\n"
                      "int main(int argc, char **argv) { work(); if (argc > 1) kprf_stop(); }\n");
    must_run("kprf-cc gcc -I$PREFIX/include p.c -o prog && KPRF_FILE=whole ./prog && "
             "KPRF_FILE=stopped ./prog x && "
             "kprf-report merge -o merged stopped");
    expect_lacks(must_run("kprf-report whole"), "stopped");
    expect_contains(must_run("kprf-report stopped"), "recording stopped");
    cr_expect(json_bool(report_of("merged"), "stopped"));
}

Test(reader_headings, a_recording_that_ran_out_of_space_does_not_vouch_for_its_counts)
{
    struct handmade *file = handmade_sample();

    file->process->state = KPRF_STATE_RUNNING;
    expect_contains(text_report(file, ""), "The counts are all there");
    const char *text = must_run("truncate -s +1 p.kPrf2 && kprf-report p.kPrf2");
    expect_contains(text, "Recording stopped before the program did");
    expect_lacks(text, "all there");
}

static struct handmade *mostly_overhead(enum kprf_mode mode, uint32_t flags)
{
    struct handmade *file = handmade_new();
    kprf_ref tiny =
        handmade_call(file, handmade_call(file, 0, "main", 1, 50 * MS), "tiny", 1000000, 12 * MS);

    RECORD(file, kprf_context, tiny)->flags = flags;
    handmade_hook_cost(file, 10, 30, 5);
    file->process->hook_cost[KPRF_HOOKS_FENTRY] = file->process->hook_cost[KPRF_HOOKS_CYG];
    file->process->mode = mode;
    return file;
}

Test(reader_headings, dominant_overhead_comes_first_with_advice_that_fits_the_build)
{
    expect_contains(text_report(mostly_overhead(KPRF_MODE_EXACT, 0), ""),
                    "80.0% of the run, subtracted from these times\nWith so much overhead, self "
                    "times are unreliable. "
                    "For true times and the same counts:\n  KPRF_MODE=light ./prog\n\nself%");
    expect_contains(must_run("kprf-report diff p.kPrf2 p.kPrf2"), "self times are unreliable");
    expect_contains(text_report(mostly_overhead(KPRF_MODE_LIGHT, 0), ""),
                    "If the program was built with -finstrument-functions");
    const char *launched = text_report(mostly_overhead(KPRF_MODE_LIGHT, KPRF_CONTEXT_FENTRY), "");
    expect_contains(launched, "unreliable");
    expect_lacks(launched, "kprf-cc");
    expect_lacks(text_report(handmade_sample(), ""), "KPRF_MODE");
}

/* Calibration explains 40 ms of hooks, but samples found 70. */
Test(reader_headings, computation_does_not_look_like_waiting_and_a_sleep_still_does)
{
    struct handmade *file = handmade_new();
    kprf_ref top = handmade_call(file, 0, "main", 1, 600 * MS);
    kprf_ref tiny = handmade_call(file, top, "tiny", 1000000, 100 * MS);

    handmade_call(file, top, "nap", 1, 500 * MS);
    handmade_hook_cost(file, 40, 0, 5);
    handmade_samples(file, tiny, RECORD(file, kprf_function, function_of(file, tiny))->address, 30);
    RECORD(file, kprf_thread, file->thread)->hook_samples = 70;
    handmade_write(file, "p.kPrf2");
    yajl_val report = report_of("p.kPrf2");
    expect_between(function_int(report, "tiny", "self_ns"), 30 * MS, 30 * MS + 1000);
    expect_between(function_int(report, "nap", "self_ns"), 500 * MS - 1000, 500 * MS);
    expect_between(json_int(report, "overhead_ns"), 70 * MS - 1000, 70 * MS);
}

Test(reader_headings, a_program_that_was_only_sampled_claims_no_mode_or_top)
{
    struct handmade *file = handmade_new();

    handmade_samples(file, 0, handmade_symbol(file, "plain"), 5);
    const char *text = text_report(file, "callers plain");
    expect_contains(text, "5.00 ms CPU time (sampled), 1 thread, sampled only");
    expect_contains(text, "(no caller recorded)");
    expect_lacks(text, "exact");
    cr_expect(json_bool(report_of("p.kPrf2"), "sampled_only"));
}

Test(reader_headings, idle_threads_do_not_bury_the_work)
{
    struct handmade *file = handmade_sample();
    kprf_ref name = handmade_string(file, "epoll_wait");
    kprf_ref wait =
        ADD_RECORD(file, FUNCTIONS, kprf_function, .name = name, .flags = KPRF_FUNCTION_WAIT);

    handmade_thread(file, "idle", 102);
    handmade_context(file, handmade_call(file, 0, "idler", 1, 985 * MS), wait, 3, 985 * MS);
    const char *text = text_report(file, "-c self_share,name");
    expect_contains(text, "1.00 s summed over 3 threads, 985 ms of it waiting");
    expect_contains(text, "function\n60.0%  parse\n");
    expect_contains(must_run("kprf-report tree"), "epoll_wait (waiting)");
    cr_expect(json_bool(find_function(report_of("p.kPrf2"), "epoll_wait"), "wait"));
}

/* Each of 1,000 calls takes 5 ns, but for the `slow` ones, which take 15. */
static void add_durations(struct handmade *file, kprf_ref function, uint64_t slow)
{
    kprf_ref page =
        ADD_RECORD(file, BUCKETS, kprf_buckets, .calls = {[5] = 1000 - slow, [15] = slow});

    handmade_context(file, 0, function, 1000, 5000 + 10 * slow);
    ADD_RECORD(file, TALLIES, kprf_tally, 5, 15, 5, 15, {page}, .function = function,
               .thread = file->thread);
}

Test(reader_headings, percentiles_are_kept_by_thread_also_when_merged)
{
    struct handmade *file = handmade_new();
    kprf_ref serve = handmade_function(file, "serve");

    add_durations(file, serve, 2);
    handmade_thread(file, "busy", 101);
    add_durations(file, serve, 600);
    handmade_write(file, "p.kPrf2");
    must_run("kprf-report merge -o all p.kPrf2");
    for (int merged = 0; merged < 2; merged++) {
        const char *input = merged ? "all" : "p.kPrf2";
        cr_expect_str_eq(must_run("for t in main busy '*'; do kprf-report -f csv -c "
                                  "timed,p50,p99,p99.9 -t \"$t\" %s | tail -1; done",
                                  input),
                         "1000,5,5,15\n1000,15,15,15\n2000,5,15,15\n");
        cr_expect_str_eq(
            must_run("kprf-report threads --name serve -f csv -c thread,p50 -s p50 %s", input),
            "thread,p50_ns\nbusy,15\nmain,5\n");
    }
}

Test(reader_headings, percentiles_say_how_many_calls_they_cover)
{
    struct handmade *file = handmade_new();
    kprf_ref serve = handmade_function(file, "serve");

    add_durations(file, serve, 2);
    expect_lacks(text_report(file, "-c name,p99"), "timed");
    kprf_ref estimate = ADD_RECORD(file, ESTIMATES, kprf_estimate, .skips = 9000);
    ADD_RECORD(file, CONTEXTS, kprf_context, .calls = 9000, .function = serve,
               .estimate = estimate);
    file->process->mode = KPRF_MODE_AUTO;
    expect_contains(text_report(file, "-c calls,p99"),
                    " calls  raw-p99  timed\n10,000     5 ns  1,000\n");
    must_run("kprf-report merge -o all p.kPrf2");
    expect_number(function_int(report_of("all"), "serve", "timed_calls"), 1000);
}

Test(reader_headings, a_long_wait_for_the_planner_is_told)
{
    struct handmade *file = handmade_new();

    handmade_call(file, 0, "main", 1, 1000);
    ADD_RECORD(file, BILL, kprf_bill, .children_ns = 2000000000, .helpers_ns = 2000000000);
    handmade_write(file, "p.kPrf2");
    expect_contains(must_run("kprf-report"), "kprf took 2.00 s to read the program's code");
}
