/* No profile, call or name is lost in silence. */
#include "bounds.h"
#include "safety.h"

#define OWN_PIDS "unshare -rpf"

static void expect_small_and_complete(int64_t leaves, size_t processes)
{
    yajl_val report = report_of(".");

    cr_expect(json_bool(report, "complete"));
    expect_number(calls_of(report, "leaf"), leaves);
    expect_number(json_length(report, "processes"), processes);
    cr_expect_str_eq(must_run("find . -name '*.kPrf2' -size +200k"), "");
}

Test(runtime_keeping, every_way_to_end_finishes_the_profile)
{
    FOR_EACH(runtime, "$ARCHIVE", "$SHARED", "-static $ARCHIVE")
    {
        build_safety("endings", *runtime);
        cr_expect_str_eq(must_run("rm -f *.kPrf2; ./prog _exit _Exit quick_exit exit_group clone "
                                  "execl execlp execv execvp execle execve execvpe fexecve "
                                  "execveat vfork spawn daemon | cat && rm prog"),
                         "1 2 3 4 5 7 7 7 7 8 8 8 8 8 7 8 0 ");
        expect_small_and_complete(17, 17);
    }
}

Test(runtime_keeping, a_failed_exec_and_a_vfork_finish_nothing)
{
    build_safety("endings", "$ARCHIVE");
    expect_contains(must_run("./prog failed_exec 2>&1"), "No such file");
    cr_expect(!json_bool(report_of("."), "complete"));
    expect_number(calls_of(report_of("."), "leaf"), 1);

    run("rm *.kPrf2; DIE=1 ./prog vfork");
    cr_expect(!json_bool(report_of("."), "complete"));
}

Test(runtime_keeping, a_pid_that_comes_round_again)
{
    skip_without("a pid namespace", OWN_PIDS " true");
    build_safety("endings", "$ARCHIVE");
    must_run("for name in '' . %%p.kPrf2; do for run in 1 2 3; do "
             "KPRF_FILE=$name " OWN_PIDS " ./prog spawn || exit 1; done; done");
    expect_small_and_complete(9, 9);

    must_run("rm *.kPrf2; " OWN_PIDS " ./prog namespace");
    expect_small_and_complete(1, 2);
    expect_number(calls_of(report_of("kPrf2-1.kPrf2"), "leaf"), 0);
}

Test(runtime_keeping, children_on_a_full_disk_say_so)
{
    skip_without("a mount namespace", "mkdir disk && unshare -rm mount -t tmpfs none disk");
    build_safety("endings", "$ARCHIVE");
    struct outcome outcome =
        run("unshare -rm bash -c 'mount -t tmpfs -o size=20k none disk && cd disk && "
            "../prog failed_exec >/dev/null && kprf-report'");

    expect_contains(outcome.err, "No space left");
    expect_contains(text_of("%s%s", outcome.out, outcome.err), "A child process");
}

/* That is as little room for each call path as 48 threads in 10,000 functions have by default. */
Test(runtime_keeping, durations_do_not_crowd_out_calls)
{
    must_run("gcc -finstrument-functions " SAFETY
             "crowd.c $ARCHIVE && KPRF_MAX_SIZE=6500K ./a.out");
    yajl_val report = report_of(".");

    expect_number(json_sum(report, "functions", "calls"), 12 * 2001 + 1);
    expect_number(calls_of(report, "f999"), 24);
}

Test(runtime_keeping, the_profile_grows_under_valgrind)
{
    skip_without("valgrind", "valgrind --version");
    must_run("kprf-cc gcc -O2 $ROOT/tests/workloads/branching.c -o prog");
    cr_expect_str_eq(must_run("valgrind -q ./prog 10 2>&1 >/dev/null"), "");
    yajl_val report = report_of(".");

    cr_expect(json_bool(report, "complete"));
    expect_number(calls_of(report, "left"), 1024);
}

static void build_plugins(const char *flags, int count)
{
    must_run("rm -f *.kPrf2; gcc -O2 -finstrument-functions -fPIC -shared %s " SAFETY "plugin.c "
             "-o 0.so && tee $(seq -f %%g.so %d) <0.so >/dev/null",
             flags, count - 1);
}

Test(runtime_keeping, many_plugins_keep_their_names)
{
    build_safety("plugin_host", "$SHARED");
    build_plugins("", 100);
    must_run("./prog 100 && rm *.so");
    yajl_val report = report_of(".");

    expect_number(path_calls(report, "main;outer;inner"), 100);
    expect_number(path_calls(report, "main;farewell"), 100);
}

Test(runtime_keeping, a_deleted_library_keeps_its_exported_names)
{
    /* Without privilege there is no way to open the deleted file. */
    const char *user = run("test $UID = 0").status == 0 ? AS_NOBODY : "";

    build_safety("plugin_host", "$ARCHIVE");
    FOR_EACH(flags, "-Wl,--hash-style=gnu", "-Wl,--hash-style=sysv,--build-id=none")
    {
        build_plugins(*flags, 2);
        must_run("chmod 777 . && %s ./prog 2 delete", user);
        expect_number(path_calls(report_of("."), "main;outer"), 2);
    }
}

Test(runtime_keeping, a_program_that_is_started_through_the_loader)
{
    build_safety("endings", "-Wl,--build-id=none $ARCHIVE");
    must_run("$(readelf -l prog | grep -o '/lib.*ld-linux[^]]*') ./prog spawn && rm prog");
    expect_number(calls_of(report_of("."), "leaf"), 1);
}

Test(runtime_keeping, a_killed_program_has_its_command_and_its_threads_names)
{
    FOR_EACH(runtime, "$SHARED", "-static $ARCHIVE")
    {
        build_safety("renamed", *runtime);
        expect_number(run("rm -f *.kPrf2; KPRF_FILE=%%e.kPrf2 ./prog secret").status, 128 + 9);
        yajl_val report = report_of("prog.kPrf2");
        cr_expect_str_eq(json_text(json_item(report, "processes", 0), "command"), "./prog secret");
        FOR_EACH(name, "by itself", "by prctl, and t", "by syscall", "by proc", "by another")
        {
            cr_expect(json_int(thread_named(report, *name), "calls") > 0);
        }
    }
}
