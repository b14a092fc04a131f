/* The runtime takes nothing that is the program's: no descriptor, limit, system call or clock. */
#include <unistd.h>

#include "safety.h"

#define PERMITTED "grep -v '^#' $ROOT/tests/data/permitted-system-calls"

static void build_borrowed(void)
{
    must_run("kprf-cc gcc -O2 -D_GNU_SOURCE " SAFETY "borrowed.c -pthread -o prog");
}

Test(runtime_borrowing, no_descriptor_of_the_program_is_taken_or_closed)
{
    build_borrowed();
    cr_expect_str_eq(must_run("kprf run -q -o out ./prog descriptors"), "0\n");
    expect_number(calls_of(report_of("snapshot"), "compute"), 25);
}

/* That race is brief. Here the program leaves no number free, so whatever the runtime opened among
 * its descriptors would fail. */
Test(runtime_borrowing, the_runtime_needs_no_free_descriptor_once_there_are_threads)
{
    build_borrowed();
    must_run("ulimit -n 16; kprf run -q -o out ./prog full");
    expect_number(calls_of(report_of("snapshot"), "compute"), 25);
}

Test(runtime_borrowing, no_limit_is_changed)
{
    build_borrowed();
    cr_expect_str_eq(must_run("KPRF_FILE=out.kPrf2 ./prog limits"),
                     must_run("KPRF_MODE=off ./prog limits"));
}

/* The two exceptions are a call that the runtime only watches for, and one that it makes only
 * where there is no filter. */
Test(runtime_borrowing, the_source_names_no_system_call_that_systemd_or_docker_forbids)
{
    const char *named =
        must_run("grep -rhoE '(SYS_|__NR_|^DIRECT\\()[a-z][a-z0-9_]+' $ROOT/runtime | "
                 "sed -E 's/^(SYS_|__NR_|DIRECT\\()//' | sort -u | tee named");

    expect_contains(named, "\nmremap\n");
    expect_contains(named, "\ntimer_create\n");
    cr_expect_str_eq(must_run(PERMITTED " | tr ' ' '\\n' | sort | comm -23 named -"),
                     "perf_event_open\nseccomp\n");
}

Test(runtime_borrowing, a_service_lives_under_the_filters_of_systemd_and_docker)
{
    build_borrowed();
    must_run("gcc " SAFETY "permit.c -lseccomp -o permit");
    skip_without("seccomp", "./permit \"$(" PERMITTED ")\" true");
    FOR_EACH(settings, "KPRF_MODE=light KPRF_WAITS=1", "KPRF_MODE=exact KPRF_SLOW=1ms KPRF_CALLS=*")
    {
        cr_expect_str_eq(must_run("%s KPRF_FILE=out.kPrf2 ./permit \"$(" PERMITTED
                                  ")\" ./prog descriptors",
                                  *settings),
                         "0\n");
        expect_number(calls_of(report_of("out.kPrf2"), "compute"), 25);
    }
}

Test(runtime_borrowing, times_are_real_when_the_program_fakes_its_clock)
{
    write_file("fake.c", "#include <time.h>\n#include <unistd.h>\n"
                         "int clock_gettime(clockid_t id, struct timespec *now)\n"
                         "{ *now = (struct timespec){1000}; return 0; }\n"
                         "int main(void) { return usleep(50000); }\n");
    must_run("kprf-cc gcc -rdynamic fake.c -o prog");
    FOR_EACH(clock, "", "monotonic")
    {
        must_run("KPRF_CLOCK=%s KPRF_FILE=out ./prog", *clock);
        expect_between(function_int(report_of("out"), "main", "total_ns"), 49e6, 30e9);
    }
}

Test(runtime_borrowing, an_orphan_does_not_replace_its_ancestors_profile)
{
    build_borrowed();
    FOR_EACH(way, "spawn", "fork", "daemon")
    {
        must_run("rm -rf out; mkdir out; KPRF_FILE=out/a.kPrf2 ./prog orphan %s | cat", *way);
        expect_contains(json_text(json_item(report_of("out/a.kPrf2"), "processes", 0), "command"),
                        "orphan");
        expect_number(calls_of(report_of("out"), "below"), 1);
        must_run("KPRF_FILE=out/a.kPrf2 timeout 60 ./prog leaf");
        expect_number(calls_of(report_of("out/a.kPrf2"), "below"), 1);
    }
}

Test(runtime_borrowing, runs_in_quick_succession_replace_one_another)
{
    build_borrowed();
    cr_expect_str_eq(
        must_run("mkdir out; export KPRF_FILE=out/a.kPrf2; for i in $(seq 20); do ./prog; "
                 "timeout 60 ./prog; done; ls -A out"),
        "a.kPrf2\n");
}

Test(runtime_borrowing, a_program_runs_on_when_its_live_profile_is_replaced)
{
    build_borrowed();
    must_run("KPRF_FILE=earlier ./prog between true; yes garbage | head -c 300000 >text; true");
    FOR_EACH(mode, "exact", "light")
    {
        FOR_EACH(command, "cp earlier live", "cp text live",
                 "dd if=text of=live conv=notrunc status=none", "truncate -s 100 live",
                 "truncate -s 0 live; truncate -s 256M live")
        {
            struct outcome outcome =
                run("KPRF_MODE=%s KPRF_FILE=live ./prog between '%s'", *mode, *command);
            cr_expect_str_eq(outcome.out, "9854\n", "%s, %s: status %d", *mode, *command,
                             outcome.status);
            expect_contains(outcome.err, "recording has stopped");
            must_run("KPRF_MODE=%s KPRF_FILE=live ./prog meanwhile '%s'", *mode, *command);
        }
    }
}

Test(runtime_borrowing, the_old_profile_stays_if_the_disk_has_no_room_for_a_new_one)
{
    skip_without("a mount namespace", "mkdir disk && unshare -rm mount -t tmpfs none disk");
    build_borrowed();
    struct outcome outcome =
        run("unshare -rm bash -c 'mount -t tmpfs -o size=256k none disk && cd disk && "
            "export KPRF_FILE=out.kPrf2 && ../prog && cp out.kPrf2 ../old && ln out.kPrf2 link; "
            "cat /dev/zero >filler; ../prog && cmp out.kPrf2 ../old && ls -A'");

    cr_expect_str_eq(outcome.out, "filler\nlink\nout.kPrf2\n");
    expect_contains(outcome.err, "no profile");
}

Test(runtime_borrowing, only_the_owner_may_read_a_profile)
{
    build_borrowed();
    cr_expect_str_eq(
        must_run("umask 022; kprf run -q ./prog descriptors >/dev/null && "
                 "kprf report merge -o all.kPrf2 && stat -c %%a kprf.data/* snapshot all.kPrf2"),
        "600\n600\n600\n");
}

Test(runtime_borrowing, users_take_turns_in_a_shared_folder)
{
    if (getuid() != 0)
        cr_skip_test("this needs root");
    must_run("chmod 755 . && mkdir -m 1777 shared && cp -r $PREFIX/bin $PREFIX/lib . && "
             "for user in 61001 61002 61001 0 61002 61001; do "
             "setpriv --reuid $user --regid $user --clear-groups bin/kprf run -q -o shared true || "
             "exit 1; done");
    yajl_val report = parse_json(must_run(
        "setpriv --reuid 61001 --regid 61001 --clear-groups bin/kprf report -f json shared"));
    expect_number(json_length(report, "processes"), 1);
}
