/* From symbols to names. */
#ifndef READER_NAMES_DEMANGLE_H
#define READER_NAMES_DEMANGLE_H

#include "names/suffixes.h"

enum name_detail {
    NAME_BARE,            /* std::vector::push_back */
    NAME_SHORT,           /* the same, but a wrapper says what it runs: std::thread<Job>::_M_run */
    NAME_WITH_PARAMETERS, /* std::vector::push_back(int const&) */
    NAME_WITH_TEMPLATES,  /* std::vector<std::pair>::push_back */
    NAME_WITH_NESTED_TEMPLATES, /* std::vector<std::pair<int, Box> >::push_back */
    NAME_WITH_DEEP_TEMPLATES,
    NAME_WITH_ALL_TEMPLATES, /* also those that are mostly left at their defaults */
    NAME_WHOLE,
};

/* Returns a C, C++, Rust or Fortran name from malloc. A compiler's copy of a whole function
 * (foo.isra.0) is named like the function; a part of one (foo.part.0) keeps its suffix. */
char *demangle(const char *symbol, enum name_detail detail);

/* Likewise for an inlined function, of which the debug information may give a name and no symbol.
 */
char *demangle_inlined(const char *symbol, enum name_detail detail);

#endif
