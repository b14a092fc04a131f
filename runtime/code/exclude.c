#include "code/exclude.h"

#include "base/config.h"
#include "base/message.h"
#include "code/patterns.h"

#define NO_SUCH_NAME "function or region. A glob must match a whole name; `nm -C FILE` lists them."

/* A function's entry in `choices` has the bits of the patterns that pin it, or this one. */
#define EXCLUDED (UINT64_C(1) << PATTERN_BITS)

static struct patterns listed = {.variable = "KPRF_EXCLUDE", .lack = NO_SUCH_NAME};
static struct patterns filed = {.variable = "KPRF_EXCLUDE_FILE", .lack = NO_SUCH_NAME};
static struct patterns pinned = {
    .variable = "KPRF_TIME",
    .names_modules = true,
    .lack =
        "function that was timed. Check its spelling, that it ran, and that it was not inlined."};
static struct map choices;
static bool has_hooks;

void exclude_configure(void)
{
    int error = config.exclude_file ? patterns_add_file(&filed, config.exclude_file) : 0;

    if (error)
        message_say("cannot read KPRF_EXCLUDE_FILE=%s: %s; excluding nothing from it",
                    config.exclude_file, message_cause(error));
    if (config.exclude)
        patterns_add_list(&listed, config.exclude);
    if (config.time)
        patterns_add_list(&pinned, config.time);
}

bool exclude_is_used(void)
{
    return patterns_exist(&listed) || patterns_exist(&filed);
}

static void check_symbol(const struct elf_symbol *symbol, void *data)
{
    const struct module *module = data;
    uint64_t key = modules_key(module, module->bias + symbol->value);
    bool is_listed = patterns_match_symbol(&listed, symbol->name);
    bool is_filed = patterns_match_symbol(&filed, symbol->name);
    uint64_t bits = is_listed || is_filed ? EXCLUDED : patterns_foresee(&pinned, symbol->name);

    if (bits)
        map_put(&choices, key, map_get(&choices, key) | bits);
}

void exclude_scan(const struct module *module)
{
    struct elf_file file;

    if ((exclude_pins_in(module, true) || exclude_is_used()) && modules_open_file(module, &file)) {
        elf_file_functions(&file, check_symbol, (void *)module);
        elf_file_close(&file);
    }
    /* A region belongs to no module. */
    patterns_aim(&pinned, "", true);
}

bool exclude_pins_in(const struct module *module, bool takes_bare)
{
    return patterns_aim(&pinned, module->path, takes_bare);
}

void exclude_pin(const struct module *module, uintptr_t address, const char *pattern_text)
{
    const struct pattern *pattern = patterns_foresee_text(&pinned, pattern_text);
    uint64_t key = modules_key(module, address);

    if (pattern)
        map_put(&choices, key, map_get(&choices, key) | pattern->bit);
}

enum choice exclude_choice_at(uint64_t key)
{
    uint64_t bits = map_get(&choices, key);

    return bits & EXCLUDED ? CHOICE_EXCLUDED : bits ? CHOICE_PINNED : CHOICE_NONE;
}

void exclude_note_call(const struct module *module, uintptr_t address)
{
    uint64_t key = modules_key(module, address);

    has_hooks |= module->is_program;
    if (exclude_choice_at(key) == CHOICE_PINNED)
        patterns_use(&pinned, map_get(&choices, key));
}

/* The patterns are seldom meant for a shell or a launcher, which has no hooks. */
void exclude_say_unknown(void)
{
    if (!has_hooks)
        return;
    patterns_say_unknown(&listed);
    patterns_say_unknown(&filed);
    patterns_say_unknown(&pinned);
}

enum choice exclude_choice_of(const char *name)
{
    bool is_listed = patterns_match(&listed, name), is_filed = patterns_match(&filed, name);

    if (is_listed || is_filed)
        return CHOICE_EXCLUDED;
    return patterns_match(&pinned, name) ? CHOICE_PINNED : CHOICE_NONE;
}

void exclude_forget_modules(void)
{
    choices = (struct map){0};
}
