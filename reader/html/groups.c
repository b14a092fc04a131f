/* What the page needs to show one thread or process alone. Each tree of the profile is a part,
 * with its own paths and function values; a group lists the parts that the page adds up. */
#include <stdlib.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "html/page.h"
#include "model/arcs.h"
#include "print/text.h"

/* Past this many function values, the parts with the least time are left out. */
#define MOST_ENTRIES 150000
#define MOST_ENTRIES_IF_HUGE 30000
#define MOST_TIMINGS 10000
#define MOST_ARCS 100000
#define FEWEST_PATHS 50 /* that a part is pruned to */

/* One function in one tree. */
struct entry {
    uint32_t function;
    uint64_t *self, *total;      /* by place among the page's metrics */
    const struct timing *timing; /* or NULL */
};

struct tree {
    struct part part;
    struct entry *entries;
    const struct arc **arcs;
    uint32_t entry_count, arc_count, thread_count;
    uint32_t place; /* among the page's parts; NO_ID if it is left out */
};

struct forest {
    const struct page *page;
    struct tree *trees;
    struct lookup entry_ids;
};

char *page_thread_key(uint32_t thread)
{
    return format_text("thread-%u", thread + 1);
}

char *page_process_key(uint32_t process)
{
    return format_text("process-%u", process + 1);
}

char *page_thread_label(const struct page *page, uint32_t id, int32_t tid)
{
    const struct profile *profile = page->split;
    const struct thread *thread = &profile->threads[id];
    const char *image = page->images[thread->process];

    if (thread->thread_count > 1 && !tid)
        return format_text("%u threads, %s", thread->thread_count, thread->name);
    if (profile->process_count == 1)
        return format_text("thread %d %s", tid ? tid : thread->tid, thread->name);
    return format_text("thread %d %s of process %d%s", tid ? tid : thread->tid, thread->name,
                       profile->processes[thread->process].pid, image ? image : "");
}

/* The result is good until the next call. */
static struct entry *entry_of(struct forest *forest, uint32_t tree_id, uint32_t function)
{
    struct tree *tree = &forest->trees[tree_id];
    const uint32_t key[] = {tree_id, function}, count = forest->page->metrics.count;
    uint32_t id = lookup_add(&forest->entry_ids, key, sizeof key, tree->entry_count);

    if (id == tree->entry_count) {
        uint64_t *values = allocate(2 * (size_t)count, sizeof *values);
        APPEND(tree->entries, tree->entry_count,
               (struct entry){function, values, values + count, NULL});
    }
    return &tree->entries[id];
}

static void add_value(struct entry *entry, uint32_t place, int64_t self, uint64_t total)
{
    entry->self[place] = changed(entry->self[place], self);
    entry->total[place] = plus(entry->total[place], total);
}

static void add_contexts(struct forest *forest)
{
    const struct profile *profile = forest->page->split;
    const struct metric_list *metrics = &forest->page->metrics;

    for (uint32_t id = 0; id < profile->context_count; id++) {
        const struct context *context = &profile->contexts[id];
        struct part *part = &forest->trees[context->tree].part;
        struct entry *entry = entry_of(forest, context->tree, context->function);
        part->context_count++;
        if (context->parent == NO_ID)
            APPEND(part->tops, part->top_count, id);
        for (uint32_t i = 0; i < metrics->count; i++)
            add_value(entry, i, (int64_t)context_self(profile, metrics->items[i], id),
                      context->recursive ? 0 : context_total(profile, metrics->items[i], id));
    }
}

/* What the functions did below a cut in the tree. */
static void add_loose_values(struct forest *forest, uint32_t place)
{
    const struct profile *profile = forest->page->split;
    enum metric metric = forest->page->metrics.items[place];

    for (uint32_t i = 0; i < profile->loose_value_count; i++) {
        const struct loose_value *loose = &profile->loose_values[i];
        if (loose->metric == metric)
            add_value(entry_of(forest, loose->tree, loose->function), place, loose->self,
                      loose->total);
    }
    for (uint32_t i = 0; i < profile->alloc_site_count; i++) {
        const struct alloc_site *site = &profile->alloc_sites[i];
        uint64_t value = alloc_site_value(site, metric);
        if (site->context == NO_ID)
            add_value(entry_of(forest, site->tree, site->function), place, (int64_t)value, value);
    }
}

/* Histograms are large, so a profile with very many has none by thread. */
static void add_timings(struct forest *forest)
{
    const struct profile *profile = forest->page->split;

    for (uint32_t i = 0; !forest->page->is_huge && profile->timing_count <= MOST_TIMINGS &&
                         i < profile->timing_count;
         i++) {
        const struct timing *timing = &profile->timings[i];
        if (timing->tree != NO_ID)
            entry_of(forest, timing->tree, timing->function)->timing = timing;
    }
}

/* Without them, a thread's callers have the counts of its paths, marked as estimates. */
static void add_arcs(struct forest *forest)
{
    const struct profile *profile = forest->page->split;

    for (uint32_t i = 0;
         profile->arc_count <= MOST_ARCS && !forest->page->is_huge && i < profile->arc_count; i++) {
        struct tree *tree = &forest->trees[profile->arcs[i].tree];
        APPEND(tree->arcs, tree->arc_count, &profile->arcs[i]);
    }
}

/* By the same rules as profile_finish has for the whole. */
static void sum_tree(const struct page *page, struct tree *tree, uint32_t place)
{
    struct part *part = &tree->part;
    uint64_t in_tree = 0, in_functions = 0;

    for (uint32_t i = 0; i < part->top_count; i++)
        in_tree =
            plus(in_tree, context_total(page->split, page->metrics.items[place], part->tops[i]));
    for (uint32_t i = 0; i < tree->entry_count; i++)
        in_functions = plus(in_functions, tree->entries[i].self[place]);
    part->sums[place] = greatest(in_tree, in_functions);
    for (uint32_t i = 0; i < tree->entry_count; i++) {
        struct entry *entry = &tree->entries[i];
        entry->total[place] =
            least(greatest(entry->total[place], entry->self[place]), part->sums[place]);
    }
}

static void write_values(const struct page *page, const char *key, const uint64_t *values)
{
    page_numbers(page, key, values, page->metrics.count);
}

static void write_part(const struct page *page, const struct tree *tree, uint32_t most_paths)
{
    json_object(page->json, NULL);
    write_values(page, "sums", tree->part.sums);
    json_array(page->json, "functions");
    for (uint32_t i = 0; i < tree->entry_count; i++) {
        const struct timing *timing = tree->entries[i].timing;
        if (page_place(page, tree->entries[i].function) < 0)
            continue;
        json_object(page->json, NULL);
        json_signed(page->json, "index", page_place(page, tree->entries[i].function));
        write_values(page, "self", tree->entries[i].self);
        write_values(page, "total", tree->entries[i].total);
        if (timing)
            page_write_timing(page, timing->calls, &timing->spread);
        json_object_end(page->json);
    }
    json_array_end(page->json);
    json_array(page->json, "arcs");
    for (uint32_t i = 0; i < tree->arc_count; i++) {
        const struct arc *arc = tree->arcs[i];
        json_array(page->json, NULL);
        json_signed(page->json, NULL, page_place(page, arc->caller));
        json_signed(page->json, NULL, page_place(page, arc->callee));
        json_number(page->json, NULL, arc->calls);
        json_number(page->json, NULL, arc->flags & ARC_ESTIMATED ? PAGE_CALLS_ESTIMATED : 0);
        json_array_end(page->json);
    }
    json_array_end(page->json);
    page_write_part_tree(page, &tree->part, most_paths);
    json_object_end(page->json);
}

static int by_falling_time(const void *left, const void *right, void *data)
{
    const struct tree *trees = data;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = COMPARE(trees[b].part.sums[0], trees[a].part.sums[0]);

    return order ? order : COMPARE(a, b);
}

/* The parts share one allowance of paths, each by its size. */
static void write_parts(struct forest *forest)
{
    const struct page *page = forest->page;
    uint32_t count = page->split->tree_count, *order = allocate(count, sizeof *order);
    uint64_t entries = 0;

    add_contexts(forest);
    add_timings(forest);
    add_arcs(forest);
    for (uint32_t place = 0; place < page->metrics.count; place++) {
        add_loose_values(forest, place);
        for (uint32_t id = 0; id < count; id++)
            sum_tree(page, &forest->trees[id], place);
    }
    for (uint32_t id = 0; id < count; id++)
        order[id] = id;
    qsort_r(order, count, sizeof *order, by_falling_time, forest->trees);
    json_array(page->json, "parts");
    for (uint32_t place = 0; place < count; place++) {
        struct tree *tree = &forest->trees[order[place]];
        uint64_t paths =
            scale(tree->part.context_count, page->is_huge ? PAGE_MOST_PATHS / 4 : PAGE_MOST_PATHS,
                  page->split->context_count);
        for (uint32_t i = 0; i < tree->entry_count; i++)
            entries += page_place(page, tree->entries[i].function) >= 0;
        tree->place =
            entries <= (page->is_huge ? MOST_ENTRIES_IF_HUGE : MOST_ENTRIES) ? place : NO_ID;
        if (tree->place != NO_ID)
            write_part(page, tree, (uint32_t)greatest(paths, FEWEST_PATHS));
    }
    json_array_end(page->json);
    free(order);
}

/* Takes over the texts. A group has no figures of its own if a part of it is left out, or also
 * holds other threads, as in a merged file. */
static void write_group(const struct forest *forest, char *key, char *label, uint32_t first,
                        uint32_t end)
{
    const struct page *page = forest->page;
    const struct thread *threads = page->split->threads;
    struct lookup seen = {0};
    uint64_t *parts = allocate(end - first, sizeof *parts), threads_in_parts = 0;
    uint32_t part_count = 0;
    bool is_held = true;

    json_object(page->json, NULL);
    json_string(page->json, "key", key);
    page_text(page, "label", label);
    json_array(page->json, "threads");
    for (uint32_t id = first; id < end; id++) {
        const struct tree *tree = &forest->trees[threads[id].tree];
        json_number(page->json, NULL, id);
        if (lookup_add(&seen, &threads[id].tree, sizeof threads[id].tree, id) != id)
            continue;
        parts[part_count++] = tree->place;
        threads_in_parts += tree->thread_count;
        is_held &= tree->place != NO_ID;
    }
    json_array_end(page->json);
    if (is_held && threads_in_parts == end - first)
        page_numbers(page, "parts", parts, part_count);
    else
        json_null(page->json, "parts");
    json_object_end(page->json);
    lookup_clear(&seen);
    free(parts);
    free(key);
    free(label);
}

/* A process's threads follow one another, in the order of the processes. */
static void write_groups(const struct forest *forest)
{
    const struct profile *profile = forest->page->split;

    json_array(forest->page->json, "groups");
    for (uint32_t id = 0; id < profile->thread_count; id++)
        write_group(forest, page_thread_key(id), page_thread_label(forest->page, id, 0), id,
                    id + 1);
    for (uint32_t id = 0, end = 0; id < profile->process_count; id++) {
        const struct process *process = &profile->processes[id];
        uint32_t first = end;
        while (end < profile->thread_count && profile->threads[end].process == id)
            end++;
        write_group(forest, page_process_key(id),
                    format_text("process %d%s, %.80s", process->pid,
                                forest->page->images[id] ? forest->page->images[id] : "",
                                process->command),
                    first, end);
    }
    json_array_end(forest->page->json);
}

void page_write_groups(const struct page *page)
{
    const struct profile *profile = page->split;
    struct forest forest = {page, allocate(profile->tree_count, sizeof *forest.trees), {0}};

    for (uint32_t id = 0; id < profile->thread_count; id++)
        forest.trees[profile->threads[id].tree].thread_count++;
    if (profile->tree_count > 1)
        write_parts(&forest);
    write_groups(&forest);
    for (struct tree *tree = forest.trees; tree < forest.trees + profile->tree_count; tree++) {
        for (uint32_t i = 0; i < tree->entry_count; i++)
            free(tree->entries[i].self);
        free(tree->entries);
        free((void *)tree->arcs);
        free(tree->part.tops);
    }
    free(forest.trees);
    lookup_clear(&forest.entry_ids);
}
