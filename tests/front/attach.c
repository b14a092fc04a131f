/* `kprf attach`, on tests/programs/front_attached.c, which fails if it notices anything. */
#include <stdlib.h>
#include <unistd.h>

#include "report.h"

#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups "

/* `start COMMAND` runs the program, as $pid. `ask N` returns once it has served so many requests.
 * `begin ARGUMENTS` starts kprf, as $kprf, and returns once that records; `finish` is Ctrl-C.
 * `state` is all that an attach must leave as it was, and `code` a digest of the machine code. */
#define HELPERS                                                                                    \
    "set -e; trap 'kill -9 $(jobs -p) 2>/dev/null || true' EXIT; "                                 \
    "await() { for _ in {1..500}; do \"$@\" && return; kill -0 $job; sleep 0.02; done; echo "      \
    "never $* >&2; exit 1; }; "                                                                    \
    "start() { rm -f in out; mkfifo in out; \"$@\" <in >out & job=$!; "                            \
    "exec {input}>in {output}<out; read -r pid <&$output; }; "                                     \
    "stop() { kill -USR1 $pid; wait $job; }; "                                                     \
    "ask() { echo $1 >&$input; read -r answer <&$output; }; "                                      \
    "begin() { : >notes; kprf attach \"$@\" >report 2>notes & kprf=$!; "                           \
    "await grep -q -e recording -e ' pid ' notes; }; "                                             \
    "finish() { kill -INT $kprf; wait $kprf; }; "                                                  \
    "state() { grep -hE '^Sig(Ign|Cgt)|^TracerPid' /proc/$pid/status; cat /proc/$pid/timers; }; "  \
    "is_untouched() { ! grep kprf-attach /proc/$pid/maps; }; "                                     \
    "lodging() { grep -om1 '/.*/kprf-[0-9a-f]\\{16\\}/' /proc/$pid/maps; }; "                      \
    "is_as() { test \"$(state)\" = \"$1\"; }; "                                                    \
    "code() { grep -E ' r-[x-]p .*(prog|libc.so|ld-linux)' /proc/$pid/maps | tr - ' ' | "          \
    "while read -r from to rest; do dd if=/proc/$pid/mem bs=64K status=none "                      \
    "iflag=skip_bytes,count_bytes skip=$((0x$from)) count=$((0x$to - 0x$from)); done | cksum; }; " \
    "has_sampled() { kprf report -f csv -c name --pid $pid 2>/dev/null | grep -xE \"$1\" "         \
    ">/dev/null; }; "

static const char *play(const char *script)
{
    must_run("test -e prog || gcc -O2 -g -Wl,-z,now $ROOT/tests/programs/front_attached.c -o prog");
    return must_run(HELPERS "%s", script);
}

static void need_root(void)
{
    if (geteuid() != 0)
        cr_skip_test("only root can do this");
}

Test(front_attach, finds_the_work_and_the_waits_of_threads_that_block_every_signal)
{
    need_right_to_attach();
    play("start ./prog nap masked sigwait; begin $pid; await has_sampled crunch; "
         "await has_sampled usleep; finish; stop");
    expect_contains(read_file("report"), "crunch");
    expect_contains(read_file("report"), "usleep");
    expect_lacks(read_file("notes"), "pid");
    cr_expect_gt(function_int(report_of("kprf.data"), "crunch", "self_ns"), 0);
}

Test(front_attach, leaves_code_slots_handlers_masks_timers_and_descriptors_as_they_were)
{
    need_right_to_attach();
    play("start ./prog compute masked; "
         "all() { state; code; ls /proc/$pid/fd; grep -h SigBlk /proc/$pid/task/*/status; }; "
         "await grep -q '^SigBlk.*ffff' /proc/$pid/task/*/status; all >before; "
         "begin $pid; test \"$(cat /proc/$pid/timers)\"; finish; all >after; stop; "
         "diff before after >&2");
}

/* Alone in its process, each scene's thread is the one that kprf has to borrow. */
Test(front_attach, no_thread_notices_wherever_it_is_borrowed)
{
    static const char *const scenes[] = {"compute", "allocate",   "load", "copy",
                                         "await",   "poll",       "nap",  "sigwait",
                                         "write",   "in-handler", "alarm"};

    need_right_to_attach();
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        play(text_of("start ./prog %s; for i in 1 2 3; do kprf attach -q --no-children $pid 20ms; "
                     "done; stop",
                     scenes[i]));
}

Test(front_attach, again_and_again_leaves_no_memory_behind)
{
    need_right_to_attach();
    const char *growth = play("start ./prog allocate nap await threads; "
                              "for count in 3 9; do before=$(grep -c . /proc/$pid/maps); "
                              "for i in $(seq $count); do kprf attach -q $pid 20ms; done; done; "
                              "echo $(($(grep -c . /proc/$pid/maps) - before)); "
                              "test -z \"$(grep kPrf2 /proc/$pid/maps)\"; stop");
    /* Signal stacks are kept for the next attach, and a brief thread may be met only by a late one.
     */
    expect_between(strtol(growth, NULL, 10), -4, 4);
}

Test(front_attach, the_process_may_fork_exec_and_exit_meanwhile)
{
    need_right_to_attach();
    play("start ./prog children; begin $pid; "
         "await eval 'test $(ls $(lodging) | wc -l) -gt 3'; finish; stop");
    cr_expect_gt(json_length(report_of("info kprf.data"), "processes"), 1);
    play("start ./prog exec; for i in 1 2 3; do kprf attach -q $pid 50ms || true; done; "
         "await grep -q '^SigCgt.*200$' /proc/$pid/status; kill $pid; wait $job || test $? = 143");
    play("start ./prog compute; begin $pid; await has_sampled crunch; stop; wait $kprf");
    expect_contains(read_file("notes"), "the process has ended");
    expect_contains(read_file("report"), "crunch");
}

Test(front_attach, the_process_is_as_it_was_whenever_kprf_is_killed)
{
    need_right_to_attach();
    play("start ./prog compute nap; await grep -q '^SigCgt.*100000' /proc/$pid/status; "
         "before=$(state); RANDOM=1; "
         "for i in $(seq 8); do kprf attach -q $pid 30ms 2>/dev/null & kprf=$!; "
         "sleep 0.0$((RANDOM % 8))$((RANDOM % 10)); kill -9 $kprf || true; wait $kprf || true; "
         "await flock -n kprf.data true; is_as \"$before\"; done; stop");
}

Test(front_attach, the_process_leaves_by_itself_if_the_guard_is_killed_too)
{
    need_right_to_attach();
    play("start ./prog compute; before=$(state; code); begin $pid; "
         "folder=$(lodging); "
         "kill -9 $(cat /proc/$kprf/task/$kprf/children) $kprf; "
         "await eval 'test \"$(state; code)\" = \"$before\"'; await test ! -e $folder; "
         "begin $pid; await has_sampled crunch; finish; stop");
    expect_contains(read_file("report"), "crunch");
}

static void expect_refusal(const char *script, const char *cause)
{
    const char *said = play(text_of("%s kprf attach $pid 1 2>&1 && exit 1; "
                                    "is_untouched",
                                    script));
    expect_contains(said, cause);
    cr_expect_eq(count_lines(said), 1, "%s", said);
}

Test(front_attach, refusals_name_the_cause_and_touch_nothing)
{
    need_right_to_attach();
    must_run("gcc -O2 -static $ROOT/tests/programs/front_attached.c -o static 2>/dev/null");
    expect_refusal("start ./static nap;", "statically linked");
    expect_refusal("start ./prog nap; kill -STOP $pid; await grep -q 'State:.T' /proc/$pid/status;",
                   "kill -CONT");
    expect_refusal("start env TRACED=1 ./prog await;", "debugger or tracer");
    expect_refusal("start ./prog nap nap; pid=$(ls /proc/$pid/task | grep -vx $pid);", "a thread");
    expect_refusal("start env FILTER=deadly ./prog nap;", "seccomp filter");
    expect_contains(run("kprf attach 2147483647 1").err, "no such process");
    cr_expect_eq(run("kprf attach").status, 2);
    cr_expect_eq(run("kprf attach me 1").status, 2);
    cr_expect_eq(run("kprf attach 2147483647 soon").status, 2);
}

Test(front_attach, root_reaches_other_users_and_they_do_not_reach_root)
{
    need_root();
    must_run("chmod 777 .; cp -r $PREFIX/bin $PREFIX/lib .");
    expect_refusal("start ./prog nap; kprf() { " AS_NOBODY "bin/kprf \"$@\" -o theirs; };",
                   "another user (root)");
    play("start " AS_NOBODY "env FILTER=mild ./prog compute; begin $pid; "
         "await has_sampled crunch; finish; stop");
    expect_contains(read_file("report"), "crunch");
}

/* Its root is read-only and has no kprf, and nothing may be executed from its /dev/shm. */
Test(front_attach, a_process_in_a_container_works_from_the_host)
{
    need_root();
    if (run("unshare -mpf true").status)
        cr_skip_test("namespaces are not allowed here");
    write_file("enter", "set -e; mkdir root; mount -t tmpfs none root; cp prog root/inside\n"
                        "cp --parents -L $(ldd prog | grep -o '/[^ ]*') root; cd root\n"
                        "mkdir proc dev old; mount -t proc none proc; mount -t tmpfs none dev\n"
                        "mkdir dev/shm; mount -t tmpfs -o noexec none dev/shm\n"
                        "mount -o remount,ro .; pivot_root . old; exec /inside compute\n");
    play("start unshare -mpf --kill-child bash enter; pid=$(cat /proc/$job/task/$job/children); "
         "pid=${pid% }; for i in 1 2; do begin $pid; await has_sampled 'crunch|inside.*'; finish; "
         "done; "
         "test \"$(ls /proc/$pid/root/dev)\" = shm; stop");
    expect_contains(read_file("report"), "crunch");
}

Test(front_attach, takes_a_window_of_a_process_that_has_the_runtime)
{
    play("start kprf run -q -o theirs ./prog compute; await has_sampled crunch; "
         "kprf attach --slow 5ms $pid 0.3 >report 2>notes; is_untouched; "
         "stop");
    expect_contains(read_file("notes"), "a window, with the settings that it started with");
    expect_contains(read_file("report"), "./prog compute");
}

Test(front_attach, traces_allocations_each_time_with_that_time_s_settings)
{
    need_right_to_attach();
    play("start ./prog serve; ask 5; before=$(code); "
         "begin --alloc -o sampled $pid; ask 10; finish; "
         "begin --alloc --alloc-interval 1 -o all $pid; ask 300; finish; ask 5; "
         "begin -o none $pid; ask 10; finish; test \"$(code)\" = \"$before\"; stop");
    cr_expect_str_eq(must_run("kprf report alloc -f csv -c alloc_bytes --name keep_block all | "
                              "tail -1 | tr -d '\\r'"),
                     "300000\n");
    expect_lacks(must_run("kprf report info none"), "malloc");
}

static const char *commands_in(const char *arguments)
{
    yajl_val report = report_of("info %s", arguments);

    for (size_t i = 0; i < json_length(report, "processes"); i++)
        must_run("echo %s >>commands", json_text(json_item(report, "processes", i), "command"));
    return must_run("sort commands; rm commands");
}

Test(front_attach, takes_in_the_workers_and_shows_their_titles)
{
    need_right_to_attach();
    play("start ./prog keep-workers; "
         "await eval 'test $(pgrep -P $pid -fc ^worker:) = 2'; "
         "kprf attach -q -o all $pid 0.1; kprf attach -q -o one --no-children $pid 0.1; "
         "kprf attach -q -o two $(pgrep -d, -P $pid) 0.1; stop");
    cr_expect_str_eq(commands_in("all"), "./prog keep-workers\nworker: blue\nworker: red\n");
    cr_expect_str_eq(commands_in("one"), "./prog keep-workers\n");
    cr_expect_str_eq(commands_in("two"), "worker: blue\nworker: red\n");
}

Test(front_attach, start_stop_and_pid_take_in_the_workers_too)
{
    const char *counts =
        play("count() { kprf report info -f json \"$@\" | grep -o \"$what\" | wc -l; }; "
             "start kprf run -q -o run --start paused ./prog keep-workers; what=parent_pid; "
             "await eval 'test $(count --pid $pid) = 3'; count --pid $pid --no-children; "
             "read -r red blue < <(pgrep -d' ' -P $pid); count --pid $red --pid $blue; "
             "kprf start $job 2>/dev/null; "
             "for worker in $red $blue; do pid=$worker await has_sampled crunch; done; "
             "kprf stop $red $blue; kprf reset --no-children $pid 2>/dev/null; has_sampled crunch; "
             "stop");
    cr_expect_str_eq(counts, "1\n2\n");
    cr_expect_str_eq(commands_in("run"), "./prog keep-workers\nworker: blue\nworker: red\n");
}

Test(front_attach, a_tick_takes_nothing_from_a_small_stack)
{
    need_right_to_attach();
    cr_expect_str_eq(play("start ./prog serve fiber; for i in 1 2; do begin $pid; "
                          "await has_sampled crunch; ask 0; echo $answer; finish; ask 0; "
                          "echo $answer; done; stop"),
                     "lent\nbare\nlent\nbare\n");
}

Test(front_attach, counts_and_times_the_functions_that_each_attach_names)
{
    need_right_to_attach();
    play("start ./prog serve compute load; ask 5; before=$(code); "
         "begin --time 'serve_*' -o first $pid; ask 3000; finish; ask 5; "
         "begin --instrument '*' -o second $pid; ask 20000; finish; ask 5; "
         "test \"$(code)\" = \"$before\"; stop");
    yajl_val first = report_of("first"), second = report_of("second");
    expect_number(calls_of(first, "serve_one"), 3000);
    expect_number(function_int(first, "serve_one", "timed_calls"), 3000);
    expect_number(calls_of(second, "serve_one"), 20000);
    expect_number(edge_calls(second, "pushes_and_calls", "keep_block"), 20000);
}

Test(front_attach, comes_and_goes_while_a_library_is_being_unmapped)
{
    need_right_to_attach();
    play("gcc -O2 -shared -fPIC $ROOT/tests/programs/known/plugins/plugin_large.c -o large.so; "
         "start ./prog nap load-large; for i in $(seq 8); do "
         "kprf attach -q --instrument '*,*@large.so' $pid 20ms; done; stop");
}

Test(front_attach, says_that_a_library_lost_its_hooks_by_being_loaded_again)
{
    need_right_to_attach();
    play("gcc -O2 -shared -fPIC $ROOT/tests/programs/known/plugins/plugin_large.c -o large.so; "
         "start ./prog reload; read -r loaded <&$output; "
         "begin --instrument '*@large.so' $pid; ask 1; ask 2; finish; stop");
    expect_contains(must_run("cat report notes"), "large.so was closed. If it was loaded again");
}

/* One that had half of a change would never end, and its parent would start no other. */
Test(front_attach, a_child_that_is_forked_as_the_code_is_put_back_runs)
{
    need_right_to_attach();
    must_run(
        "seq -f '__attribute__((aligned(512))) int f%%g(int n) { return n * 1000003; }' 2000 | "
        "gcc -c -xc - -o many.o && gcc -O2 $ROOT/tests/programs/front_attached.c many.o -o prog");
    play("start ./prog nap quick-children quick-children; for i in $(seq 6); do "
         "kprf attach -q --no-children --instrument '*' $pid 20ms; done; "
         "for child in $(cat /proc/$pid/task/*/children); do "
         "(await test ! -e /proc/$child) || { kill -9 $child; exit 1; }; done; stop");
}

Test(front_attach, setjmp_keeps_the_programs_own_return_address)
{
    need_right_to_attach();
    must_run("gcc -O2 -Wl,-z,lazy $ROOT/tests/programs/front_attached.c -o prog");
    play("start env LD_BIND_NOT=1 ./prog jump; "
         "for i in $(seq 8); do kprf attach -q $pid 10ms; done; stop");
}

Test(front_attach, puts_back_a_hot_jump_that_no_single_store_can_change)
{
    need_right_to_attach();
    play("start ./prog nap straddle; before=$(code); for i in $(seq 8); do "
         "kprf attach -q --instrument straddle $pid 50ms; done; "
         "test \"$(code)\" = \"$before\"; stop");
    cr_expect_gt(calls_of(report_of("kprf.data"), "straddle"), 0);
}

Test(front_attach, keeps_the_arguments_of_slow_calls)
{
    need_right_to_attach();
    play("start ./prog serve; ask 0; begin --args 'answer_*' --time '*slowly' $pid; ask '?'; "
         "finish; stop");
    expect_contains(must_run("kprf report slow"), "(request=\"?\\x0a\", number=7)");
}

/* `asleep N` is true once so many threads are in system calls other than a short sleep's. */
#define ASLEEP                                                                               \
    "asleep() { test $(cut -d' ' -f1 /proc/$pid/task/*/syscall | grep -cvxE 'running|230') " \
    "= $1; }; "

Test(front_attach, finds_the_waits_that_were_under_way_and_their_deadlock)
{
    need_right_to_attach();
    play(ASLEEP
         "start ./prog left right await-long serve; await asleep 4; "
         "kprf attach $pid 0.1 >hung; kprf report waits >waits; kprf report threads >threads; "
         "begin -o woken $pid; ask 1; finish; stop");
    expect_contains(read_file("hung"), "Deadlock: thread");
    expect_contains(read_file("hung"), "waits for right_lock, held by thread");
    expect_contains(read_file("threads"), "take_both");
    must_run(
        "grep 'epoll_wait .*eventpoll.* await_events_long' waits && grep 'read.*/in .*' waits");
    expect_lacks(must_run("kprf report waits woken | grep ' read '"), "*");
}

Test(front_attach, takes_no_view_of_libc_s_file_for_libc)
{
    need_right_to_attach();
    play("start ./prog view-libc compute; "
         "has_view() { test $(grep -c ' 00000000 .*/libc[.-]' /proc/$pid/maps) -gt 1; }; "
         "await has_view; begin $pid; await has_sampled crunch; finish; stop");
    expect_lacks(read_file("notes"), "pid");
}

Test(front_attach, a_timeout_ends_when_it_would_have)
{
    need_right_to_attach();
    const char *left = play(
        ASLEEP "ms() { echo $((${EPOCHREALTIME/[.,]} / 1000)); }; early=$(ms); "
               "start ./prog await-long sigwait-long; await asleep 2; late=$(ms); sleep 0.3; "
               "least=$(($(ms) - late - 100)); kprf attach -q $pid 20ms; await asleep 2; "
               "most=$(($(ms) - early + 1)); "
               "check() { ((600000 - $1 >= least && 600000 - $1 <= most)) || "
               "echo $1 $least $most; }; "
               "read -r _ _ _ _ timeout _ </proc/$pid/syscall; check $((timeout)); "
               "read -r _ _ _ at _ < <(grep -h '^128 ' /proc/$pid/task/*/syscall); "
               "read -r s ns < <(dd if=/proc/$pid/mem bs=16 count=1 iflag=skip_bytes skip=$((at)) "
               "status=none | od -An -td8); check $((s * 1000 + ns / 1000000)); stop");
    cr_expect_str_eq(left, "");
}

Test(front_attach, sees_the_waits_of_code_that_calls_through_address_slots)
{
    need_right_to_attach();
    must_run("gcc -O2 -fno-plt $ROOT/tests/programs/front_attached.c -o prog");
    play("start ./prog nap compare; begin $pid; await eval 'test $(kprf report "
         "waits -f csv -c count --pid $pid | sort -n | tail -1 | tr -dc 0-9) -gt 2'; finish; stop");
    expect_contains(must_run("kprf report waits"), "usleep");
}
