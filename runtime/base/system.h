/* What the runtime's private libc has beyond libc's own names. */
#ifndef KPRF_SYSTEM_H
#define KPRF_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SYSTEM_ARGUMENTS 6

/* As syscall(), but whatever a seccomp filter says: for calls that the program asked for. */
long system_call(long number, long a, long b, long c, long d, long e, long f);

/* Whether 8 bytes can be read without a fault. A seccomp filter may keep us from asking. */
enum readability { UNREADABLE, READABLE, PERHAPS_READABLE };
enum readability system_reads(const void *address);

#endif
