/* What the sampler borrows from a program: stacks, signals, masks and places in the queue. */
#include <unistd.h>

#include "../../runtime/features/signals/doors.h"
#include "safety.h"
#include "scenes.h"

#define PRELOADED "KPRF_MODE=light KPRF_WAITS=1 LD_PRELOAD=$PWD/libkprf.so "

static void build(const char *compiler)
{
    build_scenes(text_of("%s -w -Wl,-z,now", compiler), "manners.c");
}

static void expect_as_plain(const char *launcher, const char *scene)
{
    build("gcc -DKPRF_DISABLE");
    must_run("cp $PREFIX/lib/libkprf.so . && chmod -R a+rx .");
    must_run("%s ./prog %s >plain && test -s plain", launcher, scene);
    play(text_of("%s env " PRELOADED "./prog %s", launcher, scene));
    cr_expect_str_eq(run("diff plain printed").out, "");
}

static void expect_as_plain_in_every_build(const char *scene)
{
    expect_as_plain("", scene);
    FOR_EACH(compiler, "kprf-cc gcc", "kprf-cc gcc -static")
    {
        build(*compiler);
        play(text_of("KPRF_MODE=light ./prog %s", scene));
        cr_expect_str_eq(run("diff plain printed").out, "");
    }
}

Test(runtime_signals, take_nothing_from_threads_fibers_and_handlers_with_1_kb_to_spare)
{
    expect_as_plain("", "small_stacks");
    expect_between(function_int(report_of("out"), "work_at_the_bottom", "total_cpu_ns"), 80 * MS,
                   160 * MS);
}

Test(runtime_signals, run_each_handler_on_the_stack_that_the_program_expects)
{
    expect_as_plain("", "alternate_stacks");
}

Test(runtime_signals, look_the_same_through_each_of_libc_s_doors)
{
    expect_as_plain_in_every_build("doors");
    expect_as_plain("", "reset_by_raw_calls");
}

Test(runtime_signals, show_the_program_s_mask_after_handlers_jumps_switches_and_exec)
{
    expect_as_plain_in_every_build("masks");
}

#ifdef __x86_64__

Test(runtime_signals, end_no_sleep_when_the_program_ignores_them)
{
    expect_as_plain("", "ignored_urgent");
}

Test(runtime_signals, end_no_sleep_beside_io_uring)
{
    expect_as_plain("", "beside_io_uring");
}

#endif

Test(runtime_signals, spare_a_thread_that_traps_its_system_calls)
{
    expect_as_plain_in_every_build("dispatch");
}

Test(runtime_signals, leave_the_program_its_places_in_the_queue)
{
    if (getuid() != 0)
        cr_skip_test("this needs root, to be a user with no other process");
    expect_as_plain(text_of("prlimit --sigpending=64 setpriv --reuid=%d", 200000 + getpid()),
                    "full_queue");
}

#define WORD(name) " " #name

/* The last pattern is for names that only send a signal, describe one or edit a set. */
Test(runtime_signals, list_every_door_that_libc_exports)
{
    static const char *const exports = "nm -D --defined-only %s | sed '/@GLIBC_PRIVATE/d; s/.* //; "
                                       "s/@.*//' | LC_ALL=C sort -u";

    must_run("printf '%%s\\n'" DOORS_WRAPPED(WORD) " | LC_ALL=C sort >wrapped");
    must_run("printf '%%s\\n'" DOORS_HARMLESS(WORD) " | LC_ALL=C sort - wrapped >listed");
    must_run("%s >libc", text_of(exports, "$(gcc -print-file-name=libc.so.6)"));
    must_run("%s >ours", text_of(exports, "$PREFIX/lib/libkprf.so"));
    cr_expect_str_eq(must_run("LC_ALL=C comm -23 wrapped ours"), "");
    cr_expect_str_eq(
        must_run("grep -E 'sig|context$|jmp|pselect|ppoll|pwait' libc | grep -vE 'sign([^a]|$)|"
                 "(add|del|and|or|empty|fill)set|ismember|getsig|rtsig|sigrtm|siglist|abbrev|descr|"
                 "psig|queue$|(cond|cnd|send)_signal|[rg]signal|makecontext' | "
                 "LC_ALL=C comm -23 - listed"),
        "");
}
