/* `merge`, the files that it writes, and the `processes` view. */
#include <stdio.h>
#include <stdlib.h>

#include "dumps.h"
#include "kprf_format.h"
#include "report.h"

#define FROZEN "$ROOT/tests/data/format-1/merged.kPrf2"
#define LENGTH(array) (sizeof(array) / sizeof *(array))

static const char *const all_views[] = {
    "--format json",
    "--format json --raw",
    "flat --columns all",
    "tree --min-share 0",
    "callers parse",
    "threads",
    "modules --format json",
    "lines",
    "alloc --by-path",
    "stats --format json",
    "processes --columns all",
    "processes --raw",
    "info",
    "suggest",
    "--format folded",
    "--format callgrind",
};

/* Three runs with all that can be recorded: samples, counters, allocations, statistics, a cut
 * tree and two builds. */
static void record_runs(void)
{
    build_program("service.c", "");
    must_run(
        "mkdir runs && export KPRF_SAMPLE_HZ=1000 KPRF_COUNTERS=page-faults,bus-cycles "
        "KPRF_ALLOC_INTERVAL=1 && traced=LD_PRELOAD=$PREFIX/lib/libkprf-alloc.so && "
        "env $traced KPRF_FILE=runs/a KPRF_MODE=light ./prog 5 && env $traced KPRF_FILE=runs/b "
        "./prog 9 && "
        "gcc -O1 -g -finstrument-functions $ROOT/tests/workloads/branching.c $ARCHIVE -o wide && "
        "KPRF_FILE=runs/c KPRF_MAX_SIZE=128K ./wide 12");
}

static void expect_same(const char *view, const char *first, const char *second)
{
    struct outcome outcome = run("kprf-report %s %s >first && kprf-report %s %s >second && "
                                 "test -s first && diff first second",
                                 view, first, view, second);

    cr_expect(outcome.status == 0, "%s differs:\n%.1500s%s", view, outcome.out, outcome.err);
}

Test(reader_merge, its_report_equals_that_of_its_inputs_in_every_view)
{
    record_runs();
    yajl_val report = report_of("runs");
    cr_assert(json_int(report, "losses.contexts") > 0);
    cr_assert(function_int(report, "serve", "alloc_bytes") == 14000);
    must_run("kprf-report merge -o all runs && kprf-report merge -o ab runs/a runs/b && "
             "kprf-report merge -o again ab runs/c");
    for (size_t i = 0; i < LENGTH(all_views); i++) {
        expect_same(all_views[i], "runs", "all");
        expect_same(all_views[i], "runs", "again");
    }
    expect_same("--format json --thread waiter", "runs", "again");
    expect_same(text_of("tree --thread %d", (int)json_int(json_item(report, "threads", 1), "tid")),
                "runs", "again");
}

Test(reader_merge, it_needs_neither_its_inputs_nor_the_program)
{
    build_program("ranks.c", "");
    must_run(
        "KPRF_FILE=a ./prog && KPRF_FILE=b ./prog && kprf-report merge -o all a b && rm a b prog");
    yajl_val report = report_of("all");
    expect_number(calls_of(report, "uneven"), 200);
    expect_contains(json_text(find_function(report, "uneven"), "file"), "ranks.c");
    expect_number(function_int(report, "uneven", "line"), 12);
}

Test(reader_merge, a_thousand_files_share_their_trees)
{
    build_program("paced.c", "");
    must_run("KPRF_FILE=one ./prog && mkdir runs && python3 -c \"import os\n"
             "for i in range(1000): os.link('one', 'runs/%%d' %% i)\"");
    struct outcome outcome = run("kprf-report merge -o all runs");
    expect_number(outcome.status, 0);
    cr_expect_str_empty(outcome.err);
    yajl_val report = report_of("--thread prog all");
    expect_number(json_length(report, "processes"), 1000);
    expect_number(calls_of(report, "take_block"), 100000);
    /* A tree for each would take 15 MB. */
    expect_between(strtol(must_run("stat -c %%s all"), NULL, 10), 1, 1000000);
    struct outcome by_id =
        run("KPRF_FILE=two ./prog & wait && kprf-report merge -o more all two && "
            "kprf-report --thread $! more");
    expect_number(by_id.status, 1);
    expect_contains(by_id.err, "choose them by name");
}

Test(reader_merge, progress_shows_on_a_terminal)
{
    expect_contains(
        must_run("script -qec \"kprf-report merge -o all " FROZEN " " FROZEN "\" /dev/null"),
        "Merging 2 of 2");
}

Test(reader_merge, the_output_is_an_input_only_if_it_is_named)
{
    build_program("ranks.c", "");
    must_run("mkdir runs && KPRF_FILE=runs/a ./prog && KPRF_FILE=b ./prog && "
             "kprf-report merge -o runs/all runs && kprf-report merge -o runs/all runs");
    expect_number(calls_of(report_of("runs/all"), "main"), 1);
    cr_expect_str_empty(run("kprf-report merge -o runs/all runs/all b").err);
    expect_number(calls_of(report_of("runs/all"), "main"), 2);
    expect_contains(run("kprf-report merge -o runs/all runs/all b").err,
                    "1 process more than once");
    expect_number(run("kprf-report merge -o runs/all runs/all b missing").status, 1);
    expect_number(calls_of(report_of("runs/all"), "main"), 3);
}

Test(reader_merge, a_bad_input_is_named_and_marks_the_result)
{
    struct outcome merged =
        run("head -c 500 " FROZEN " >short && kprf-report merge -o all short " FROZEN);
    expect_number(merged.status, 1);
    expect_contains(merged.err, "short: truncated");
    struct outcome report = run("kprf-report all");
    expect_number(report.status, 1);
    expect_contains(report.out, "it lacks short");
    expect_contains(report.out, "serve");
    expect_number(run("echo old >kept; kprf-report merge -o kept short").status, 1);
    cr_expect_str_eq(read_file("kept"), "old\n");
}

/* The values are those of the three recordings that it was made from: something of each section. */
Test(reader_merge, a_version_1_file_opens_whole)
{
    yajl_val report = report_of(FROZEN);

    cr_expect(!json_bool(report, "complete") && !json_bool(report, "partial"));
    expect_number(json_int(report, "losses.contexts"), 434);
    expect_contains(json_item(report, "warnings", 2)->u.string, "KPRF_MAX_SIZE=65536");
    expect_number(json_int(json_item(json_item(report, "modules", 0), "segments", 1), "size"),
                  90469);
    expect_number(json_int(json_item(report, "processes", 2), "usage.user_ns"), 2463000);
    expect_number(json_int(json_item(report, "statistics", 7), "value"), 80);
    expect_number(json_int(json_item(report, "alloc_kinds", 0), "peak_bytes"), 7176);
    expect_number(json_sum(report, "threads", "calls"), 2063);
    expect_contains(json_text(json_item(report, "threads", 5), "open_stack"), "wait_for_work");
    expect_contains(must_run("kprf-report --format folded --metric calls " FROZEN),
                    ";serve_while_ready;serve;parse 790\n");
    expect_number(function_int(report, "left", "calls"), 512);
    expect_number(function_int(report, "rest", "self_ns"), 182130424);
    expect_number(function_int(report, "parse", "p90_ns"), 210);
    expect_number(function_int(report, "serve", "line"), 28);
    expect_number(function_int(report, "serve", "alloc_bytes"), 85000);
    expect_number(function_int(report, "start-up", "counters.page-faults"), 8);
    expect_number(function_int(report_of("processes " FROZEN), "rest", "max_self_ns"), 171577269);
    expect_contains(must_run("kprf-report lines " FROZEN), "service.c:63");
    for (size_t i = 0; i < LENGTH(all_views); i++)
        must_run("kprf-report %s " FROZEN, all_views[i]);
}

/* Writes the frozen file again as a later version might. */
static void write_grown(const char *path)
{
    must_run(
        "python3 - " FROZEN " %s <<'END'\n"
        "import struct, sys, zlib\n"
        "old = open(sys.argv[1], 'rb').read()\n"
        "new = bytearray(old[:32]) + b'\\xaa' * 8\n"
        "def add(kind, size, records):\n"
        "    data, start = b''.join(records), len(new) + 32\n"
        "    new.extend(struct.pack('<4I2Q', kind, size, len(records), zlib.crc32(data), start,\n"
        "                           start + len(data)) + data)\n"
        "add(900, 8, [b'\\xbb' * 8])\n"
        "at = 32\n"
        "while at < len(old):\n"
        "    kind, size, count, _, start, at = struct.unpack_from('<4I2Q', old, at)\n"
        "    more = b'' if kind == 273 else b'\\xcc' * 16\n"
        "    add(kind, size + len(more),\n"
        "        [old[start + i * size:][:size] + more for i in range(count)])\n"
        "struct.pack_into('<IQ', new, 12, 40, len(new))\n"
        "open(sys.argv[2], 'wb').write(new)\n"
        "END",
        path);
}

Test(reader_merge, longer_records_and_unknown_sections_are_skipped)
{
    write_grown("grown");
    for (size_t i = 0; i < LENGTH(all_views); i++)
        expect_same(all_views[i], FROZEN, "grown");
}

/* Overwrites a word in a record of the frozen file's section of that kind. */
static struct outcome report_patched(uint32_t kind, uint32_t record, uint32_t offset, uint32_t word)
{
    struct kprf_section row = {.end = sizeof(struct kprf_header)};

    must_run("cat " FROZEN " >patched");
    FILE *file = fopen("patched", "r+");
    cr_assert(file != NULL);
    while (row.kind != kind)
        cr_assert(fseek(file, (long)row.end, SEEK_SET) == 0 &&
                  fread(&row, sizeof row, 1, file) == 1);
    fseek(file, (long)(row.offset + (uint64_t)record * row.record_size + offset), SEEK_SET);
    cr_assert(fwrite(&word, sizeof word, 1, file) == 1 && fclose(file) == 0);
    return run("kprf-report patched");
}

Test(reader_merge, damage_is_named)
{
    enum { FUNCTIONS = 264, THREADS = 266, CONTEXTS = 268 };
    struct outcome cycle = report_patched(CONTEXTS, 1, 0, 1);
    struct outcome bins = report_patched(FUNCTIONS, 0, 24, UINT32_MAX);
    struct outcome trees = report_patched(THREADS, 0, 8, 2000000000);
    struct outcome figure = report_patched(CONTEXTS, 0, 16, 12345);

    expect_contains(cycle.err, "record 1 of its contexts is not valid");
    expect_contains(bins.err, "record 0 of its functions is not valid");
    expect_contains(trees.err, "record 0 of its threads is not valid");
    expect_contains(figure.out, "its contexts fail their checksum");
    cr_expect(cycle.status == 1 && bins.status == 1 && trees.status == 1 && figure.status == 1);
}

Test(reader_merge, damage_never_crashes)
{
    must_run("cp " FROZEN " frozen");
    expect_between(survive_damage("frozen", all_views, LENGTH(all_views), 320), 0, 100);
}

/* A report splits so many count-only calls in batches, where `merge` keeps each thread apart. */
Test(reader_merge, many_threads_give_the_same_report_in_batches)
{
    must_run("kprf-cc gcc -O1 -DFEW $ROOT/tests/workloads/crowd.c -o crowd && "
             "KPRF_MODE=light KPRF_FILE=one ./crowd 150 && kprf-report merge -o apart one");
    yajl_val report = report_of("one");
    expect_number(calls_of(report, "step_1999"), 1150);
    expect_same("--format json", "one", "apart");
    expect_same("callers 'step_19*' -f csv", "one", "apart");
    expect_same(
        text_of("tree -f csv --thread %d", (int)json_int(json_item(report, "threads", 70), "tid")),
        "one", "apart");
}
