/* Tells the blocks that libc, the C++ library and the loader keep for themselves, such as stdout's
 * buffer, from the program's leaks. Asking those libraries to free them would harm any thread that
 * still runs, so this follows the pointers in their data. */
#ifndef KPRF_KEEPSAKES_H
#define KPRF_KEEPSAKES_H

#include "base/arch.h"

/* If the address is that of a live block which a library asked for, takes it off the books and
 * returns true, with the number of bytes that may be searched in it. */
typedef bool keepsake_taker(uintptr_t address, size_t *size);

/* Offers every pointer that the libraries hold, and those in the blocks that are taken. */
void keepsakes_find(keepsake_taker *take);

#endif
