#include "features/attach/sleepers.h"

#include <sys/syscall.h>

#include "base/config.h"
#include "base/lock.h"
#include "code/functions.h"
#include "code/machine.h"
#include "features/sampler/sampler.h"
#include "features/waits/descriptors.h"
#include "features/waits/wait_calls.h"
#include "process/detour.h"
#include "record/arcs.h"
#include "record/feature.h"
#include "record/frames.h"
#include "record/gaps.h"
#include "record/locate.h"
#include "record/stacks.h"
#include "record/tree.h"
#include "threads/threads.h"

/* No wait lies deeper within libc. */
#define MOST_INNER_FRAMES 12
/* A holder's site that names no function. */
#define UNKNOWN_SITE 1

extern HIDDEN struct feature sleepers_feature;

/* A thread's part. */
struct sleeper {
    struct waiting waiting;
    uintptr_t function; /* of its frame; 0 once it has woken */
    uintptr_t pc;       /* just after its system call */
    uint64_t lock_awaited_at;
    bool was_charged;
};

struct found_wait {
    const struct blocking_call *call; /* NULL if it is none that has a wrapper */
    struct cursor caller;
};

static struct sleeper *state_of(struct thread *thread)
{
    return thread_state(thread, &sleepers_feature);
}

/* libc's function may have gone on to another by a jump, so the call of it is what tells. */
static struct found_wait find_wait(const ucontext_t *context)
{
    struct found_wait found = {NULL, unwind_from_signal(context)};
    struct cursor cursor = found.caller;

    for (int depth = 0; depth < MOST_INNER_FRAMES; depth++) {
        uintptr_t start = unwind_function_of(cursor.at.pc);
        if (!unwind_step(&cursor) || cursor.interrupted)
            break;
        const struct branch branch = machine_call_before(cursor.at.pc);
        const struct blocking_call *call = wait_calls_find(machine_target(&branch));
        if (call || (call = wait_calls_find(start)))
            found = (struct found_wait){call, cursor};
    }
    return found;
}

static uintptr_t function_of(const struct found_wait *wait)
{
    static bool is_declared;

    if (wait->call)
        return (uintptr_t)wait->call->wrapper;
    lock_write();
    is_declared = is_declared ||
                  functions_declare((uintptr_t)sleepers_note, "system call", KPRF_FUNCTION_WAIT);
    lock_release();
    return is_declared ? (uintptr_t)sleepers_note : 0;
}

static bool push(struct lane *lane, uintptr_t function, struct cursor caller, uint64_t now)
{
    const struct call call = {function, caller.at.pc, function,
                              caller.at.sp - 2 * sizeof(uintptr_t), .style = KPRF_HOOKS_CYG};

    locate_top(lane, &caller, &call, now);
    if (!function || !stacks_make_room(lane))
        return false;
    const struct gap gap = gaps_before(lane, &call, caller);
    struct tagged_target found = gaps_target(lane, &gap, function, call.style);
    kprf_ref from = gap.count ? tree_function(lane, lane->gap[0] & ADDRESS_BITS, call.style) : 0;
    target_set_size(&found.target, caller.at.sp - call.sp);
    found.arc = arcs_find(lane, (struct arc_source){call.call_site - 1, from, 0},
                          tree_function(lane, function, call.style), ARC_FRAMED);
    frames_push(lane, &call, found);
    return true;
}

/* The function's own arguments are gone, but the system call's first tells nearly as much. */
static struct wait_subject subject_of(const struct found_wait *wait, long number, long argument)
{
    enum blocking_style style = wait->call ? wait->call->style : ON_NOTHING;
    struct wait_subject subject = {number == SYS_futex ? KPRF_WAIT_CONDITION : KPRF_WAIT_IO,
                                   wait->caller.at.pc, .object = 0};

    if (wait->call)
        subject.kind = wait->call->kind;
    if (number == SYS_futex && subject.kind != KPRF_WAIT_JOIN)
        subject.object = (uintptr_t)argument;
    else if (number != SYS_restart_syscall && (style == ON_DESCRIPTOR || style == ON_STREAM ||
                                               style == ON_LISTENER || style == ON_CONNECTING))
        subject.name = descriptors_name((int)argument);
    return subject;
}

/* A mutex begins with the word that is waited on, and names the thread that has it. */
static void await_mutex(struct sleeper *sleeper, uint64_t now)
{
    struct wait_subject *subject = &sleeper->waiting.subject;
    int owner = load_relaxed(&((const pthread_mutex_t *)subject->object)->__data.__owner);

    subject->holder = holders_await(subject->object, sleeper->lock_awaited_at = now);
    if (subject->holder.site || owner <= 0)
        return;
    subject->holder = (struct holder){UNKNOWN_SITE, 0, (uint32_t)owner % (1U << HOLDER_TID_BITS)};
    holders_take(subject->object, subject->holder);
}

static void begin_wait(struct lane *lane, const ucontext_t *context, long number, long argument)
{
    struct sleeper *sleeper = state_of(lane->thread);
    const struct found_wait wait = find_wait(context);
    uintptr_t function = function_of(&wait);
    uint64_t now = clock_now();

    if (!push(lane, function, wait.caller, now))
        return;
    *sleeper = (struct sleeper){.waiting.subject = subject_of(&wait, number, argument),
                                .function = function,
                                .pc = arch_registers(context).pc,
                                .was_charged = lane->is_charged};
    bool is_mutex = wait.call && wait.call->style == ON_MUTEX && sleeper->waiting.subject.object;
    if (is_mutex)
        await_mutex(sleeper, now);
    if (!(lane->top->function & TAG_SILENT))
        waits_begin(&sleeper->waiting);
    if (is_mutex && sleeper->waiting.record)
        holders_show(sleeper->waiting.subject.object, sleeper->waiting.record);
    /* That sends its next hook to us. */
    lane->is_charged = true;
}

void sleepers_note(const ucontext_t *context, long number, long first_argument)
{
    if (!gate_is_open() || lane_is_busy(this_lane))
        return;
    struct detour detour = detour_begin_as_hook(&CALL_HERE());
    if (!detour.lane)
        return;
    shield_raise();
    if (config.waits && detour.lane->is_recording && !detour.lane->outer &&
        lane_depth(detour.lane) == 0)
        begin_wait(detour.lane, context, number, first_argument);
    shield_lower();
    detour_end(detour);
}

static bool end_wait(struct lane *lane)
{
    struct sleeper *sleeper = state_of(lane->thread);
    struct wait_subject subject = sleeper->waiting.subject;

    if (!sleeper->function || lane->outer)
        return true;
    if ((lane->top->function & ADDRESS_BITS) == sleeper->function)
        frames_pop(lane, frames_now(lane));
    if (sleeper->lock_awaited_at)
        holders_finish(subject.object, sleeper->lock_awaited_at);
    if (sleeper->waiting.record)
        waits_end(&sleeper->waiting, &subject);
    sleeper->function = 0;
    lane->is_charged = sleeper->was_charged;
    return false;
}

/* Being borrowed takes CPU time, so a tick may find the thread on its way back to sleep. */
static bool has_woken(const struct sleeper *sleeper)
{
    enum { SYSTEM_CALL_SIZE = 2 };

    return sleeper->function && sleeper->pc - sampler_interrupted_pc() > SYSTEM_CALL_SIZE;
}

/* A detour begins by charging its lane. */
static void on_tick(void)
{
    if (gate_is_open() && threads_own() && has_woken(state_of(threads_own())) &&
        !lane_is_busy(this_lane))
        detour_end(detour_begin(&CALL_HERE()));
}

struct feature sleepers_feature = {
    .charge = end_wait, .tick = on_tick, .thread_state_size = sizeof(struct sleeper)};
