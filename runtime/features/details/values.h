/* Reads a call's values from where its signature says they are. Nothing here can fault, and signal
 * handlers may call it. */
#ifndef KPRF_VALUES_H
#define KPRF_VALUES_H

#include "features/details/details.h"
#include "kprf_signatures.h"

/* The describer's table, by its parts. */
struct descriptions {
    const struct kprf_value *values;
    const struct kprf_constant *constants;
    const char *texts;
};

/* Adds an item, which is unknown if the hook has not saved the value's place. `room` bounds a text.
 */
void values_add(struct detail *detail, const struct descriptions *table,
                const struct kprf_value *value, const struct call *call, size_t room);

#endif
