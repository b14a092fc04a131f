/* A symbol as people write it. A real demangler would need malloc and libstdc++. */
#ifndef KPRF_PLAIN_NAME_H
#define KPRF_PLAIN_NAME_H

#include <stddef.h>

/* Gives `foo` for foo.isra.0, and `std::vector::push_back` for its mangled symbol: scopes
 * and name, without template arguments or parameters. A lambda of gcc's in `foo` is
 * `foo::{lambda}::operator()`, and a conversion is just `operator`. */
void plain_name(const char *symbol, char *name, size_t size);

/* Gives a glob that holds a demangled name the same form. `plain` needs eight times the room. */
void plain_glob(const char *glob, char *plain);

#endif
