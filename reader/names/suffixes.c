#include "names/suffixes.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"

/* CLONE_NONE marks those that only make a static function's name unique. */
static const struct suffix {
    const char *word;
    enum clone_kind kind;
} suffixes[] = {
    {"isra", CLONE_COPY},        {"constprop", CLONE_COPY}, {"localalias", CLONE_COPY},
    {"specialized", CLONE_COPY}, {"argprom", CLONE_COPY},   {"argelim", CLONE_COPY},
    {"part", CLONE_PART},        {"cold", CLONE_PART},      {"lto_priv", CLONE_NONE},
    {"llvm", CLONE_NONE},        {"__uniq", CLONE_NONE},
};

/* Finds the next suffix from `*at` on, and moves `*at` to its dot. NULL if there is none. */
static const struct suffix *find_suffix(const char **at)
{
    for (const char *dot = **at ? strchr(*at + 1, '.') : NULL; dot; dot = strchr(dot + 1, '.'))
        for (const struct suffix *suffix = suffixes; suffix < suffixes + LENGTH(suffixes);
             suffix++) {
            size_t length = strlen(suffix->word);
            /* Rust's older mangling spells "::" as "..". */
            if (dot[-1] != '.' && strcspn(dot + 1, ".") == length &&
                strncmp(dot + 1, suffix->word, length) == 0) {
                *at = dot;
                return suffix;
            }
        }
    return NULL;
}

enum clone_kind symbol_clone_kind(const char *symbol)
{
    enum clone_kind kind = CLONE_NONE;

    for (const struct suffix *suffix; (suffix = find_suffix(&symbol));)
        kind = suffix->kind > kind ? suffix->kind : kind;
    return kind;
}

size_t symbol_stem_length(const char *symbol)
{
    const char *at = symbol;

    return find_suffix(&at) ? (size_t)(at - symbol) : strlen(symbol);
}

char *symbol_family(const char *symbol)
{
    char *family = copy_text(symbol), *end = family + symbol_stem_length(symbol);
    const struct suffix *suffix;

    /* A unique suffix that follows a clone's is the clone's own, and says nothing of its origin. */
    for (const char *at = symbol; (suffix = find_suffix(&at)) && suffix->kind == CLONE_NONE;) {
        end = family + (at - symbol) + 1 + strlen(suffix->word);
        if (*end == '.' && isdigit((unsigned char)end[1]))
            end += 1 + strspn(end + 1, "0123456789");
    }
    *end = '\0';
    return family;
}
