/* Both sides go into one profile, as four metrics on the same paths, for the usual page. */
#include "html/comparison.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "html/page.h"
#include "model/build.h"

/* The page's metrics, as in profile.js. The joint profile keeps them in its events' places. */
enum place { PLACE_OLD, PLACE_NEW, PLACE_OLD_CALLS, PLACE_NEW_CALLS, PLACE_COUNT };

struct joint {
    const struct html_comparison *comparison;
    struct profile *profile;
    uint32_t *function_of_row;
};

static enum metric slot_of(enum place place)
{
    return (enum metric)(METRIC_FIRST_EVENT + place);
}

static const struct html_side *side_of(const struct html_comparison *comparison, enum place place)
{
    return place == PLACE_OLD || place == PLACE_OLD_CALLS ? &comparison->before
                                                          : &comparison->after;
}

static enum metric source_of(const struct html_comparison *comparison, enum place place)
{
    return place >= PLACE_OLD_CALLS ? METRIC_CALLS : side_of(comparison, place)->metric;
}

static uint32_t joint_function(const struct joint *joint, const struct html_side *side, uint32_t id)
{
    return joint->function_of_row[side->rows[id]];
}

static void add_functions(const struct joint *joint, const struct html_side *side)
{
    const struct profile *from = side->profile;

    for (uint32_t id = 0; id < from->function_count; id++) {
        const struct function *original = &from->functions[id];
        uint32_t row = side->rows[id];
        if (joint->function_of_row[row] != NO_ID)
            continue;
        /* The row serves as an address, so that only the caller's matching counts. */
        struct function function = {.symbol = original->symbol ? original->symbol : original->name,
                                    .file = original->file,
                                    .line = original->line,
                                    .module = NO_ID,
                                    .address = (uint64_t)row + 1,
                                    .flags = original->flags};
        if (original->module != NO_ID)
            function.module = profile_add_module(joint->profile, &from->modules[original->module]);
        joint->function_of_row[row] = profile_add_function(joint->profile, &function);
    }
}

static void add_paths(const struct joint *joint, enum place place)
{
    const struct html_side *side = side_of(joint->comparison, place);
    const struct profile *from = side->profile;
    enum metric metric = source_of(joint->comparison, place);
    uint32_t *copies = allocate(from->context_count, sizeof *copies);

    profile_record(joint->profile, slot_of(place));
    for (uint32_t id = 0; id < from->context_count; id++) {
        const struct context *context = &from->contexts[id];
        uint32_t parent = context->parent == NO_ID ? NO_ID : copies[context->parent];
        copies[id] = profile_context(joint->profile, 0, parent,
                                     joint_function(joint, side, context->function));
        joint->profile->contexts[copies[id]].flags |= context->flags;
        profile_charge(joint->profile, slot_of(place), copies[id], context_self(from, metric, id));
    }
    free(copies);
}

/* The sides' own figures also cover what lies outside their trees. */
static void copy_function_values(const struct joint *joint, enum place place)
{
    const struct html_side *side = side_of(joint->comparison, place);
    enum metric metric = source_of(joint->comparison, place);
    struct metric_values *values = &joint->profile->metrics[slot_of(place)];

    values->sum = side->profile->metrics[metric].sum;
    for (uint32_t id = 0; id < joint->profile->function_count; id++)
        values->function_self[id] = values->function_total[id] = 0;
    for (uint32_t id = 0; id < side->profile->function_count; id++) {
        uint32_t to = joint_function(joint, side, id);
        values->function_self[to] =
            plus(values->function_self[to], function_self(side->profile, metric, id));
        values->function_total[to] =
            plus(values->function_total[to], function_total(side->profile, metric, id));
    }
}

static struct joint join(const struct html_comparison *comparison)
{
    struct joint joint = {comparison, profile_new(),
                          allocate(comparison->row_count, sizeof *joint.function_of_row)};

    for (uint32_t row = 0; row < comparison->row_count; row++)
        joint.function_of_row[row] = NO_ID;
    add_functions(&joint, &comparison->after); /* first, so that files and lines are today's */
    add_functions(&joint, &comparison->before);
    for (enum place place = 0; place < PLACE_COUNT; place++)
        add_paths(&joint, place);
    profile_finish(joint.profile);
    for (enum place place = 0; place < PLACE_COUNT; place++)
        copy_function_values(&joint, place);
    return joint;
}

static uint32_t *noise_flags(const struct joint *joint)
{
    const struct html_comparison *comparison = joint->comparison;
    uint32_t *flags = allocate(joint->profile->function_count, sizeof *flags);

    for (uint32_t row = 0; row < comparison->row_count; row++) {
        uint32_t id = joint->function_of_row[row];
        if (id != NO_ID && comparison->self_is_noise && comparison->self_is_noise[row])
            flags[id] |= PAGE_SELF_IS_NOISE;
        if (id != NO_ID && comparison->total_is_noise && comparison->total_is_noise[row])
            flags[id] |= PAGE_TOTAL_IS_NOISE;
    }
    return flags;
}

static void choose_series(struct page *page, const struct html_comparison *comparison)
{
    static const char *const keys[] = {"old", "new", "old_calls", "new_calls"};
    static const char *const labels[] = {"Old", "New", "Old calls", "New calls"};

    page->metrics = (struct metric_list){.count = PLACE_COUNT, .chosen = PLACE_NEW};
    for (enum place place = 0; place < PLACE_COUNT; place++) {
        const struct html_side *side = side_of(comparison, place);
        page->metrics.items[place] = slot_of(place);
        page->series[place] = series_of(side->profile, source_of(comparison, place));
        page->series[place].key = keys[place];
        page->series[place].label = labels[place];
        page->series[place].runs = (uint32_t)greatest(side->runs, 1);
    }
}

static void write_facts(const struct page *page, const struct html_comparison *comparison)
{
    const struct html_side *before = &comparison->before, *after = &comparison->after;
    char *runs = format_text("means of %u and %u runs", before->runs, after->runs);

    json_array(page->json, "facts");
    if (!profile_is_complete(before->profile) || !profile_is_complete(after->profile))
        page_fact(page, true, "unfinished");
    page_fact(page, false, "new minus old");
    page_fact(page, false, before->runs > 1 || after->runs > 1 ? runs : "one run a side");
    if (!comparison->self_is_noise)
        page_fact(page, false, "noise not known");
    json_array_end(page->json);
    free(runs);
}

static void write_figure(const struct page *page, const struct html_side *side, enum place place)
{
    char *label = format_text("%s, %s", series_of(side->profile, side->metric).label,
                              page->series[place].key);
    struct series series = page->series[place];

    series.estimated |= series.timed && count_estimated_functions(side->profile);
    page_figure(page, label, side->profile->metrics[side->metric].sum, &series);
    free(label);
}

void html_write_comparison(const struct html_comparison *comparison, const struct options *options,
                           FILE *out)
{
    struct joint joint = join(comparison);
    uint32_t *flags = noise_flags(&joint);
    struct page page = {
        .profile = joint.profile, .options = options, .comparison = true, .function_flags = flags};
    char *title = format_text("%s → %s", comparison->before.title, comparison->after.title);

    choose_series(&page, comparison);
    if (comparison->verdict)
        notes_add(&page.notes, copy_text(comparison->verdict));
    notes_add_warnings(&page.notes, "Old: ", comparison->before.profile);
    notes_add_warnings(&page.notes, "New: ", comparison->after.profile);
    page_begin(&page, title, out);
    json_boolean(page.json, "sumIsNoise", comparison->sum_is_noise);
    write_facts(&page, comparison);
    json_array(page.json, "figures");
    write_figure(&page, &comparison->before, PLACE_OLD);
    write_figure(&page, &comparison->after, PLACE_NEW);
    json_array_end(page.json);
    json_array(page.json, "listings");
    json_array_end(page.json);
    page_end(&page);

    free(title);
    free(flags);
    free(joint.function_of_row);
    profile_free(joint.profile);
}
