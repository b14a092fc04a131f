#include "code/plain_name.h"

#include <string.h>

#include "base/text.h"

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static bool is_lower(char letter)
{
    return letter >= 'a' && letter <= 'z';
}

static const char *after(const char *at, char end)
{
    const char *found = strchrnul(at, end);

    return *found ? found + 1 : found;
}

/* A length and that many letters. */
static const char *read_identifier(const char *at, struct span *identifier)
{
    struct span rest = span_of(at);
    uint64_t length;

    if (!span_number(&rest, 10, &length))
        length = rest.length;
    *identifier = (struct span){rest.start, MIN(length, rest.length)};
    return rest.start + identifier->length;
}

/* Steps over one token of a type in the Itanium ABI's mangling. */
static const char *skip_token(const char *at, int *depth)
{
    struct span ignored;

    if (is_digit(*at))
        return read_identifier(at, &ignored);
    if (*at == 'L' && is_lower(at[1]))
        return after(at, 'E');
    if (*at == 'T' || *at == 'A' || (*at == 'S' && !is_lower(at[1])))
        return after(at, '_');
    if (*at == 'U' && at[1] == 'l') {
        ++*depth;
        return at + 2;
    }
    if ((*at == 'S' || *at == 'D') && at[1])
        return at + 2;
    *depth += (strchr("INXJFLZ", *at) != NULL) - (*at == 'E');
    return at + 1;
}

static const char *skip_template_arguments(const char *at)
{
    int depth = 0;

    do
        at = skip_token(at, &depth);
    while (*at && depth > 0);
    return at;
}

static void add_part(char *name, size_t size, const char *prefix, struct span part)
{
    text_append(name, size, "%s%s%.*s", *name ? "::" : "", prefix, SPAN_ARGUMENTS(part));
}

static struct span standard_class(char letter)
{
    static const char letters[] = "absiod";
    static const char *const names[] = {"allocator", "basic_string", "string",
                                        "istream",   "ostream",      "iostream"};
    const char *found = strchr(letters, letter);

    return span_of(found ? names[found - letters] : "");
}

static void read_mangled(const char *at, char *name, size_t size)
{
    struct span last = {"", 0}, ignored;

    at += strspn(at, "Z");
    bool is_nested = *at == 'N';
    at += strspn(at, is_nested ? "NrVKRO" : "");
    for (bool done = false; *at && !done;) {
        if (*at == 'S' && is_lower(at[1])) {
            add_part(name, size, "", span_of("std"));
            if (at[1] != 't')
                add_part(name, size, "", last = standard_class(at[1]));
            at += 2;
        } else if (is_digit(*at)) {
            at = read_identifier(at, &last);
            if (strncmp(last.start, "_GLOBAL__N", 10) != 0)
                add_part(name, size, "", last);
            done = !is_nested;
        } else if (*at == 'L') {
            at++;
        } else if (*at == 'B') {
            at = read_identifier(at + 1, &ignored);
        } else if (*at == 'I') {
            at = skip_template_arguments(at);
        } else {
            if (*at == 'C' || *at == 'D')
                add_part(name, size, *at == 'D' ? "~" : "", last);
            else if (is_lower(*at))
                add_part(name, size, "", span_of("operator"));
            done = true;
        }
    }
}

void plain_name(const char *symbol, char *name, size_t size)
{
    name[0] = '\0';
    if (strncmp(symbol, "_Z", 2) == 0)
        read_mangled(symbol + 2, name, size);
    else
        text_append(name, size, "%.*s", (int)strcspn(symbol, "."), symbol);
}
