#include "code/exclude.h"

#include <string.h>

#include "base/config.h"
#include "base/heap.h"
#include "base/message.h"
#include "base/text.h"

#define NO_SUCH_NAME "function or region. A glob must match a whole name; `nm -C FILE` lists them."
#define NOT_TIMED \
    "function that was timed. Check its spelling, that it ran, and that it was not inlined."

/* A function's entry in `choices` has the bits of the patterns that pin it, or this one. */
#define EXCLUDED (UINT64_C(1) << PATTERN_BITS)

static struct patterns listed = {.variable = "KPRF_EXCLUDE", .lack = NO_SUCH_NAME};
static struct patterns filed = {.variable = "KPRF_EXCLUDE_FILE", .lack = NO_SUCH_NAME};
static struct patterns pinned = {.variable = "KPRF_TIME", .names_modules = true, .lack = NOT_TIMED};
static struct patterns valued = {.variable = "KPRF_ARGS", .names_modules = true, .lack = NOT_TIMED};
static struct map choices;
static struct map values; /* struct wanted_values, by the same keys */
static const struct wanted_values *latest_values;
static const char *all_pins = "";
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
        patterns_add_list(&pinned, all_pins = config.time);
    if (!config.args)
        return;
    patterns_add_list(&valued, config.args);
    size_t size = strlen(all_pins) + strlen(config.args) + sizeof ",";
    char *both = heap_alloc(size);
    if (both && text_format(both, size, "%s,%s", all_pins, config.args))
        all_pins = both;
}

const char *exclude_all_pins(void)
{
    return all_pins;
}

static void want_values(const struct module *module, uintptr_t address,
                        const struct pattern *pattern)
{
    uint64_t key = modules_key(module, address);
    struct wanted_values *wanted =
        pattern && !map_get(&values, key) ? heap_alloc(sizeof *wanted) : NULL;

    if (wanted && map_put(&values, key, (uintptr_t)wanted)) {
        *wanted = (struct wanted_values){latest_values, module, address, pattern};
        latest_values = wanted;
    }
}

static const struct pattern *valued_pattern(const char *symbol)
{
    uint64_t bits = patterns_foresee(&valued, symbol);
    const struct pattern *pattern = bits ? patterns_first() : NULL;

    while (pattern && !(pattern->set == &valued && pattern->is_foreseen && pattern->bit & bits))
        pattern = pattern->next;
    return pattern;
}

const struct wanted_values *exclude_wanted_values(void)
{
    return latest_values;
}

bool exclude_wants_values(uint64_t key)
{
    return map_get(&values, key);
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
    if (bits != EXCLUDED && !strstr(symbol->name, ".cold"))
        want_values(module, module->bias + symbol->value, valued_pattern(symbol->name));
}

static bool aim_at(const char *path, bool takes_bare)
{
    bool has_values = patterns_aim(&valued, path, takes_bare);

    return patterns_aim(&pinned, path, takes_bare) || has_values;
}

/* Between searches the patterns are aimed at regions, which belong to no module. */
static void aim_at_regions(void)
{
    aim_at("", true);
}

void exclude_scan(const struct module *module)
{
    struct elf_file file;

    if ((aim_at(module->path, true) || exclude_is_used()) && modules_open_file(module, &file)) {
        elf_file_functions(&file, check_symbol, (void *)module);
        elf_file_close(&file);
    }
    aim_at_regions();
}

bool exclude_pins_in(const struct module *module, bool takes_bare)
{
    bool has_any = aim_at(module->path, takes_bare);

    aim_at_regions();
    return has_any;
}

void exclude_pin(const struct module *module, uintptr_t address, const char *pattern_text)
{
    const struct pattern *pattern = patterns_foresee_text(&pinned, pattern_text);
    uint64_t key = modules_key(module, address);

    if (pattern)
        map_put(&choices, key, map_get(&choices, key) | pattern->bit);
    want_values(module, address, patterns_foresee_text(&valued, pattern_text));
}

enum choice exclude_choice_at(uint64_t key)
{
    uint64_t bits = map_get(&choices, key);

    return bits & EXCLUDED                     ? CHOICE_EXCLUDED
           : bits || exclude_wants_values(key) ? CHOICE_PINNED
                                               : CHOICE_NONE;
}

void exclude_note_call(const struct module *module, uintptr_t address)
{
    uint64_t key = modules_key(module, address);

    has_hooks |= module->is_program;
    if (exclude_choice_at(key) == CHOICE_PINNED)
        patterns_use(&pinned, map_get(&choices, key));
    if (exclude_wants_values(key))
        patterns_use(&valued, ((const struct wanted_values *)map_get(&values, key))->pattern->bit);
}

/* The patterns are seldom meant for a shell or a launcher, which has no hooks. */
void exclude_say_unknown(void)
{
    if (!has_hooks)
        return;
    patterns_say_unknown(&listed);
    patterns_say_unknown(&filed);
    patterns_say_unknown(&pinned);
    patterns_say_unknown(&valued);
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
    choices = values = (struct map){0};
    latest_values = NULL;
}
