#include "subtract/subtract.h"

#include "base/memory.h"
#include "kprf_format/remote.h"
#include "kprf_format/timeline.h"
#include "kprf_format/waits.h"
#include "load/image.h"
#include "subtract/copies.h"

/* Over a shorter time, the gap between our two clock readings would matter. */
#define LEAST_NS_TO_REFINE 10000000

/* The kinds since the first release that a window keeps. With a size, it changes their records;
 * without, they hold no sums and stay as the later copy has them. */
static const struct {
    uint32_t kind;
    size_t size;
} later_kinds[] = {
    {KPRF_SECTION_COUNTED, 0},
    {KPRF_SECTION_COUNTS, sizeof(kprf_count)},
    {KPRF_SECTIONS_NOTICES, 0},
    {KPRF_SECTIONS_SAMPLES, 0},
    {KPRF_SECTION_WAIT_SUMMARY, 0},
    {KPRF_SECTION_WAITS, offsetof(struct kprf_wait, writer_state)},
    {KPRF_SECTION_LIVES, sizeof(struct kprf_life)},
    {KPRF_SECTION_TIMELINE, sizeof(struct kprf_timeline)},
    {KPRF_SECTION_RINGS, 0},
    {KPRF_SECTION_RING_EVENTS, 0},
    {KPRF_SECTION_KEPT, 0},
    {KPRF_SECTION_REMOTE, 0},
};

static bool is_known(uint32_t kind)
{
    for (size_t i = 0; i < LENGTH(later_kinds); i++)
        if (later_kinds[i].kind == kind)
            return true;
    return kind <= KPRF_SECTION_STATS;
}

static bool open_copy(struct copy *copy, const struct image *image)
{
    struct problem problem;

    if (!records_index(&copy->records, image, &problem)) {
        complain("cannot make a window of the profile: %s", problem.text);
        return false;
    }
    for (size_t i = 0; i < LENGTH(later_kinds); i++)
        if (later_kinds[i].size)
            records_expect(&copy->records, later_kinds[i].kind, later_kinds[i].size);
    for (struct cursor at = records_of(&copy->records, KPRF_SECTION_PROCESS); cursor_next(&at);)
        copy->process = changeable(&at);
    if (!copy->process) {
        complain("cannot make a window of the profile: it has lost its process record");
        return false;
    }
    copy->tick = image->tick;
    if (copy->process->state == KPRF_STATE_FINISHED)
        copy->tick = least(copy->tick, copy->process->last_tick);
    return true;
}

/* Left as they are, a newer runtime's sections would show the whole run as part of the window. */
static void drop_unknown_sections(const struct image *image)
{
    size_t start = ((const struct kprf_header *)image->bytes)->header_size;
    bool has_dropped = false;

    while (start < image->size) {
        struct kprf_section *section = (struct kprf_section *)(image->bytes + start);
        if (!is_known(section->kind) && section->count) {
            section->count = 0;
            has_dropped = true;
        }
        start = section->end;
    }
    if (has_dropped)
        complain("the window leaves out records that only a newer kprf knows");
}

static uint64_t paused_by(const struct kprf_process *process, uint64_t tick)
{
    return process->paused_ticks + (process->stopped_tick ? minus(tick, process->stopped_tick) : 0);
}

/* The runtime has the counter's rate from its first moments only. */
static void refine_rate(struct kprf_process *process)
{
    struct image clocks = {0};

    image_read_clocks(&clocks);
    uint64_t ns = minus(clocks.monotonic_ns, process->start_monotonic_ns);
    uint64_t rate = scale(minus(clocks.tick, process->start_tick), NS_PER_SECOND, ns);
    double agreement = share_of(rate, process->ticks_per_second);
    if (process->clock == KPRF_CLOCK_TSC && ns >= LEAST_NS_TO_REFINE && agreement > 0.95 &&
        agreement < 1.05)
        process->ticks_per_second = rate;
}

static void subtract_process(struct copies *copies, uint64_t start, uint64_t paused)
{
    struct kprf_process *now = copies->after.process;
    const struct kprf_process *then = copies->before.process;
    uint64_t skipped_ns =
        scale(minus(start, now->start_tick), NS_PER_SECOND, now->ticks_per_second);

    now->state = KPRF_STATE_SNAPSHOT;
    now->flags = (now->flags & ~(uint32_t)KPRF_PROCESS_HAS_USAGE) | KPRF_PROCESS_WINDOW;
    now->start_unix_ns += skipped_ns;
    now->start_monotonic_ns += skipped_ns;
    now->start_tick = start;
    now->last_tick = copies->after.tick;
    now->reset_tick = now->stopped_tick = 0;
    now->paused_ticks = paused;
    for (struct cursor at = records_of(&copies->after.records, KPRF_SECTION_THREADS);
         cursor_next(&at);) {
        struct kprf_thread *thread = changeable(&at);
        thread->paused_ticks = paused;
        thread->start_tick = greatest(thread->start_tick, start);
        thread->last_tick = greatest(least(thread->last_tick, now->last_tick), start);
    }
    for (struct cursor at = records_of(&copies->after.records, KPRF_SECTION_TIMELINE);
         cursor_next(&at);)
        ((struct kprf_timeline *)changeable(&at))->since_tick = start;
    if (copies->was_reset)
        return;
    TAKE_OFF(now, then, lost_calls);
    TAKE_OFF(now, then, lost_allocations);
    TAKE_OFF(now, then, samples_saved);
    TAKE_OFF(now, then, samples_dropped);
    TAKE_OFF(now, then, sample_collisions);
}

static double subtract(struct copies *copies, const struct image *after)
{
    struct kprf_process *process = copies->after.process;

    copies->after.tick = greatest(copies->after.tick, copies->before.tick);
    copies->was_reset = process->reset_tick != copies->before.process->reset_tick;
    uint64_t start = greatest(copies->before.tick, process->reset_tick);
    uint64_t length = minus(copies->after.tick, start);
    uint64_t paused = least(length, minus(paused_by(process, copies->after.tick),
                                          paused_by(copies->before.process, copies->before.tick)));
    if (process->reset_tick > copies->before.tick)
        complain("the process was reset meanwhile, so the window begins there");
    drop_unknown_sections(after);
    refine_rate(process);
    subtract_calls(copies);
    subtract_durations(copies);
    subtract_waits(copies);
    subtract_sums(copies);
    subtract_process(copies, start, paused);
    return share_of(length, process->ticks_per_second);
}

bool subtract_recording(struct image *after, struct image *before, double *seconds)
{
    struct copies copies = {0};
    bool is_sound = open_copy(&copies.before, before) && open_copy(&copies.after, after);

    if (is_sound) {
        *seconds = subtract(&copies, after);
        ((struct kprf_header *)after->bytes)->is_asked = 0;
    }
    records_free(&copies.before.records);
    records_free(&copies.after.records);
    return is_sound;
}
