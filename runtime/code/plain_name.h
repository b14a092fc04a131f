/* A symbol as people write it. A real demangler would need malloc and libstdc++. */
#ifndef KPRF_PLAIN_NAME_H
#define KPRF_PLAIN_NAME_H

#include <stddef.h>

/* Gives `foo` for foo.isra.0, and `std::vector::push_back` for its mangled symbol: scopes
 * and name, without template arguments or parameters. Any operator is `operator`, and a
 * lambda has the name of the function that holds it. */
void plain_name(const char *symbol, char *name, size_t size);

#endif
