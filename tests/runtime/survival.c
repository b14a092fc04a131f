/* Programs that kprf could kill: confined ones, and those whose profile is taken from them. */
#include "safety.h"

#define TREE_CALLS 8191
#define CALLS_OF_BUSY_PROGRAM                                                               \
    "brk mmap munmap mprotect madvise clone clone3 futex rt_sigaction rt_sigprocmask rseq " \
    "set_robust_list exit wait4"

static void build_confined(const char *runtime)
{
    build_safety("confined", text_of("%s -lseccomp", runtime));
    skip_without("seccomp", "KPRF_MODE=off ./prog prctl");
}

static int64_t tree_calls(yajl_val report)
{
    return calls_of(report, "left") + calls_of(report, "right");
}

/* The program is gone by the time of the report, so the names are the profile's own. */
static yajl_val run_confined(const char *command, int64_t calls)
{
    cr_expect_str_eq(must_run("rm -f *.kPrf2; %s", command), text_of("%ld\n", calls));
    must_run("mv prog hidden");
    yajl_val report = report_of(".");
    must_run("mv hidden prog");
    cr_expect(tree_calls(report) == calls, "%s: %ld calls", command, tree_calls(report));
    return report;
}

Test(runtime_survival, the_narrowest_allow_list_leaves_counts_and_names)
{
    FOR_EACH(runtime, "$ARCHIVE", "$SHARED")
    {
        build_confined(*runtime);
        FOR_EACH(command, "./prog prctl", "./prog syscall", "./prog library",
                 "KPRF_MODE=count ./prog prctl", "KPRF_MODE=count ./prog prctl rt_sigreturn",
                 "KPRF_MODE=light KPRF_WAITS=1 ./prog library rt_sigreturn")
        {
            cr_expect(json_bool(run_confined(*command, TREE_CALLS), "complete"), "%s", *command);
        }
    }
}

Test(runtime_survival, a_confined_program_starts_threads_forks_and_closes_libraries)
{
    build_confined("$SHARED");
    FOR_EACH(mode, "exact", "count", "light")
    {
        run_confined(text_of("BUSY=1 KPRF_MODE=%s ./prog library " CALLS_OF_BUSY_PROGRAM, *mode),
                     2 * (int64_t)TREE_CALLS);
    }
}

Test(runtime_survival, a_filter_on_one_thread_leaves_the_others_free)
{
    build_confined("$ARCHIVE");
    run_confined("./prog worker exit madvise rt_sigprocmask munmap", TREE_CALLS);
    must_run("test $(stat -c %%s *.kPrf2) -lt 4000000");
}

Test(runtime_survival, random_filters_get_the_kernels_verdict)
{
    build_confined("$ARCHIVE");
    yajl_val outcomes =
        parse_json(must_run("gcc -D_GNU_SOURCE -I$ROOT/runtime -I$ROOT/include " SAFETY
                            "random_filters.c $ROOT/runtime/base/filter.c && ./a.out"));

    expect_number(json_int(outcomes, "disagreed"), 0);
    expect_number(json_int(outcomes, "allowed") + json_int(outcomes, "refused"), 6000);
    expect_between(json_int(outcomes, "allowed"), 1000, 5000);
}

Test(runtime_survival, strict_mode)
{
    build_confined("$ARCHIVE");
    cr_expect_str_eq(must_run("rm -f *.kPrf2; ./prog strict"), "8191\n");
    expect_number(calls_of(report_of("."), "main"), 1);
}

Test(runtime_survival, an_inherited_filter_that_kills_for_perf_events)
{
    build_safety("../../workloads/branching", "$ARCHIVE");
    must_run("gcc " SAFETY "forbid.c -lseccomp -o forbid");
    skip_without("seccomp", "./forbid perf_event_open true");
    must_run("KPRF_MODE=light ./forbid perf_event_open ./prog 10 && rm prog");
    expect_number(calls_of(report_of("."), "left"), 1024);
}

static struct outcome play(const char *program, const char *scene)
{
    return run("ulimit -c 0; touch out.kPrf2; KPRF_FILE=out.kPrf2 exec %s %s", program, scene);
}

static void expect_as_without_kprf(const char *program, const char *scene)
{
    struct outcome plain = play("./plain", scene), profiled = play(program, scene);
    bool is_cut = strstr(scene, "cut") != NULL;

    cr_expect(profiled.status == plain.status, "%s: status %d", scene, profiled.status);
    cr_expect_str_eq(profiled.out, plain.out, "%s: %s", scene, profiled.out);
    cr_expect(count_lines(profiled.err) == is_cut, "%s said: %s", scene, profiled.err);
    if (is_cut)
        expect_contains(profiled.err, "recording has stopped");
}

Test(runtime_survival, bus_errors_are_the_programs_own_unless_they_hit_the_profile)
{
    must_run("gcc -D_GNU_SOURCE " SAFETY "bus_errors.c -pthread -o plain");
    FOR_EACH(runtime, "$SHARED", "-static $ARCHIVE")
    {
        build_safety("bus_errors", *runtime);
        FOR_EACH(scene, "fault", "raise", "wait", "exec", "handled_fault", "handled_once_fault",
                 "handled_vfork_fault", "cut", "cut_fault", "handled_cut_fault", "cut_threads",
                 "cut_in_handler")
        {
            expect_as_without_kprf("./prog", *scene);
        }
        expect_as_without_kprf("env KPRF_MODE=light ./prog", "cut_threads");
        expect_as_without_kprf("env KPRF_SLOW=1us ./prog", "cut_threads");
    }
}

Test(runtime_survival, a_clone_without_storage_of_its_own)
{
    build_safety("guest", "$ARCHIVE");
    cr_expect_str_eq(must_run("./prog"), "200000 200000 0\n");
    yajl_val report = report_of(".");
    expect_number(path_calls(report, "main;in_host"), 200000);
    expect_number(json_int(report, "losses.calls"), 200001);

    cr_expect_str_eq(must_run("rm *.kPrf2; ./prog wait"), "200000 200000 0\n");
    report = report_of(".");
    expect_number(path_calls(report, "main;in_host"), 200000);
    expect_number(calls_of(report, "in_guest"), 200000);
}

/* A partial link, as not every distribution marks its start files. */
Test(runtime_survival, linking_keeps_control_flow_protection)
{
#ifdef __x86_64__
    const char *flag = "-fcf-protection=full", *marks = "IBT, SHSTK";
#else
    const char *flag = "-mbranch-protection=standard", *marks = "BTI";
#endif
    expect_contains(must_run("gcc %s -finstrument-functions -r " SAFETY "plugin.c "
                             "$PREFIX/lib/libkprf.a -o joined.o && nm joined.o >names && "
                             "grep -q 'T kprf_start' names && readelf -n joined.o",
                             flag),
                    marks);
}
