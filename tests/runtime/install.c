/* make install, uninstall and dist, kprf.pc, the package check and the samples. */
#include "report.h"

#define MAKE "make -s -C $ROOT BUILD=$PREFIX "

Test(runtime_install, an_installation_stands_alone_and_can_be_removed)
{
    must_run(MAKE "install DESTDIR=\"$PWD/st age\" PREFIX=/opt/kprf && mv 'st age/opt/kprf' moved");
    must_run("cd moved && ls bin/kprf-{report,cc} lib/libkprf{.a,.so,-alloc.so} include/kprf.h "
             "share/man/man{1/kprf-cc.1,1/kprf-report.1,3/kprf.3,7/kprf.7} "
             "share/bash-completion/completions/kprf-report");
    must_run("cd \"$(dirname \"$(readlink -f moved/bin/kprf-cc)\")/..\" && "
             "ls lib/libkprf.so include/kprf.h");
    must_run("export PKG_CONFIG_PATH=$PWD/moved/lib/pkgconfig; for cc in gcc clang; do "
             "$cc -O2 -flto -Wl,--as-needed $ROOT/samples/demo.c "
             "$(pkg-config --cflags --libs kprf) -o demo && ./demo && ldd demo | grep moved/ || "
             "exit 1; done");
    yajl_val report = parse_json(must_run("moved/bin/kprf-report -f json ."));

    expect_number(path_calls(report, "main;count_words;find_word"), 2 * 40000);
    must_run(MAKE "uninstall PREFIX=$PWD/moved");
    cr_expect_str_empty(must_run("find moved -type f"));
}

Test(runtime_install, the_tarball_has_all_that_the_build_reads)
{
    must_run(MAKE "dist ARCHIVE_FOLDER=$PWD && tar xf kprf-*.tar.gz && cd kprf-*/ && "
                  "make -n all build/kprf-tests install >/dev/null && "
                  "find $PREFIX/obj -name '*.d' | xargs cat | grep -oE '[^ ]+\\.[chS]\\b' | "
                  "sort -u >read && [ $(wc -l <read) -gt 500 ] && "
                  "for file in $(grep -v /gen/ read); do "
                  "[ -e $file ] || [ ! -e $ROOT/$file ] || { echo $file; exit 1; }; done");
}

Test(runtime_install, a_plain_build_names_the_missing_packages)
{
    struct outcome outcome = run("make -s -C $ROOT BUILD=$PWD/built CC='gcc -nostdinc'");

    cr_expect(outcome.status != 0);
    expect_contains(outcome.err, "sudo apt-get install");
    expect_contains(outcome.err, "-dev");
}

static yajl_val run_sample(const char *name, const char *flags, const char *command)
{
    cr_expect_str_empty(must_run("rm -f *.kPrf2; kprf-cc gcc -O2 -g -Wall -Wextra %s "
                                 "$ROOT/samples/%s.c -o %s && %s 2>&1 >printed",
                                 flags, name, name, command));
    return report_of(".");
}

Test(runtime_install, the_samples_show_what_the_docs_say)
{
    yajl_val report = run_sample("allocations", "--alloc", "KPRF_ALLOC_INTERVAL=1 ./allocations");

    expect_number(path_int(report, "main;make_names;xmalloc", "leaked_bytes"), 32000);
    expect_number(path_int(report, "main;build_nodes", "alloc_bytes"), 48000);
    expect_number(json_length(report, "alloc_kinds"), 3);

    report = run_sample("counters", "", "KPRF_COUNTERS=page-faults ./counters");
    cr_expect(function_int(report, "fill", "counters.page-faults") > 0);
    expect_contains(read_file("printed"), "update, page-faults: ");

    report = run_sample("statistics", "", "./statistics 20");
    expect_number(path_calls(report, "main;handle;render;work"), 20);
    expect_contains(must_run("kprf-report"), "requests: 20");
}
