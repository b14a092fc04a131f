/* kProfiler2's own dumps. */
#include <stdlib.h>

#include "dumps.h"
#include "report.h"

#define DEMO "$ROOT/tests/data/classic/demo.kPrf2"

static void expect_demo(yajl_val report, int64_t copies)
{
    static const struct {
        const char *name;
        int64_t calls, calls_made, total, self;
    } known[] = {
        {"demo+0x1210", 1, 1000, 606476, 241800},
        {"demo+0x14b0", 1000, 3000, 364676, 274404},
        {"demo+0x1430", 2000, 0, 60320, 60320},
        {"demo+0x1470", 1000, 0, 29952, 29952},
    };

    cr_expect_str_eq(json_text(report, "time_basis"), "ticks");
    expect_number(json_length(report, "functions"), 4);
    expect_number(json_length(report, "contexts"), 0);
    expect_number(json_sum(report, "threads", "calls"), 4001 * copies);
    for (size_t i = 0; i < 4; i++) {
        expect_number(function_int(report, known[i].name, "calls"), known[i].calls * copies);
        expect_number(function_int(report, known[i].name, "calls_made"),
                      known[i].calls_made * copies);
        expect_number(function_int(report, known[i].name, "total_ns"), known[i].total * copies);
        expect_number(function_int(report, known[i].name, "self_ns"), known[i].self * copies);
    }
    expect_number(function_int(report, "demo+0x14b0", "min_ns"), 286);
    expect_number(function_int(report, "demo+0x14b0", "self_max_ns"), 1638);
    cr_expect(json_is_null(find_function(report, "demo+0x14b0"), "p50_ns"));
    cr_expect_str_eq(json_text(json_item(report, "processes", 0), "command"),
                     "'demo' '--rounds' '1000'");
}

Test(reader_classic, the_sample_has_its_known_values_in_ticks)
{
    expect_demo(report_of(DEMO), 1);
    const char *text = must_run("kprf-report " DEMO);
    expect_contains(text, "606 k ticks");
    expect_lacks(text, " us");
}

Test(reader_classic, dumps_sum_and_merge_but_not_with_timed_profiles)
{
    must_run("kprf-report merge -o two " DEMO " " DEMO);
    expect_demo(report_of("two " DEMO), 3);
    struct outcome mixed =
        run("kprf-report merge -o no two $ROOT/tests/data/format-1/merged.kPrf2");
    expect_number(mixed.status, 1);
    expect_contains(mixed.err, "time basis");
    expect_number(run("test -e no").status, 1);
}

Test(reader_classic, functions_are_named_where_the_module_is_at_hand)
{
    static const char *const linkings[] = {"-pie -fPIE", "-no-pie"};

    for (size_t i = 0; i < 2; i++) {
        must_run("rm -rf kept; gcc -g %s $ROOT/tests/programs/ranks.c -o app", linkings[i]);
        uint64_t offset =
            strtoull(must_run("address() { nm app | awk -v s=$1 '$3 == s { print \"0x\" $1 }'; }; "
                              "echo $(($(address uneven) - $(readelf -lW app | awk '/LOAD/ && !n++ "
                              "{ print $3 }')))"),
                     NULL, 10);
        const struct dumped_function functions[] = {{offset, 7, 700}};
        write_dump("here", must_run("printf %%s $PWD/app"), functions, 1);
        write_dump("moved", "/gone/app", functions, 1);
        yajl_val report = report_of("here");
        expect_number(calls_of(report, "uneven"), 7);
        expect_contains(json_text(find_function(report, "uneven"), "file"), "ranks.c");
        expect_number(calls_of(report_of("moved"), "uneven"), 7);

        write_dump("rebuilt", "/gone/app", &(struct dumped_function){offset + 3, 7, 700}, 1);
        const char *text = must_run("kprf-report rebuilt");
        expect_lacks(text, "uneven");
        expect_contains(text, "another build");

        must_run("mkdir kept && mv app kept");
        expect_number(calls_of(report_of("moved"), "uneven"), 0);
        expect_number(calls_of(report_of("--debug-dir none:kept moved"), "uneven"), 7);
    }
}

Test(reader_classic, other_widths_and_cut_files_are_refused)
{
    for (int bits = 16; bits <= 32; bits += 16) {
        struct outcome outcome = run("cat " DEMO " >dump && printf '\\%o' | dd of=dump bs=1 seek=4 "
                                     "conv=notrunc status=none && kprf-report dump",
                                     bits);
        expect_number(outcome.status, 1);
        expect_contains(outcome.err, text_of("a %d-bit kProfiler2 dump", bits));
    }
    struct outcome cut = run("head -c 1500 " DEMO " >cut && kprf-report cut");
    expect_number(cut.status, 1);
    expect_contains(cut.err, "1500 of 1977 bytes");
}

Test(reader_classic, damage_never_crashes)
{
    static const char *const views[] = {"--format json", "threads", "modules", "processes", "tree"};

    write_dump("dump", "/gone/app", (struct dumped_function[]){{16, 1, 5}, {32, 2, 6}}, 2);
    expect_between(survive_damage("dump", views, 5, 150), 1, 149);
}
