/* The suffixes that compilers give to symbols, as in foo.constprop.0. */
#ifndef READER_NAMES_SUFFIXES_H
#define READER_NAMES_SUFFIXES_H

#include <stddef.h>

/* From most to least like the function that the programmer wrote. */
enum clone_kind {
    CLONE_NONE,
    CLONE_COPY, /* the whole function, specialized for some callers */
    CLONE_PART, /* a piece that was split off */
};

enum clone_kind symbol_clone_kind(const char *symbol);

/* The length without any suffixes. */
size_t symbol_stem_length(const char *symbol);

/* Returns, from malloc, what a function and its clones have in common: the stem, and the suffixes
 * that keep static functions of one name apart. */
char *symbol_family(const char *symbol);

#endif
