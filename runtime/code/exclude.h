/* The functions that the user has named: those to leave out, and those that KPRF_TIME pins as
 * timed. The lookups need the read lock, and the rest the write lock. */
#ifndef KPRF_EXCLUDE_H
#define KPRF_EXCLUDE_H

#include "code/modules.h"
#include "code/patterns.h"

enum choice { CHOICE_NONE, CHOICE_EXCLUDED, CHOICE_PINNED };

void exclude_configure(void);
bool exclude_is_used(void);

/* Notes which of a new module's functions match. */
void exclude_scan(const struct module *module);

/* Whether KPRF_TIME has a pattern for the module, as patterns_aim() tells. */
bool exclude_pins_in(const struct module *module, bool takes_bare);
/* For a function whose name only the planner could read. */
void exclude_pin(const struct module *module, uintptr_t address, const char *pattern_text);

/* KPRF_TIME's patterns and those of KPRF_ARGS, which pins too, as one list. */
const char *exclude_all_pins(void);

/* A function that KPRF_ARGS names. */
struct wanted_values {
    const struct wanted_values *next;
    const struct module *module;
    uintptr_t address;
    const struct pattern *pattern;
};

const struct wanted_values *exclude_wanted_values(void);
bool exclude_wants_values(uint64_t key);

/* `key` is from modules_key(). */
enum choice exclude_choice_at(uint64_t key);
enum choice exclude_choice_of(const char *name);

/* A call of the function is being recorded, so the patterns that pin it have not failed. */
void exclude_note_call(const struct module *module, uintptr_t address);

/* Says on standard error which patterns match no name. */
void exclude_say_unknown(void);

/* In a forked child. */
void exclude_forget_modules(void);

#endif
