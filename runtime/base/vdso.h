/* The code that the kernel maps into every process. */
#ifndef KPRF_VDSO_H
#define KPRF_VDSO_H

#include <stdint.h>

/* 0 if there is none of that name, as under valgrind. Signal handlers may call this. */
uintptr_t vdso_function(const char *name);

#endif
