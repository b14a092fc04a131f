#include "code/symbols.h"

#include <string.h>

#include "base/heap.h"
#include "base/map.h"
#include "base/sort.h"
#include "code/modules.h"
#include "file/store.h"

/* The addresses of one module that lack a name, sorted, and the best symbol for each. */
struct wanted {
    const struct module *module;
    struct pair *addresses;
    struct elf_symbol *best;
    size_t count, capacity;
};

static struct map tried;

static void want(struct wanted *wanted, uintptr_t address)
{
    uint64_t key = modules_key(wanted->module, address);

    if (map_get(&tried, key))
        return;
    if (!wanted->addresses)
        wanted->capacity++;
    else if (wanted->count < wanted->capacity && map_put(&tried, key, 1))
        wanted->addresses[wanted->count++].key = address - wanted->module->bias;
}

/* Counts the addresses at first, and lists them once there is room. */
static void gather(struct wanted *wanted)
{
    const struct module *module = wanted->module;
    struct store_walk functions = {.kind = KPRF_SECTION_FUNCTIONS};
    struct store_walk samples = {.kind = KPRF_SECTION_SAMPLES};
    struct store_walk sites = {.kind = KPRF_SECTION_ALLOC_SITES};

    for (const struct kprf_function *function; (function = store_next(&functions));)
        if (function->module == module->ref)
            want(wanted, function->address);
    for (struct kprf_sample *sample; (sample = store_next(&samples));) {
        if (!sample->module && sample->address && modules_at(sample->address) == module)
            sample->module = module->ref;
        if (sample->module == module->ref)
            want(wanted, sample->address);
    }
    for (const struct kprf_alloc_site *site; (site = store_next(&sites));)
        if (site->address && modules_at(site->address) == module)
            want(wanted, site->address);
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

static void name_module(const struct module *module)
{
    struct wanted wanted = {.module = module};
    struct elf_file file;

    gather(&wanted);
    if (!wanted.capacity || !modules_open_file(module, &file))
        return;
    wanted.addresses = heap_alloc(wanted.capacity * sizeof *wanted.addresses);
    wanted.best = heap_alloc(wanted.capacity * sizeof *wanted.best);
    if (wanted.addresses && wanted.best) {
        gather(&wanted);
        sort_pairs(wanted.addresses, wanted.count);
        elf_file_functions(&file, offer, &wanted);
        store_best(&wanted);
    }
    heap_free(wanted.addresses, wanted.capacity * sizeof *wanted.addresses);
    heap_free(wanted.best, wanted.capacity * sizeof *wanted.best);
    elf_file_close(&file);
}

void symbols_store(void)
{
    for (const struct module *module = modules_first(); module; module = module->next)
        if (module->ref)
            name_module(module);
}

void symbols_forget(void)
{
    tried = (struct map){0};
}
