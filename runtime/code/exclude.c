#include "code/exclude.h"

#include "base/config.h"
#include "base/message.h"
#include "code/patterns.h"

static struct patterns excluded, pinned;
static struct map choices;

void exclude_configure(void)
{
    int error = config.exclude_file ? patterns_add_file(&excluded, config.exclude_file) : 0;

    if (error)
        message_say("cannot read KPRF_EXCLUDE_FILE=%s: %s; excluding nothing from it",
                    config.exclude_file, message_cause(error));
    if (config.exclude)
        patterns_add_list(&excluded, config.exclude);
    if (config.time)
        patterns_add_list(&pinned, config.time);
}

bool exclude_is_used(void)
{
    return patterns_exist(&excluded);
}

static void check_symbol(const struct elf_symbol *symbol, void *data)
{
    const struct module *module = data;
    uint64_t key = modules_key(module, module->bias + symbol->value);

    if (exclude_is_used() && patterns_match_symbol(&excluded, symbol->name))
        map_put(&choices, key, CHOICE_EXCLUDED);
    else if (patterns_exist(&pinned) && !map_get(&choices, key) &&
             patterns_match_symbol(&pinned, symbol->name))
        map_put(&choices, key, CHOICE_PINNED);
}

void exclude_scan(const struct module *module)
{
    struct elf_file file;

    if ((exclude_is_used() || patterns_exist(&pinned)) && modules_open_file(module, &file)) {
        elf_file_functions(&file, check_symbol, (void *)module);
        elf_file_close(&file);
    }
}

enum choice exclude_choice_at(uint64_t key)
{
    return (enum choice)map_get(&choices, key);
}

enum choice exclude_choice_of(const char *name)
{
    if (patterns_match(&excluded, name))
        return CHOICE_EXCLUDED;
    return patterns_match(&pinned, name) ? CHOICE_PINNED : CHOICE_NONE;
}

void exclude_forget_modules(void)
{
    choices = (struct map){0};
}
