#include "load/window.h"

#include "load/image.h"
#include "load/recording/window.h"

/* NULL, with the problem set, unless the image is a recording. Call records_free either way. */
static struct kprf_process *open_copy(struct records *records, const struct image *image,
                                      struct problem *problem)
{
    if (!records_index(records, image, problem))
        return NULL;
    struct cursor at = records_of(records, KPRF_SECTION_PROCESS);
    if (cursor_next(&at))
        return changeable(&at);
    problem_set(problem, "it has no process record");
    return NULL;
}

bool window_settle(struct image *image, uint64_t until, struct problem *problem)
{
    struct recording copy = {0};
    struct kprf_process *process = open_copy(&copy.records, image, problem);

    if (process) {
        process->ticks_per_second = refined_rate(process, image);
        image->tick = least(tick_of_copy(process, image), until);
        copy.process = process;
        if (process->state == KPRF_STATE_FINISHED || !image->live)
            image->tick = least(image->tick, last_known_tick(&copy));
        copy.end_tick = least(image->tick, process->stopped_tick ? process->stopped_tick : until);
        for (enum kind_id kind = 0; kind < KINDS; kind++)
            if (record_kinds[kind]->settle)
                record_kinds[kind]->settle(&copy);
    }
    records_free(&copy.records);
    return process;
}

/* Left as they are, a newer runtime's sections would show the whole run as part of the window. */
static bool drop_unknown_sections(const struct records *records)
{
    const struct image *image = records->image;
    bool has_dropped = false;

    for (size_t start = ((const struct kprf_header *)image->bytes)->header_size;
         start < image->size;) {
        struct kprf_section *section = member_at(image->bytes, start);
        if (section->kind >= KNOWN_KINDS || !records->sets[section->kind].count) {
            has_dropped |= section->count > 0;
            section->count = 0;
        }
        start = section->end;
    }
    return has_dropped;
}

static uint64_t paused_by(const struct kprf_process *process, uint64_t tick)
{
    return process->paused_ticks + (process->stopped_tick ? minus(tick, process->stopped_tick) : 0);
}

static void subtract_kind(struct window *window, const struct kind *kind)
{
    for (const struct section_kind *section = kind->sections; section && section->number; section++)
        for (struct cursor at = records_of(&window->later, section->number);
             section->subtract && cursor_next(&at);) {
            const void *then = earlier(window, &at);
            if (then)
                section->subtract(changeable(&at), then);
        }
    if (kind->subtract)
        kind->subtract(window);
}

static struct window_facts subtract(struct window *window, const struct kprf_process *then,
                                    uint64_t start)
{
    const struct kprf_process *now = window->process;

    window->was_reset = now->reset_tick != then->reset_tick;
    window->start = greatest(start, now->reset_tick);
    window->end = greatest(window->later.image->tick, window->start);
    uint64_t length = window->end - window->start;
    window->paused = least(length, minus(paused_by(now, window->end), paused_by(then, start)));
    struct window_facts facts = {share_of(length, now->ticks_per_second), window->start > start,
                                 drop_unknown_sections(&window->later)};
    for (enum kind_id kind = 0; kind < KINDS; kind++)
        subtract_kind(window, record_kinds[kind]);
    return facts;
}

bool window_between(struct image *result, const struct image *earlier, const struct image *later,
                    struct window_facts *facts, struct problem *problem)
{
    static const struct kprf_process unborn;
    struct window window = {0};

    *result = *later;
    result->bytes = copy_array(later->bytes, later->size, 1);
    ((struct kprf_header *)result->bytes)->is_asked = 0;
    const struct kprf_process *then =
        earlier ? open_copy(&window.earlier, earlier, problem) : &unborn;
    window.process = then ? open_copy(&window.later, result, problem) : NULL;
    if (window.process)
        *facts = subtract(&window, then, earlier ? earlier->tick : window.process->start_tick);
    records_free(&window.earlier);
    records_free(&window.later);
    return window.process;
}
