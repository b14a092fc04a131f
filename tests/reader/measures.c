/* Samples, events and allocations, from recordings whose every number is known. */
#include "handmade.h"

#define MS 1000000

static uint64_t address_of(const struct handmade *file, kprf_ref context)
{
    return RECORD(file, kprf_function, function_of(file, context))->address;
}

static void write_sampled(enum kprf_mode mode)
{
    struct handmade *file = handmade_new();
    kprf_ref top = handmade_call(file, 0, "main", 1, 0),
             work = handmade_call(file, top, "work", 9, 0);
    kprf_ref other = handmade_call(file, work, "other", 1, 0);
    kprf_ref excluded = ADD_RECORD(file, CONTEXTS, kprf_context, .calls = 1, .parent = other,
                                   .flags = KPRF_CONTEXT_EXCLUDED);

    handmade_samples(file, work, address_of(file, work) + 8, 1);
    handmade_samples(file, work, handmade_symbol(file, "work.cold"), 2);
    handmade_samples(file, top, address_of(file, work), 4);
    handmade_samples(file, top, address_of(file, other), 8);
    handmade_samples(file, work, handmade_symbol(file, "memset"), 16);
    handmade_samples(file, work, handmade_symbol(file, "memset.cold"), 32);
    handmade_samples(file, work, handmade_symbol(file, "__cyg_profile_func_enter@plt"), 64);
    handmade_samples(file, excluded, handmade_symbol(file, "left_out"), 128);
    handmade_samples(file, 0, handmade_symbol(file, "_start"), 256);
    RECORD(file, kprf_context, top)->samples += 512;
    RECORD(file, kprf_thread, file->thread)->hook_samples = 1000;
    file->process->samples_dropped = 512;
    file->process->mode = mode;
    handmade_write(file, "p.kPrf2");
}

Test(reader_measures, count_mode_takes_its_times_from_samples)
{
    write_sampled(KPRF_MODE_COUNT);
    yajl_val report = report_of("p.kPrf2");

    cr_expect_str_eq(json_text(report, "time_basis"), "cpu");
    expect_number(path_int(report, "main;work", "self_ns"), 7 * MS);
    expect_number(path_int(report, "main", "self_ns"), 520 * MS);
    expect_number(path_int(report, "main;work;memset", "self_ns"), 48 * MS);
    expect_number(path_int(report, "main;work;other", "self_ns"), 128 * MS);
    expect_number(path_int(report, "_start", "total_ns"), 256 * MS);
    expect_number(json_length(report, "functions"), 5);
    expect_number(json_int(report, "overhead_ns"), 1064 * MS);
    expect_number(json_int(report, "losses.samples"), 512);
    cr_expect(json_is_null(find_function(report, "memset"), "calls"));
    cr_expect(json_is_null(find_function(report, "work"), "max_ns"));
    expect_contains(must_run("kprf-report p.kPrf2"), "CPU time");
    expect_lacks(must_run("kprf-report p.kPrf2"), "rough");
}

Test(reader_measures, beside_wall_time_a_leaf_has_only_cpu_time)
{
    write_sampled(KPRF_MODE_EXACT);
    yajl_val report = report_of("p.kPrf2");

    cr_expect_str_eq(json_text(report, "time_basis"), "wall");
    expect_number(function_int(report, "memset", "cpu_ns"), 48 * MS);
    expect_number(function_int(report, "work", "total_cpu_ns"), 183 * MS);
    cr_expect(json_is_null(find_function(report, "memset"), "self_ns"));
    expect_contains(must_run("kprf-report lines -f csv -c name,cpu p.kPrf2"), "memset,48000000\n");
}

Test(reader_measures, samples_alone_are_cpu_time_and_do_not_add_to_wall_time)
{
    struct handmade *file = handmade_new();

    handmade_samples(file, 0, handmade_symbol(file, "plain"), 5);
    ADD_RECORD(file, SAMPLES, kprf_sample, .address = file->next_address, .samples = 2);
    handmade_write(file, "cpu.kPrf2");
    handmade_write(handmade_sample(), "wall.kPrf2");
    expect_number(function_int(report_of("cpu.kPrf2"), "plain", "self_ns"), 7 * MS);
    expect_contains(must_run("kprf-report cpu.kPrf2"), "rest on 7 CPU samples");
    expect_contains(must_run("kprf-report lines wall.kPrf2"), "KPRF_SAMPLE_HZ");
    struct outcome mixed = run("kprf-report wall.kPrf2 cpu.kPrf2");
    expect_number(mixed.status, 1);
    expect_contains(mixed.err, "cpu.kPrf2: its time basis is cpu");
    cr_expect_str_empty(mixed.out);
}

static void add_event(struct handmade *file, const char *name, uint32_t source, uint32_t scaled)
{
    kprf_ref text = handmade_string(file, name),
             reason = source ? 0 : handmade_string(file, "no PMU");

    ADD_RECORD(file, EVENTS, kprf_event, text, reason, source, 0, scaled, 0);
}

Test(reader_measures, events_have_totals_ratios_and_reasons)
{
    struct handmade *file = handmade_new();
    kprf_ref top = handmade_call(file, 0, "main", 1, 100),
             work = handmade_call(file, top, "work", 1, 50);
    const uint64_t counts[][4] = {{top, 100, 50, 0}, {work, 400, 600, 0}, {work, 0, 400, 0}};

    add_event(file, "cycles", KPRF_EVENT_PERF, 1);
    add_event(file, "instructions", KPRF_EVENT_PERF, 0);
    add_event(file, "bus-cycles", KPRF_EVENT_UNAVAILABLE, 0);
    for (size_t i = 0; i < 3; i++)
        handmade_add(file, KPRF_SECTION_EVENT_COUNTS, counts[i], sizeof counts[i]);
    handmade_write(file, "p.kPrf2");
    yajl_val report = report_of("p.kPrf2");
    expect_number(function_int(report, "work", "counters.instructions"), 1000);
    expect_number(function_int(report, "main", "total_counters.cycles"), 500);
    cr_expect(json_is_null(find_function(report, "work"), "counters.bus-cycles"));
    expect_contains(must_run("kprf-report -f csv -c name,ipc,bus-cycles p.kPrf2"), "work,2.5,\n");
    expect_contains(must_run("kprf-report tree -f csv -c name,ipc p.kPrf2"), "main,2.1\n");
    const char *text = must_run("kprf-report --metric cycles p.kPrf2");
    expect_contains(text, "80.0%");
    expect_contains(text, "~400");
    expect_contains(text, "bus-cycles is n/a: no PMU");
    expect_contains(text, "cycles was multiplexed");
}

static void write_allocations(void)
{
    struct handmade *file = handmade_new();
    kprf_ref top = handmade_call(file, 0, "main", 1, 100),
             load = handmade_call(file, top, "load", 1, 50);
    kprf_ref wrapper = handmade_call(file, load, "xmalloc", 3, 10);
    kprf_ref direct = handmade_context(file, top, function_of(file, wrapper), 1, 10);
    kprf_ref heap_name = handmade_string(file, "malloc"),
             trap_name = handmade_string(file, "notify");
    kprf_ref heap = ADD_RECORD(file, ALLOC_KINDS, kprf_alloc_kind, heap_name, KPRF_ALLOC_MALLOC, 1,
                               .peak_number = 2);
    kprf_ref trap =
        ADD_RECORD(file, ALLOC_KINDS, kprf_alloc_kind, trap_name, KPRF_ALLOC_TRAP, .interval = 1);
    uint64_t early = handmade_symbol(file, "early");

    ADD_RECORD(file, ALLOC_SITES, kprf_alloc_site, wrapper, file->thread, heap, 0, 0, 512, 300, 100,
               200, 2);
    ADD_RECORD(file, ALLOC_SITES, kprf_alloc_site, wrapper, file->thread, heap, 1, 0, 256, 200000,
               0, 200000, 1);
    ADD_RECORD(file, ALLOC_SITES, kprf_alloc_site, direct, file->thread, heap, 0, 0, 256, 40, 40, 0,
               1);
    ADD_RECORD(file, ALLOC_SITES, kprf_alloc_site, 0, file->thread, heap, 0, early, 256, 5, 0, 0,
               0);
    ADD_RECORD(file, ALLOC_SITES, kprf_alloc_site, load, file->thread, trap, 0, 0, 256, 9, 9, 0, 0);
    handmade_write(file, "p.kPrf2");
}

Test(reader_measures, allocations_hang_on_the_tree)
{
    write_allocations();
    yajl_val report = report_of("p.kPrf2");

    expect_number(function_int(report, "xmalloc", "alloc_count"), 4);
    expect_number(function_int(report, "xmalloc", "alloc_bytes"), 200340);
    expect_number(function_int(report, "xmalloc", "peak_bytes"), 240);
    expect_number(function_int(report, "main", "total_leaked_bytes"), 140);
    expect_number(function_int(report, "early", "alloc_bytes"), 5);
    expect_number(function_int(report, "load", "alloc_bytes"), 9);
    expect_number(function_int(report_of("--kind malloc p.kPrf2"), "load", "alloc_bytes"), 0);
    expect_number(run("kprf-report --kind pool p.kPrf2").status, 2);
}

Test(reader_measures, alloc_ranks_functions_or_paths_and_looks_through_wrappers)
{
    write_allocations();
    cr_expect_str_eq(
        must_run("kprf-report alloc -f csv -c name,kind,bytes,large_bytes,small_count,leaked "
                 "--through 'x*' p.kPrf2"),
        "name,kind,alloc_bytes,large_bytes,small_count,leaked_bytes\n"
        "load,malloc,200300,200000,2,100\n"
        "main,malloc,40,0,1,40\n"
        "load,notify,9,0,1,\n"
        "early,malloc,5,0,1,0\n");
    expect_contains(must_run("kprf-report alloc --by-path -n 1 p.kPrf2"), "main > load > xmalloc");
    expect_contains(must_run("kprf-report alloc --by-path -c path -w 20"),
                    "\n..n > load > xmalloc\n");
    expect_lacks(must_run("kprf-report alloc --by-path -n 1 p.kPrf2"), "main > xmalloc");
}
