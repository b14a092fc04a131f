/* Finds a rule for code that has no unwind tables: a PLT, generated code, or a build without them.
 * The next few instructions may show it beyond doubt. Otherwise the frame pointer is tried. Signal
 * handlers may call these. */
#ifndef KPRF_BARE_CODE_H
#define KPRF_BARE_CODE_H

#include "code/cfi.h"
#include "code/unwind.h"

/* CFI_UNKNOWN unless the rule leads to an address that follows a call. */
union cfi_rule bare_code_rule(struct cursor *cursor);

/* Whether the cursor was interrupted in a PLT. */
bool bare_code_is_linkage(struct cursor *cursor);

#endif
