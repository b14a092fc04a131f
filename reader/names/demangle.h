/* From symbols to names. */
#ifndef READER_NAMES_DEMANGLE_H
#define READER_NAMES_DEMANGLE_H

#include "names/suffixes.h"

enum name_detail {
    NAME_BARE,            /* std::vector::push_back */
    NAME_WITH_PARAMETERS, /* std::vector::push_back(int const&) */
    NAME_WITH_TEMPLATES,  /* std::vector<int, std::allocator<int> >::push_back */
    NAME_WHOLE,
};

/* Returns a name from malloc. A compiler's copy of a whole function (foo.isra.0) is named like
 * the function; a part of one (foo.part.0) keeps its suffix. */
char *demangle(const char *symbol, enum name_detail detail);

#endif
