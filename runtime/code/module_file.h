/* The file behind a module, which may have been deleted or rebuilt since it was loaded. */
#ifndef KPRF_MODULE_FILE_H
#define KPRF_MODULE_FILE_H

#include "code/modules.h"

/* Fills in a new module's path and what identifies its file. False for want of memory. Needs the
 * write lock. */
bool module_file_identify(struct module *module, const struct image *image);

/* Whether a module that has no build-id still has the file that it was loaded from. */
bool module_file_is_unchanged(const struct module *module);

/* Keeps the file mapped until as many releases, so that modules_open_file() needs no system
 * call and no name. These need the write lock. */
void module_file_hold(struct module *module);
void module_file_release(struct module *module);
void module_file_hold_for_good(struct module *module);

#endif
