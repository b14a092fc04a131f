#include "code/symbols.h"

#include <string.h>

#include "base/heap.h"
#include "base/map.h"
#include "base/sort.h"
#include "code/exports.h"
#include "code/generated.h"
#include "file/store.h"
#include "kprf_format/samples.h"

#define FIRST_CAPACITY 4

/* The addresses of one module that lack a name, and while it is being named, the best symbol
 * for each. */
struct wanted {
    struct wanted *next;
    const struct module *module;
    struct pair *addresses;
    struct elf_symbol *best;
    size_t count, capacity;
};

static struct {
    struct map tried, wanted_by_module;
    struct wanted *waiting;
    /* The last record of each kind that has been looked at. */
    struct store_walk functions, samples, frames, sites;
} symbols;

static struct wanted *wanted_of(const struct module *module)
{
    struct wanted *wanted = (struct wanted *)map_get(&symbols.wanted_by_module, module->number);

    if (wanted)
        return wanted;
    wanted = heap_alloc(sizeof *wanted);
    if (!wanted || !map_put(&symbols.wanted_by_module, module->number, (uintptr_t)wanted)) {
        heap_free(wanted, sizeof *wanted);
        return NULL;
    }
    *wanted = (struct wanted){.next = symbols.waiting, .module = module};
    return symbols.waiting = wanted;
}

static bool grow(struct wanted *wanted)
{
    size_t capacity = MAX(wanted->capacity * 2, FIRST_CAPACITY);
    struct pair *larger = heap_alloc(capacity * sizeof *larger);

    if (!larger)
        return false;
    for (size_t i = 0; i < wanted->count; i++)
        larger[i] = wanted->addresses[i];
    heap_free(wanted->addresses, wanted->capacity * sizeof *larger);
    wanted->addresses = larger;
    wanted->capacity = capacity;
    return true;
}

void symbols_want(const struct module *module, uintptr_t address)
{
    uint64_t key = modules_key(module, address);

    if (!module || !module->ref || map_get(&symbols.tried, key))
        return;
    struct wanted *wanted = wanted_of(module);
    if (wanted && (wanted->count < wanted->capacity || grow(wanted)) &&
        map_put(&symbols.tried, key, 1))
        wanted->addresses[wanted->count++].key = address - module->bias;
}

static void *next_new(struct store_walk *last, enum kprf_section_kind kind)
{
    struct store_walk walk = {kind, last->section, last->index};
    void *record = store_next(&walk);

    if (record)
        *last = walk;
    return record;
}

/* A signal handler cannot register a module, so it may have left `ref` at 0. */
static void want_sampled(kprf_ref *ref, uintptr_t address)
{
    const struct module *module = *ref ? modules_of_ref(*ref) : modules_register_at(address);

    if (module)
        *ref = module->ref;
    symbols_want(module, address);
}

static void gather(void)
{
    const struct kprf_function *function;
    const struct kprf_alloc_site *site;
    struct kprf_sample *sample;
    struct kprf_backtrace *frame;

    while ((function = next_new(&symbols.functions, KPRF_SECTION_FUNCTIONS)))
        symbols_want(modules_of_ref(function->module), function->address);
    while ((sample = next_new(&symbols.samples, KPRF_SECTION_SAMPLES)))
        want_sampled(&sample->module, sample->address);
    while ((frame = next_new(&symbols.frames, KPRF_SECTION_BACKTRACES)))
        want_sampled(&frame->module, frame->address);
    while ((site = next_new(&symbols.sites, KPRF_SECTION_ALLOC_SITES)))
        symbols_want(modules_register_at(site->address), site->address);
}

/* Of several names for one place, the public one is what the programmer knows. */
static bool is_better(const struct elf_symbol *symbol, const struct elf_symbol *best)
{
    if (!best->name || symbol->value != best->value)
        return !best->name || symbol->value > best->value;
    if (symbol->is_global != best->is_global)
        return symbol->is_global;
    return strspn(symbol->name, "_") < strspn(best->name, "_");
}

static void offer(const struct elf_symbol *symbol, void *data)
{
    struct wanted *wanted = data;

    for (size_t i = sort_lower_bound(wanted->addresses, wanted->count, symbol->value);
         i < wanted->count && wanted->addresses[i].key - symbol->value < symbol->size; i++)
        if (is_better(symbol, &wanted->best[i]))
            wanted->best[i] = *symbol;
}

static void store_best(const struct wanted *wanted)
{
    uint64_t previous = 0;

    for (size_t i = 0; i < wanted->count; i++) {
        const struct elf_symbol *best = &wanted->best[i];
        if (!best->name || best->value == previous)
            continue;
        previous = best->value;
        /* An undefined symbol ends with its version: atoi@GLIBC_2.2.5. */
        struct kprf_symbol record = {best->value + wanted->module->bias, best->size,
                                     wanted->module->ref,
                                     store_bytes(best->name, strcspn(best->name, "@"))};
        if (record.name)
            store_add(KPRF_SECTION_SYMBOLS, &record, sizeof record);
    }
}

static void name_module(struct wanted *wanted)
{
    struct elf_file file;
    struct image image;

    if (!(wanted->best = heap_alloc(wanted->count * sizeof *wanted->best)))
        return;
    sort_pairs(wanted->addresses, wanted->count);
    if (modules_open_file(wanted->module, &file)) {
        elf_file_symbols(&file, offer, wanted);
        store_best(wanted);
        elf_file_close(&file);
    } else if (modules_image(wanted->module, &image)) {
        exports_each(&image, offer, wanted);
        store_best(wanted);
    }
    heap_free(wanted->best, wanted->count * sizeof *wanted->best);
}

static void name_waiting(bool with_program)
{
    gather();
    for (struct wanted **link = &symbols.waiting, *wanted; (wanted = *link);) {
        if (wanted->module->is_program && !with_program) {
            link = &wanted->next;
            continue;
        }
        *link = wanted->next;
        name_module(wanted);
        map_remove(&symbols.wanted_by_module, wanted->module->number);
        heap_free(wanted->addresses, wanted->capacity * sizeof *wanted->addresses);
        heap_free(wanted, sizeof *wanted);
    }
}

void symbols_store(void)
{
    name_waiting(true);
    generated_store_names();
}

void symbols_store_libraries(void)
{
    name_waiting(false);
}

void symbols_rewind(void)
{
    symbols.samples = symbols.sites = (struct store_walk){0};
}

void symbols_forget(void)
{
    memset(&symbols, 0, sizeof symbols);
}
