#include "code/loaded.h"

#include "base/heap.h"

#define FIRST_CAPACITY 32

/* Readers take no lock, so a list that has been outgrown is never freed, and each of its first
 * `count` entries is some module at every moment. */
static struct module **list;
static size_t count, capacity;
static uint64_t version; /* odd during a change */

/* The place of the first module that ends after `address`. */
static size_t place_of(struct module **modules, size_t size, uintptr_t address)
{
    size_t low = 0;

    while (low < size) {
        size_t middle = low + (size - low) / 2;
        if (load_acquire(&modules[middle])->end <= address)
            low = middle + 1;
        else
            size = middle;
    }
    return low;
}

bool loaded_find(uintptr_t start, uintptr_t end, struct module **found)
{
    uint64_t before = load_acquire(&version);
    size_t size = load_acquire(&count);
    struct module **modules = load_acquire(&list);
    size_t place = place_of(modules, size, start);
    struct module *next = place < size ? load_acquire(&modules[place]) : NULL;

    *found = next && next->start < end ? next : NULL;
    return before % 2 == 0 && load_acquire(&version) == before;
}

static bool grow(void)
{
    size_t room = MAX(capacity * 2, FIRST_CAPACITY);
    struct module **larger = heap_alloc(room * sizeof(struct module *));

    if (!larger)
        return false;
    for (size_t i = 0; i < count; i++)
        larger[i] = list[i];
    store_release(&list, larger);
    capacity = room;
    return true;
}

bool loaded_add(struct module *module)
{
    if (count == capacity && !grow())
        return false;
    size_t place = place_of(list, count, module->start);
    store_release(&version, version + 1);
    for (size_t i = count; i > place; i--)
        store_release(&list[i], list[i - 1]);
    store_release(&list[place], module);
    store_release(&count, count + 1);
    store_release(&version, version + 1);
    return true;
}

void loaded_remove(const struct module *module)
{
    store_release(&version, version + 1);
    for (size_t i = place_of(list, count, module->start); i + 1 < count; i++)
        store_release(&list[i], list[i + 1]);
    store_release(&count, count - 1);
    store_release(&version, version + 1);
}

void loaded_forget(void)
{
    count = capacity = version = 0;
}
