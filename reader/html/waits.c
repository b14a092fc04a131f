/* The page's waits. They stay apart by thread, so that the page can narrow their table. */
#include <stdlib.h>

#include "base/memory.h"
#include "html/page.h"
#include "print/hangs.h"

static void write_function(const struct page *page, const char *key, uint32_t id)
{
    json_number(page->json, key, id == NO_ID ? NOT_MEASURED : page->places[id]);
}

static void write_blocks(const struct page *page)
{
    struct block *blocks = find_blocks(page->split);

    json_array(page->json, "blocks");
    for (uint32_t id = 0; id < page->split->thread_count; id++) {
        if (!blocks[id].wait)
            continue;
        char *object = block_text(page->split, page->options, &blocks[id]);
        json_object(page->json, NULL);
        json_number(page->json, "thread", id);
        write_function(page, "call", blocks[id].wait->call);
        page_text(page, "object", object);
        json_boolean(page->json, "stuck", blocks[id].is_stuck);
        json_boolean(page->json, "deadlocked", blocks[id].is_deadlocked);
        json_object_end(page->json);
        free(object);
    }
    json_array_end(page->json);
    free(blocks);
}

void page_write_waits(const struct page *page)
{
    const struct profile *profile = page->split;
    uint32_t *thread_of_tree = allocate(profile->tree_count, sizeof *thread_of_tree);
    struct json *json = page->json;

    for (uint32_t id = 0; id < profile->thread_count; id++)
        thread_of_tree[profile->threads[id].tree] = id;
    json_array(json, "waits");
    for (uint32_t i = 0; i < profile->waits.count; i++) {
        const struct wait *wait = &profile->waits.items[i];
        json_object(json, NULL);
        json_number(json, "thread", thread_of_tree[wait->tree]);
        write_function(page, "call", wait->call);
        write_function(page, "waiter", wait->waiter);
        write_function(page, "holder", wait->holder);
        json_string(json, "kind", wait_kind_name(wait->kind));
        page_text(page, "object", wait->object);
        json_number(json, "count", wait->count);
        json_number(json, "total", wait->total_ns);
        json_number(json, "max", wait->max_ns);
        json_number(json, "open", wait->open_count);
        json_object_end(json);
    }
    json_array_end(json);
    free(thread_of_tree);
    write_blocks(page);
}
