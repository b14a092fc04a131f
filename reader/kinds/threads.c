/* Threads, with their open stacks. */
#include "load/recording/window.h"

static void settle_sleeps(struct recording *copy)
{
    for (struct cursor at = records_of(&copy->records, KPRF_SECTION_THREADS); cursor_next(&at);) {
        struct kprf_thread *thread = changeable(&at);
        if (thread->suspended_tick)
            thread->sleep_ticks += minus(copy->records.image->tick, thread->suspended_tick);
    }
}

static void subtract_thread(void *later, const void *earlier)
{
    struct kprf_thread *now = later;
    const struct kprf_thread *then = earlier;

    TAKE_OFF(now, then, sleep_ticks);
    TAKE_OFF(now, then, overflows);
    TAKE_OFF(now, then, unwinds);
    TAKE_OFF(now, then, stack_switches);
    TAKE_OFF(now, then, hook_samples);
    TAKE_OFF(now, then, bare_samples);
}

static void fit_to_window(struct window *window)
{
    for (struct cursor at = records_of(&window->later, KPRF_SECTION_THREADS); cursor_next(&at);) {
        struct kprf_thread *thread = changeable(&at);
        thread->paused_ticks = window->paused;
        thread->start_tick = greatest(thread->start_tick, window->start);
        thread->last_tick = greatest(least(thread->last_tick, window->end), window->start);
        thread->suspended_tick = thread->suspended_tick ? window->end : 0;
    }
}

static uint32_t add_thread(struct profile *profile, const void *record)
{
    const struct thread *thread = record;

    profile->tree_count = (uint32_t)greatest(profile->tree_count, thread->tree + 1);
    return profile_store(profile, KIND_thread, thread);
}

static const struct kind frame_kind = {
    .name = "frames",
    .size = sizeof(uint32_t),
    .merged_section = 267,
    .fields = FIELDS({FIELD_ID, OPTIONAL, .size = sizeof(uint32_t), .names = KIND_function}),
};

#define PLAIN(member) NUMBER(thread, member, FIRST)
#define OF_LIFE(member) NUMBER(thread, member, LATER | OR_UNMEASURED)

const struct kind thread_kind = {
    .name = "threads",
    .sections = SECTIONS({KPRF_SECTION_THREADS, 192, subtract_thread}),
    .read = read_threads,
    .settle = settle_sleeps,
    .subtract = fit_to_window,
    KEPT_IN(threads, thread_count),
    .merged_section = 266,
    .fields = FIELDS(TEXT(thread, name, FIRST), ID(thread, process, process, FIRST),
                     ID(thread, tree, tree, OR_NEW), PLAIN(tid), PLAIN(state), PLAIN(thread_count),
                     OWNED(thread, stack, stack_depth, &frame_kind), PLAIN(calls), PLAIN(total_ns),
                     PLAIN(raw_total_ns), PLAIN(overhead_ns), PLAIN(sleep_ns), PLAIN(cpu_ns),
                     PLAIN(max_depth), PLAIN(max_stack_bytes), PLAIN(overflows), PLAIN(unwinds),
                     PLAIN(stack_switches), OF_LIFE(running_ns), OF_LIFE(blocked_ns),
                     OF_LIFE(preempted_ns)),
    .add = add_thread,
};
