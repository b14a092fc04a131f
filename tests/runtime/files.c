/* Where profiles go, and what happens when they cannot go there. */
#include <unistd.h>

#include "safety.h"

static void build_branching(void)
{
    build_program("../workloads/branching.c", "");
}

/* The command runs `./prog 10`, which must be unharmed. NULL stands for silence. */
static void expect_unharmed(const char *command, const char *message)
{
    struct outcome outcome = run("%s", command);

    cr_expect(outcome.status == 0, "status %d from %s", outcome.status, command);
    cr_expect_str_eq(outcome.out, must_run("KPRF_MODE=off ./prog 10"));
    cr_expect(count_lines(outcome.err) == (message != NULL), "%s said: %s", command, outcome.err);
    if (message)
        expect_contains(outcome.err, message);
}

Test(runtime_files, names)
{
    build_branching();
    must_run("./prog 1 & wait; test -f kPrf2-$(printf %%x $!).kPrf2");
    must_run("KPRF2_FILE=old- ./prog 1 & wait; test -f old-$(printf %%x $!).kPrf2");
    must_run("KPRF_FILE='%%e %%p %%h %%r %%%%p' SLURM_PROCID=7 ./prog 1 & wait; "
             "test -f \"prog $! $(uname -n) 7 %%p\"");
    must_run("KPRF2_FILE=loses KPRF_FILE=wins ./prog 1 && test -f wins && ! ls loses*");
}

Test(runtime_files, each_image_of_a_run_has_its_own_file)
{
    build_program("known/vfork_exec.c", "");
    must_run("mkdir one && KPRF_FILE=one/out.kPrf2 ./prog && test -f one/out.kPrf2");
    cr_expect_str_eq(must_run("ls one/out.*.kPrf2 | wc -l"), "7\n");
    expect_number(path_calls(report_of("one/out.kPrf2"), "main;launch"), 10);

    build_program("known/fork_exec.c", "");
    must_run("mkdir two && KPRF_FILE=two/out ./prog");
    expect_number(calls_of(report_of("two"), "work"), 35);
}

Test(runtime_files, a_new_run_replaces_the_file_unless_its_writer_lives)
{
    build_branching();
    must_run("export KPRF_FILE=out.kPrf2; ./prog 3 && ln out.kPrf2 kept && ./prog 4");
    expect_number(calls_of(report_of("*.kPrf2"), "left"), 16);
    expect_number(calls_of(report_of("kept"), "left"), 8);

    write_file("waits.c", "#include <stdio.h>\n"
                          "int main(void) { puts(\"\"); fflush(stdout); getchar(); }\n");
    must_run(
        "gcc -finstrument-functions waits.c $ARCHIVE -o waits && export KPRF_FILE=out.kPrf2 && "
        "{ coproc ./waits; } && read <&${COPROC[0]} && ./prog 5 && echo >&${COPROC[1]}; wait");
    expect_number(json_sum(report_of("out.kPrf2"), "functions", "calls"), 1);
    expect_number(calls_of(report_of("out.*.kPrf2"), "left"), 32);
}

Test(runtime_files, processes_that_start_together_lose_no_file)
{
    write_file("waits.c", "#include <stdio.h>\n"
                          "int main(void) { puts(\"\"); fflush(stdout); getchar(); }\n");
    must_run("gcc -finstrument-functions waits.c $ARCHIVE -o waits && mkfifo gate && "
             "exec 3<>gate && for i in $(seq 30); do KPRF_FILE=out.kPrf2 ./waits <gate 3>&- & done "
             "| { head -n 30; printf '%%030d' 0 >&3; exec 3>&-; }; exec 3>&-; "
             "while kprf-report info out*.kPrf2 | grep -q 'still r'; do sleep 0.05; done");
    expect_number(calls_of(report_of("out*.kPrf2"), "main"), 30);
}

Test(runtime_files, a_missing_or_read_only_directory)
{
    build_branching();
    expect_unharmed("KPRF_FILE=missing/out ./prog 10", "No such file or directory");
    expect_unharmed("KPRF_FILE=$(printf %05000d 0) ./prog 10", "no profile");
    expect_unharmed("mkdir gone && cd gone && rmdir ../gone && $OLDPWD/prog 10", "no profile");
    expect_unharmed(
        text_of("mkdir -m 555 shut && cd shut && %s ../prog 10", getuid() ? "" : AS_NOBODY),
        "Permission denied");
    expect_unharmed("KPRF_FILE=missing/out ./prog 10 2>&-", NULL);

    build_program("known/fork_children.c", "");
    expect_number(count_lines(run("KPRF_FILE=missing/out ./prog").err), 1);
}

Test(runtime_files, only_a_plain_file_is_replaced)
{
    build_branching();
    expect_unharmed("mkfifo pipe && KPRF_FILE=pipe ./prog 10 && test -p pipe", "FIFO");
    expect_unharmed("echo kept >target && ln -s target link && KPRF_FILE=link ./prog 10 && "
                    "test -L link && grep -q kept target",
                    "symbolic link");
    expect_unharmed("mkdir folder && KPRF_FILE=folder ./prog 10", NULL);
    expect_number(calls_of(report_of("folder"), "left"), 1024);
    skip_without("the right to make a device", "mknod device c 1 3");
    expect_unharmed("KPRF_FILE=device ./prog 10 && test -c device", "device");
}

Test(runtime_files, a_file_size_limit)
{
    build_branching();
    expect_unharmed("{ (ulimit -f 0; ./prog 10) 2>&1 >&3 | cat >&2; } 3>&1 | cat", "RLIMIT_FSIZE");
    expect_unharmed("ulimit -f 64; ./prog 10", NULL);
    expect_number(calls_of(report_of("."), "left"), 1024);
    expect_contains(must_run("kprf-report"), "ulimit -f");
    for (int blocks = 1; blocks < 32; blocks++)
        cr_expect(run("ulimit -f %d; ./prog 10", blocks).status == 0, "%d blocks", blocks);
}

Test(runtime_files, an_address_space_limit)
{
    build_branching();
    expect_unharmed("ulimit -v 65536; ./prog 10", NULL);
    expect_number(calls_of(report_of("."), "left"), 1024);
    for (int kilobytes = 3000; kilobytes < 12000; kilobytes += 500)
        if (run("ulimit -v %d; KPRF_MODE=off ./prog 14", kilobytes).status == 0)
            cr_expect(run("ulimit -v %d; ./prog 14", kilobytes).status == 0, "%d KB", kilobytes);
}

Test(runtime_files, a_full_disk)
{
    const char *const small_disk = "unshare -rm bash -c 'mount -t tmpfs -o size=64k none disk && "
                                   "cd disk && %s'";

    skip_without("a mount namespace", "mkdir disk && unshare -rm mount -t tmpfs none disk");
    build_branching();
    expect_unharmed(text_of(small_disk, "../prog 10 && cp *.kPrf2 .."), NULL);
    yajl_val report = report_of(".");
    expect_number(calls_of(report, "left"), 1024);
    expect_contains(must_run("kprf-report"), "disk");
    expect_unharmed(text_of(small_disk, "head -c 64k /dev/zero >filler; ../prog 10"),
                    "No space left");
}

Test(runtime_files, a_file_system_that_cannot_map_files)
{
    build_branching();
    must_run("gcc $ROOT/tests/programs/refuse.c -o refuse");
    skip_without("seccomp", "./refuse shared-maps true");
    expect_unharmed("./refuse shared-maps ./prog 10", NULL);
    yajl_val report = report_of(".");
    cr_expect(json_bool(report, "complete"));
    expect_number(calls_of(report, "left"), 1024);

    expect_unharmed("rm *.kPrf2; ./refuse madvise ./prog 10", NULL);
    expect_number(calls_of(report_of("."), "left"), 1024);
}

Test(runtime_files, a_set_uid_program_ignores_the_variables_and_writes_nothing)
{
    build_branching();
    skip_without("root, and set-uid files",
                 "cp $(which id) . && chown 65534 id && chmod u+s id && test $(./id -u) = 65534");
    expect_unharmed("rm id; mkdir -m 777 open && cp prog open && cd open && chown 65534 prog && "
                    "chmod u+s prog && KPRF_FILE=out KPRF_MODE=bad ./prog 10",
                    NULL);
    cr_expect_str_eq(must_run("ls open"), "prog\n");
}

Test(runtime_files, no_memory_of_the_runtime_is_executable)
{
    write_file("maps.c", "#include <stdlib.h>\n"
                         "int main(void) { return system(\"cat /proc/$PPID/maps\") != 0; }\n");
    const char *maps =
        must_run("for runtime in \"$ARCHIVE\" \"$SHARED\"; do "
                 "gcc -finstrument-functions maps.c $runtime -o prog && ./prog || exit 1; done");

    expect_contains(maps, ".kPrf2");
    write_file("maps", maps);
    cr_expect_str_eq(
        run("grep ' ..x. ' maps | grep -Ev ' r-xp .*(/prog|\\.so[.0-9]*|vdso.)$|vsyscall'").out,
        "");
}
