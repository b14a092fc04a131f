/* A command's arguments as one line that a shell would take. */
#ifndef KPRF_QUOTE_H
#define KPRF_QUOTE_H

#include <stddef.h>

/* Each word ends with NUL, or at `size`. The result is from malloc. */
char *quote_command(const char *words, size_t size);

#endif
