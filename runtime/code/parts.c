#include "code/parts.h"

#include <string.h>
#include <sys/auxv.h>

#include "base/map.h"
#include "code/moved.h"

/* By modules_key(). A module's start is a key once its table has been read. */
static struct map origins;

struct scan {
    const struct module *module;
    struct map by_name; /* of the origins that are wanted */
    enum { NOTING_NAMES, FINDING_ORIGINS, LINKING } step;
};

static uint64_t key_of(const char *name, size_t length)
{
    uint64_t key = length;

    for (size_t i = 0; i < length; i++)
        key = scatter(key ^ (unsigned char)name[i]) ^ key >> 32;
    return key | 1;
}

/* 0 if it is no part. A copy's cold part belongs to the copy. */
static uint64_t key_of_origin(const char *name)
{
    const char *dot = strchr(name, '.'), *cold = dot ? strstr(dot, ".cold") : NULL;

    return dot && dot != name ? key_of(name, (size_t)((cold ? cold : dot) - name)) : 0;
}

static void visit(const struct elf_symbol *symbol, void *data)
{
    struct scan *scan = data;
    uintptr_t address = scan->module->bias + symbol->value;
    uint64_t key = scan->step == FINDING_ORIGINS ? key_of(symbol->name, strlen(symbol->name))
                                                 : key_of_origin(symbol->name);
    uint64_t origin = key && symbol->is_defined ? map_get(&scan->by_name, key) : 0;

    if (scan->step == NOTING_NAMES && key)
        map_put(&scan->by_name, key, UINT64_MAX);
    /* Static functions may share a name, and then it is not known which is meant. */
    if (scan->step == FINDING_ORIGINS && origin)
        map_put(&scan->by_name, key, origin == UINT64_MAX || origin == address ? address : 1);
    if (scan->step == LINKING && origin > 1 && origin != UINT64_MAX)
        map_put(&origins, modules_key(scan->module, address), origin);
}

static void read_module(const struct module *module)
{
    struct scan scan = {.module = module};
    struct elf_file file;

    if (!modules_open_file(module, &file))
        return;
    for (; scan.step == NOTING_NAMES || (scan.step <= LINKING && scan.by_name.count); scan.step++)
        elf_file_functions(&file, visit, &scan);
    map_free(&scan.by_name);
    elf_file_close(&file);
}

uintptr_t parts_origin(const struct module *module, uintptr_t start)
{
    uint64_t marker = modules_key(module, module->start);
    uintptr_t owner = moved_owner(start);

    if (owner)
        return owner;
    /* These are on every stack, and most programs need their symbols for nothing else. */
    if (in_runtime(start) || start == getauxval(AT_ENTRY))
        return 0;
    if (!map_get(&origins, marker) && map_put(&origins, marker, 1))
        read_module(module);
    return map_get(&origins, modules_key(module, start));
}

void parts_forget(void)
{
    origins = (struct map){0};
}
