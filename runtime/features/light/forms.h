/* The patcher's own: the bytes that a site should have. These need the write lock, and
 * patch_close() afterwards. */
#ifndef KPRF_FORMS_H
#define KPRF_FORMS_H

#include "features/light/patcher.h"

/* Gives a site the form that its function's state calls for. False if it keeps another. */
bool forms_settle(struct site *site);

/* Settles the exits and tail calls of a function that is not timed. It is in patcher.c. */
void forms_silence_exits(struct routine *routine);

bool forms_change(struct site *site, struct branch form);

#endif
