/* The two sources of a function's signature. */
#ifndef DESCRIBER_SIGNATURE_H
#define DESCRIBER_SIGNATURE_H

#include <elfutils/libdw.h>

#include "kprf_signatures.h"

/* `entry` is as the debug information has it. A compiler's own copy of a function, whose symbol has
 * a suffix, need not keep to the calling convention. */
struct kprf_signature signature_from_dwarf(Dwarf_Die *function, Dwarf_Addr entry,
                                           const char *symbol);

/* From the user's "(int,str)", which a result's type may follow. */
struct kprf_signature signature_from_words(const char *words);

#endif
