#include "process/process.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/attached.h"
#include "base/clock.h"
#include "base/config.h"
#include "base/guests.h"
#include "base/heap.h"
#include "base/lock.h"
#include "base/message.h"
#include "base/probe.h"
#include "base/resident.h"
#include "base/work_stack.h"
#include "code/copies.h"
#include "code/exclude.h"
#include "code/functions.h"
#include "code/modules.h"
#include "code/patch.h"
#include "code/real.h"
#include "code/stubs.h"
#include "code/symbols.h"
#include "file/dump.h"
#include "file/lineage.h"
#include "file/output.h"
#include "process/bill.h"
#include "process/brief.h"
#include "process/control.h"
#include "process/facts.h"
#include "process/finish.h"
#include "process/unload.h"
#include "record/locate.h"
#include "record/spread.h"
#include "record/stacks.h"
#include "threads/acquire.h"
#include "threads/counts.h"
#include "threads/loans.h"
#include "threads/threads.h"

int __cxa_atexit(void (*handler)(void *), void *argument, void *module);
int __cxa_at_quick_exit(void (*handler)(void *), void *module);

static enum { UNCONFIGURED, CONFIGURED, RUNNING, OVER } state;
static pid_t running_pid;
static bool has_constructed, is_fork, lock_was_held_at_fork;
/* Set while a child cannot yet have a profile of its own. */
static struct kprf_process *parent;

bool process_can_start(void)
{
    /* This points to itself only once the loader has relocated it. */
    static const void *volatile const relocated = (const void *)&relocated;

    return has_constructed || (relocated == &relocated && program_invocation_name[0]);
}

bool process_is_fork(void)
{
    return is_fork;
}

bool process_is_own(void)
{
    int saved = errno;
    pid_t pid = getpid();

    /* A seccomp filter may forbid asking. */
    errno = saved;
    return pid == running_pid || pid < 0;
}

static void shut(void)
{
    state = OVER;
    /* We no longer stand in front of new handlers. */
    work_stack_use = MIN(work_stack_use, WORK_STACK_MASKED);
    gate_set(GATE_SHUT);
    counts_close_all();
}

static void open_profile(void)
{
    if (!is_fork || !running_pid) {
        clock_start(config.clock);
        unwind_start();
    }
    lineage_identify();
    if (!store_open() || !spread_start()) {
        shut();
        return;
    }
    running_pid = getpid();
    control_begin();
    facts_record_start(is_fork);
    FEATURES_TELL(start, ());
    /* So that a child of _Fork or a raw clone, which runs no handler, finds the gate at 0. */
    madvise(&gate, sizeof gate, MADV_WIPEONFORK);
    gate_move();
    /* In this order, as a gate of 0 in a running process is the sign of a fork. */
    store_release(&state, RUNNING);
}

static void forget_parent(void)
{
    FEATURES_TELL(fork, (!lock_was_held_at_fork));
    threads_forget();
    mapping_vacate();
    heap_forget();
    stacks_after_fork(!lock_was_held_at_fork);
    functions_forget();
    symbols_forget();
    exclude_forget_modules();
    unload_forget();
    lock_was_held_at_fork = false;
    guests.count = 0;
}

static void restart_in_child(void)
{
    const struct thread *old = threads_own();
    struct kprf_thread old_thread = old ? *old->record : (struct kprf_thread){0};

    bill_forget();
    uint64_t began = bill_begin_work();
    lock_write();
    const struct module *inherited = modules_first();
    forget_parent();
    modules_forget();
    open_profile();
    if (state == RUNNING)
        modules_inherit(inherited);
    /* A daemon's standard error goes nowhere, so its parent's report has to tell. */
    if (parent && (state != RUNNING || mapping_has_no_file()))
        atomic_or(&parent->flags, KPRF_PROCESS_CHILD_LOST);
    parent = NULL;
    mapping_drop_view();
    lock_release();
    FEATURES_TELL(forked, (state == RUNNING));
    if (state == RUNNING && old)
        threads_inherit(old, old_thread.name);
    bill_end_work(began);
}

/* A stub has no lane to mark, but may hold a pointer into the profile. */
static bool stub_is_pending(const struct call *call)
{
    struct cursor cursor = locate_hook(call);

    while (changes.demotions && unwind_step(&cursor))
        if (cursor.interrupted && stubs_at(cursor.at.pc))
            return true;
    return false;
}

/* A handler that interrupted a hook has forked. That hook will resume, so its records must
 * stay where they are until it is done. */
static bool hook_is_pending(const struct call *call)
{
    const struct lane *lane = lanes_outermost();

    return lane && (loans_are_out(lane) || stub_is_pending(call) ||
                    (lane_is_busy(lane) && locate_hook_is_alive(lane, call)));
}

/* Another thread may have been changing code, and have listed a page that it had yet to open. */
static void recover_from_fork(void)
{
    is_fork = true;
    lock_was_held_at_fork |= !lock_recover();
    patch_close();
}

static void notice_fork(const struct call *call)
{
    shield_raise();
    recover_from_fork();
    /* A child in a new pid namespace may have its parent's pid. */
    if (state == RUNNING && (!gate.value || !process_is_own())) {
        gate_set(0);
        parent = mapping_view_of(store_process);
        if (hook_is_pending(call))
            mapping_make_private();
        else
            restart_in_child();
    }
    shield_lower();
}

void process_count_lost_call(void)
{
    struct kprf_process *process = gate_is_open() ? store_process : parent;

    if (process && gate.value != GATE_SHUT && (!shield_is_up() || guests_is_caller()) &&
        !store_process->stopped_tick)
        atomic_add(&process->lost_calls, 1);
}

static bool doze(bool is_child)
{
    if (!brief_fall_asleep(is_child))
        return false;
    FEATURES_TELL(doze, (true));
    return true;
}

/* Until it wakes, it is like a child that ran no handler. Count-only code calls no hook to wake it.
 */
static bool doze_in_child(void)
{
    if (!brief_is_asleep &&
        (state != RUNNING || !config.ledger || changes.demotions || hook_is_pending(&CALL_HERE())))
        return false;
    shield_raise();
    recover_from_fork();
    gate_set(0);
    bill_forget();
    uint64_t began = bill_begin_work();
    bool is_asleep = !lock_was_held_at_fork && doze(true);
    bill_end_work(began);
    shield_lower();
    return is_asleep;
}

static void begin_child(const struct call *call)
{
    if (gate.value == GATE_SHUT || !doze_in_child())
        notice_fork(call);
}

static void on_fork(void)
{
    ON_WORK_STACK(begin_child, &CALL_HERE());
}

static void finish_at_exit(void *unused)
{
    (void)unused;
    finish_profile(false);
}

static void register_handlers(void)
{
    LASTING static bool has_registered;

    if (has_registered)
        return;
    has_registered = true;
    if (!config.off)
        __cxa_at_quick_exit(finish_at_exit, NULL);
    pthread_atfork(NULL, NULL, on_fork);
}

static void prepare(void)
{
    facts_read_command();
    output_configure();
    threads_prepare();
    exclude_configure();
    FEATURES_TELL(configure, ());
}

static void configure(bool may_doze)
{
    bool is_primary = !copies_earlier();

    lock_write();
    if (state == UNCONFIGURED && is_primary) {
        uint64_t began = bill_begin_work();
        state = CONFIGURED;
        resident_start();
        config_read();
        if (!config.off && copies_follow_older_release()) {
            message_say("%s has the runtime of an older kprf; rebuild it with this one",
                        program_invocation_short_name);
            config.off = true;
        }
        if (config.off) {
            shut();
        } else if (!may_doze || !doze(false)) {
            prepare();
        }
        register_handlers();
        bill_end_work(began);
    }
    lock_release();
}

static void wake(void)
{
    lock_write();
    if (brief_is_asleep) {
        brief_is_asleep = false;
        FEATURES_TELL(doze, (false));
        if (state == CONFIGURED)
            prepare();
    }
    lock_release();
}

static uintptr_t start_for(const struct call *call)
{
    if (gate.value)
        return gate.value != GATE_SHUT;
    if (!process_can_start() || shield_is_up())
        return false;
    if (state == OVER) {
        shut();
        return false;
    }
    if (brief_is_asleep)
        wake();
    if (load_acquire(&state) == RUNNING && !load_acquire(&gate.value)) {
        notice_fork(call);
        return gate.value > GATE_SHUT;
    }
    configure(false);
    lock_write();
    bool is_starter = state == CONFIGURED;
    uint64_t began = is_starter ? bill_begin_work() : 0;
    if (is_starter)
        open_profile();
    lock_release();
    if (is_starter && state == RUNNING) {
        if (!is_fork)
            modules_list_all();
        FEATURES_TELL(started, ());
        bill_end_work(began);
    }
    return state == RUNNING;
}

bool process_start(void)
{
    return gate.value ? gate.value != GATE_SHUT : ON_WORK_STACK(start_for, &CALL_HERE());
}

struct lane *process_acquire_lane(const struct call *call)
{
    return gate_is_open() || start_for(call) ? acquire_lane(call) : NULL;
}

int process_initialize(void)
{
    if (process_start())
        return 0;
    if (config.off)
        return message_fail(ENOTSUP, "profiling is off: by KPRF_MODE, or in a set-uid program");
    return message_fail(ENOTSUP, "the profile has been terminated, or could not be created");
}

struct dump {
    const char *path;
    int error;
};

static void dump_now(void *data)
{
    struct dump *dump = data;

    if (state == RUNNING)
        finish_refresh();
    dump->error = dump_write(dump->path);
}

int process_dump(const char *path)
{
    if (state != OVER || !store_process || !process_is_own()) {
        int error = process_initialize();
        if (error)
            return error;
    }
    struct dump dump = {path, 0};
    ON_WORK_STACK(unload_hold_off, dump_now, &dump);
    return dump.error;
}

void process_terminate(void)
{
    configure(false);
    if (state == RUNNING && process_start())
        finish_profile(true);
    lock_write();
    shut();
    lock_release();
}

void process_construct(bool starts_now)
{
    if (attached.is_late)
        return;
    has_constructed = true;
    real_resolve();
    configure(!starts_now);
    /* If our wrappers come first, we see the program's handlers. */
    if (state != UNCONFIGURED && real.sees_dlclose && !probe_is_under_valgrind())
        work_stack_use = state == OVER ? WORK_STACK_MASKED : WORK_STACK_FREELY;
    if (state == CONFIGURED && !brief_is_asleep && (starts_now || config.starts_at_once))
        process_start();
}

bool process_join(void)
{
    has_constructed = true;
    real_resolve();
    configure(false);
    gate_set(0);
    return process_start();
}

static void dismiss_features(void *unused)
{
    size_t count = 0;

    (void)unused;
    while (features[count])
        count++;
    while (count-- > 0)
        if (features[count]->leave)
            features[count]->leave();
}

/* Features give back what they changed in libraries, which must not go meanwhile. */
void process_leave(void)
{
    lock_write();
    shut();
    atomic_add(&attached.departures, 1);
    madvise(&gate, sizeof gate, MADV_KEEPONFORK);
    lock_release();
    if (is_fork && !unload_has_met_loader())
        dismiss_features(NULL);
    else
        image_hold_all(dismiss_features, NULL);
}

/* A handler that is registered during exit runs once all destructors have. */
__attribute__((destructor(101))) static void destruct(void)
{
    int saved = errno;

    if (state != UNCONFIGURED && __cxa_atexit(finish_at_exit, NULL, NULL) != 0)
        finish_profile(false);
    errno = saved;
}
