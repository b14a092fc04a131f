/* The page's plain tables: the views' own, and open stacks. */
#include <stdlib.h>

#include "base/memory.h"
#include "html/page.h"
#include "print/hangs.h"
#include "print/stack.h"

/* The page hides a column that has no values. */
struct heading {
    const char *label, *unit;
    bool is_optional;
};

static void write_heading(const struct page *page, const struct heading *heading)
{
    json_object(page->json, NULL);
    json_string(page->json, "label", heading->label);
    json_string(page->json, "unit", heading->unit);
    json_boolean(page->json, "optional", heading->is_optional);
    json_object_end(page->json);
}

static void begin_listing(const struct page *page, const char *title,
                          const struct heading *headings, size_t count)
{
    json_object(page->json, NULL);
    json_string(page->json, "title", title);
    json_array(page->json, "columns");
    for (size_t i = 0; i < count; i++)
        write_heading(page, &headings[i]);
    json_array_end(page->json);
    json_array(page->json, "rows");
}

static void end_listing(const struct page *page)
{
    json_array_end(page->json);
    json_object_end(page->json);
}

/* Takes over `group`, the key of what the row narrows the page to; it may be NULL. */
static void begin_row(const struct page *page, char *group)
{
    json_object(page->json, NULL);
    if (group)
        json_string(page->json, "group", group);
    json_array(page->json, "cells");
    free(group);
}

static void end_row(const struct page *page)
{
    json_array_end(page->json);
    json_object_end(page->json);
}

static void write_open_stack(const struct page *page, uint32_t id, const struct block *block)
{
    const struct thread *thread = &page->profile->threads[id];
    const struct process *process = &page->profile->processes[thread->process];
    char *stack = stack_text(page->profile, page->options, thread->stack, thread->stack_depth);
    char *object = block_text(page->profile, page->options, block);
    char *sighting = sighting_text(page->profile, page->options, block);

    begin_row(page, page_thread_key(id));
    page_text(page, NULL, thread->name);
    json_signed(page->json, NULL, thread->tid);
    json_signed(page->json, NULL, process->pid);
    json_string(page->json, NULL, process_state_name(process->state));
    page_text(page, NULL, stack);
    page_text(page, NULL, object);
    page_text(page, NULL, sighting);
    end_row(page);
    free(stack);
    free(object);
    free(sighting);
}

static void write_open_stacks(const struct page *page)
{
    static const struct heading headings[] = {
        {"Thread", "text", false},         {"Tid", "id", false},     {"Pid", "id", true},
        {"Process", "text", true},         {"Stack", "path", false}, {"Waits for", "path", false},
        {"Last sampled in", "path", false}};
    struct block *blocks = find_blocks(page->profile);

    begin_listing(page, "Open stacks", headings, LENGTH(headings));
    for (int wants_stuck = 1; wants_stuck >= 0; wants_stuck--)
        for (uint32_t id = 0; id < page->profile->thread_count; id++)
            if (page->profile->threads[id].stack_depth && blocks[id].is_stuck == wants_stuck)
                write_open_stack(page, id, &blocks[id]);
    free(blocks);
    end_listing(page);
}

void page_write_listings(const struct page *page, const struct page_sheet *sheets, size_t count)
{
    json_array(page->json, "listings");
    for (size_t i = 0; i < count; i++)
        page_write_sheet(page, &sheets[i]);
    write_open_stacks(page);
    json_array_end(page->json);
}
