#include "code/lookup.h"

#include <string.h>

#include "code/plain_name.h"

struct matches {
    uintptr_t address;
    unsigned count;
};

struct search {
    const struct module *module;
    const char *wanted;
    struct matches whole, prefixed;
    uintptr_t address;
    char *name;
};

static void visit_module(struct search *search,
                         void (*visit)(const struct elf_symbol *symbol, void *data))
{
    struct elf_file file;

    if (search->module && search->module->is_loaded && modules_open_file(search->module, &file)) {
        elf_file_functions(&file, visit, search);
        elf_file_close(&file);
    }
}

static void add_match(struct matches *matches, uintptr_t address)
{
    if (address != matches->address)
        *matches = (struct matches){address, MIN(matches->count + 1, 2)};
}

static void match_name(const struct elf_symbol *symbol, void *data)
{
    static char plain[LOOKUP_NAME_SIZE];
    struct search *search = data;
    uintptr_t address = search->module->bias + symbol->value;
    size_t length = strlen(search->wanted);

    if (!symbol->is_defined || in_runtime(address))
        return;
    plain_name(symbol->name, plain, sizeof plain);
    if (strcmp(symbol->name, search->wanted) == 0 || strcmp(plain, search->wanted) == 0)
        add_match(&search->whole, address);
    if (strncmp(symbol->name, search->wanted, length) == 0 ||
        strncmp(plain, search->wanted, length) == 0)
        add_match(&search->prefixed, address);
}

unsigned lookup_address(const char *name, uintptr_t *address)
{
    struct search search = {.wanted = name};

    for (search.module = modules_first(); search.module; search.module = search.module->next)
        visit_module(&search, match_name);
    struct matches best = search.whole.count ? search.whole : search.prefixed;
    *address = best.address;
    return best.count;
}

static void match_address(const struct elf_symbol *symbol, void *data)
{
    const struct search *search = data;

    if (search->module->bias + symbol->value == search->address)
        plain_name(symbol->name, search->name, LOOKUP_NAME_SIZE);
}

bool lookup_name(const struct module *module, uintptr_t address, char name[static LOOKUP_NAME_SIZE])
{
    name[0] = '\0';
    visit_module(&(struct search){.module = module, .address = address, .name = name},
                 match_address);
    return name[0] != '\0';
}
