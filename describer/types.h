/* What DWARF's types mean for a value, and for how it is passed. */
#ifndef DESCRIBER_TYPES_H
#define DESCRIBER_TYPES_H

#include <elfutils/libdw.h>

#include "convention.h"

/* The type of a function or variable, without typedefs and qualifiers. False for void. */
bool type_of(Dwarf_Die *owner, Dwarf_Die *type);
/* `otherwise` if neither it nor its declaration has the attribute. */
uint64_t number_of(Dwarf_Die *die, unsigned attribute, uint64_t otherwise);
bool has_flag(Dwarf_Die *die, unsigned attribute);

/* Sets all but its name and places. */
void type_describe(Dwarf_Die *type, struct kprf_value *value);
struct passing type_passing(Dwarf_Die *type);

#define FOR_EACH_CHILD(child, parent)                                         \
    for (int more_##child = dwarf_child(parent, &(child)); more_##child == 0; \
         more_##child = dwarf_siblingof(&(child), &(child)))

#endif
