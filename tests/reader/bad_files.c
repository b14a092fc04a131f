/* Damaged profiles, and hostile text in sound ones. */
#include <stdio.h>
#include <stdlib.h>

#include "handmade.h"

#define MUTANTS 1500

static void expect_refused(const struct handmade *file, const char *message)
{
    handmade_write(file, "p.kPrf2");
    struct outcome outcome = run("kprf-report p.kPrf2");

    expect_number(outcome.status, 1);
    expect_number(count_lines(outcome.err), 1);
    expect_contains(outcome.err, message);
}

Test(reader_bad_files, each_kind_of_damage_is_named)
{
    struct handmade *file = handmade_sample();
    file->header->version++;
    expect_refused(file, "version 2 needs a newer");

    file = handmade_sample();
    file->last_section->count = UINT32_MAX;
    expect_refused(file, "corrupt: the section at byte");

    file = handmade_sample();
    file->last_section->end = 32;
    expect_refused(file, "corrupt: the section at byte");

    file = handmade_sample();
    file->process->ticks_per_second = 0;
    expect_refused(file, "clock rate");

    file = handmade_sample();
    handmade_call(file, 0, "endless", UINT64_MAX, 0);
    expect_refused(file, "impossibly large");

    file = handmade_sample();
    kprf_ref first = handmade_call(file, 0, "hen", 1, 1),
             second = handmade_call(file, first, "egg", 1, 1);
    RECORD(file, kprf_context, first)->parent = second;
    expect_refused(file, "cycle");
}

Test(reader_bad_files, every_truncation_is_refused)
{
    handmade_write(handmade_everything(), "whole");
    const char *count = must_run("for size in $(seq 1 97 $(($(stat -c %%s whole) - 1))); do "
                                 "head -c $size whole > $size.kPrf2; done; ls *.kPrf2 | wc -l");
    cr_expect_str_eq(run("kprf-report *.kPrf2 2>&1 | grep -c ': truncated: '").out, count);
    expect_contains(run("head -c 900 whole | kprf-report -").err, "truncated: it has 900 of");
}

Test(reader_bad_files, a_huge_claim_allocates_nothing)
{
    handmade_write(handmade_sample(), "p.kPrf2");
    must_run("printf '\\0\\0\\0\\0\\4' | dd of=p.kPrf2 bs=1 seek=16 conv=notrunc");
    expect_contains(run("kprf-report p.kPrf2").err, "truncated");
    expect_contains(run("cat p.kPrf2 | kprf-report -").err, "truncated");
    expect_contains(run("truncate -s 16G p.kPrf2; kprf-report p.kPrf2").err, "never written");
}

Test(reader_bad_files, a_dangling_record_makes_the_report_partial_unless_the_file_was_growing)
{
    struct handmade *file = handmade_sample();

    handmade_call(file, handmade_call(file, 0x7fffffff, "orphan", 1, 1), "its_child", 1, 1);
    handmade_write(file, "p.kPrf2");
    struct outcome outcome = run("kprf-report p.kPrf2");
    expect_number(outcome.status, 1);
    expect_contains(outcome.out, "This report is partial");
    expect_contains(outcome.out, "parse");
    expect_lacks(outcome.out, "its_child");
    file->process->state = KPRF_STATE_SNAPSHOT;
    handmade_write(file, "p.kPrf2");
    cr_expect(!json_bool(report_of("p.kPrf2"), "partial"));
}

Test(reader_bad_files, unknown_sections_and_longer_records_are_read_past)
{
    struct handmade *file = handmade_sample();
    struct {
        struct kprf_context known;
        uint64_t future[3];
    } longer = {{.calls = 6, .function = handmade_function(file, "newer"), .flags = 1 << 30},
                {1, 2, 3}};

    handmade_add(file, 200, &longer, sizeof longer);
    handmade_add(file, KPRF_SECTION_CONTEXTS, &longer, sizeof longer);
    handmade_add(file, KPRF_SECTION_CONTEXTS, &longer, sizeof longer);
    handmade_write(file, "p.kPrf2");
    expect_number(calls_of(report_of("p.kPrf2"), "newer"), 12);
}

static void mutate(uint32_t *words, size_t count, uint64_t *seed)
{
    static const uint32_t edges[] = {0, 1, 8, INT32_MAX, 0x80000000, UINT32_MAX};

    for (uint64_t changes = 1 + next_random(seed) % 4; changes--;) {
        uint32_t *word = &words[8 + next_random(seed) % (count - 8)];
        uint64_t choice = next_random(seed), random = next_random(seed);
        *word = choice % 4 == 0   ? edges[random % (sizeof edges / sizeof *edges)]
                : choice % 4 == 1 ? words[random % count]
                : choice % 4 == 2 ? *word ^ 1U << random % 32
                                  : (uint32_t)(random % (count / 2));
    }
}

/* All mutants keep one time basis, as the first that differs would end the sum. */
static void keep_wall_time(unsigned char *bytes, size_t size, size_t process_offset)
{
    struct kprf_process *process = (struct kprf_process *)(bytes + process_offset);
    uint64_t start = sizeof(struct kprf_header);
    struct kprf_section row;

    process->mode = KPRF_MODE_AUTO;
    for (; start <= size - sizeof row; start = row.end) {
        memcpy(&row, bytes + start, sizeof row);
        if (row.kind == KPRF_SECTION_FUNCTIONS && row.count)
            return;
        if (row.end <= start)
            break;
    }
    process->sample_period_ns = 0;
}

Test(reader_bad_files, seeded_mutants_never_crash_any_view)
{
    struct handmade *file = handmade_everything();
    size_t size = file->header->used;
    uint32_t *words = malloc(size);
    uint64_t seed = 20240229;

    must_run("mkdir mutants");
    for (int i = 0; words && i < MUTANTS; i++) {
        memcpy(words, file->bytes, size);
        mutate(words, size / sizeof *words, &seed);
        keep_wall_time((unsigned char *)words, size,
                       (size_t)((unsigned char *)file->process - file->bytes));
        FILE *out = fopen(text_of("mutants/%d", i), "w");
        if (!out || fwrite(words, size, 1, out) != 1 || fclose(out) != 0)
            cr_assert_fail("cannot write a mutant");
    }
    free(words);
    must_run(
        "for view in flat tree 'callers *' threads modules lines alloc info suggest; do set -f; "
        "kprf-report $view -c all mutants >out 2>errors; "
        "[ $? = 1 ] && [ -s out ] && ! grep -v '^kprf-report: mutants/' errors || exit 1; done");
    yajl_val report = parse_json(run("kprf-report -f json mutants").out);
    expect_between(json_length(report, "processes"), MUTANTS / 4.0, MUTANTS - 1);
}

#define HOSTILE "=cmd|' /C \"x\",\033[31m\n\r\t\x7f\xff\xc0\xaf\xc2\x9b\xe2\x80\xae</b> \xc3\xa9"
#define HOSTILE_SHOWN                                                                            \
    "=cmd|' /C \"x\",\\x1b[31m\\x0a\\x0d\\x09\\x7f\\xff\\xc0\\xaf\\xc2\\x9b\\xe2\\x80\\xae</b> " \
    "\xc3\xa9"

Test(reader_bad_files, hostile_text_stays_text)
{
    struct handmade *file = handmade_everything();
    kprf_ref text = handmade_string(file, HOSTILE);

    handmade_thread(file, HOSTILE, 7);
    RECORD(file, kprf_thread, file->thread)->current =
        handmade_call(file, 0, HOSTILE, 1000, 90000000);
    RECORD(file, kprf_module, file->module)->path = file->process->host = file->process->command =
        text;
    ADD_RECORD(file, EVENTS, kprf_event, .name = text, .reason = text);
    file->process->command_size = sizeof HOSTILE;
    file->process->state = KPRF_STATE_RUNNING;
    handmade_write(file, "p.kPrf2");
    must_run(
        "set -e; for view in flat tree threads modules lines alloc info suggest; do "
        "for format in text csv; do kprf-report $view -f $format -c all; done; done >all 2>&1; "
        "kprf-report $'\\033.' 2>>all || true; iconv -f UTF-8 -t UTF-8 all >/dev/null");
    cr_expect_str_eq(run("LC_ALL=C grep -c -P '[\\x00-\\x09\\x0b-\\x1f\\x7f]|\\xc2\\x9b' all").out,
                     "0\n");
    expect_contains(must_run("kprf-report -w 0"), HOSTILE_SHOWN);
    cr_expect_str_eq(must_run("kprf-report -f csv -n 1 -c name,calls | PYTHONUTF8=1 python3 -c "
                              "'import csv, sys; print(*list(csv.reader(sys.stdin))[1])'"),
                     "'" HOSTILE_SHOWN " 1000\n");
    expect_contains(json_text(json_item(report_of("p.kPrf2"), "functions", 0), "name"),
                    "\"x\",\033[31m\n\r\t\x7f\\xff\\xc0\\xaf");
}
