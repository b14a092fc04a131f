/* What the runtime's private libc has beyond libc's own names. */
#ifndef KPRF_SYSTEM_H
#define KPRF_SYSTEM_H

#define SYSTEM_ARGUMENTS 6

/* As syscall(), but whatever a seccomp filter says: for calls that the program asked for. */
long system_call(long number, long a, long b, long c, long d, long e, long f);

#endif
