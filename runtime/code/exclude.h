/* The functions that KPRF_EXCLUDE and KPRF_EXCLUDE_FILE leave out. All need the write lock. */
#ifndef KPRF_EXCLUDE_H
#define KPRF_EXCLUDE_H

#include "code/modules.h"

/* Globs, separated by commas. */
void exclude_add_list(const char *globs);
/* Returns 0 or an errno value. */
int exclude_add_file(const char *path);

bool exclude_is_used(void);

/* Notes which of a new module's functions match. */
void exclude_scan(const struct module *module);
/* `key` is from modules_key(). */
bool exclude_has(uint64_t key);
bool exclude_matches(const char *name);

/* In a forked child. */
void exclude_forget_modules(void);

#endif
