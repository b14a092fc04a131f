/* Whether memory can be read without a fault, and what emulates the program. Signal handlers may
 * call these. They keep errno. */
#ifndef KPRF_PROBE_H
#define KPRF_PROBE_H

#include "base/arch.h"

/* A seccomp filter may forbid every way to ask. */
enum probe { PROBE_UNREADABLE, PROBE_READABLE, PROBE_UNKNOWN };

/* For the aligned word that holds `address`. */
enum probe probe_word(uintptr_t address);

/* Its memcheck reports any use of a word that it believes to be undefined. */
bool probe_is_under_valgrind(void);
bool probe_is_under_qemu_user(void);

#endif
