#include "code/plain_name.h"

#include <string.h>

#include "base/text.h"

/* Each is two letters of mangling and the spelling. A longer one precedes its prefixes. */
static const char *const operators[] = {
    "na new[]", "nw new", "da delete[]", "dl delete", "ss<=>", "lS<<=", "rS>>=", "pm->*",
    "cl()",     "ix[]",   "ls<<",        "rs>>",      "le<=",  "ge>=",  "eq==",  "ne!=",
    "aa&&",     "oo||",   "pp++",        "mm--",      "pt->",  "pL+=",  "mI-=",  "mL*=",
    "dV/=",     "rM%=",   "aN&=",        "oR|=",      "eO^=",  "pl+",   "ps+",   "mi-",
    "ng-",      "ml*",    "de*",         "an&",       "ad&",   "dv/",   "rm%",   "or|",
    "eo^",      "aS=",    "lt<",         "gt>",       "nt!",   "co~",   "cm,"};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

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

static const char *skip_rest(const char *at);

/* A type, and then a value whose digits are no length. */
static const char *skip_literal(const char *at)
{
    struct span ignored;

    at += starts_with(at, "St") ? 2 : 0;
    if (*at == 'N')
        at = skip_rest(at + 1);
    else if (*at == 'S')
        at = after(at, '_');
    else if (is_digit(*at))
        at = read_identifier(at, &ignored);
    return after(at, 'E');
}

/* Steps over one token of a type in the Itanium ABI's mangling. */
static const char *skip_token(const char *at, int *depth)
{
    struct span ignored;

    if (is_digit(*at))
        return read_identifier(at, &ignored);
    if (*at == 'L' && (is_lower(at[1]) || is_digit(at[1]) || at[1] == 'N' || at[1] == 'S'))
        return skip_literal(at + 1);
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

static const char *spelling_of(const char *code)
{
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (strncmp(code, operators[i], 2) == 0)
            return operators[i] + 2;
    return "";
}

/* From within a construct to just past the E that ends it. */
static const char *skip_rest(const char *at)
{
    for (int depth = 1; *at && depth > 0;)
        at = skip_token(at, &depth);
    return at;
}

static const char *read_part(const char *at, char *name, size_t size, struct span *last)
{
    if (*at == 'S' && is_lower(at[1])) {
        add_part(name, size, "", span_of("std"));
        if (at[1] != 't')
            add_part(name, size, "", *last = standard_class(at[1]));
        return at + 2;
    }
    if (is_digit(*at)) {
        at = read_identifier(at, last);
        if (!starts_with(last->start, "_GLOBAL__N") && !span_is(*last, "__cxx11"))
            add_part(name, size, "", *last);
        return at;
    }
    if (starts_with(at, "Ul")) {
        add_part(name, size, "", span_of("{lambda}"));
        return after(skip_rest(at + 2), '_');
    }
    if (*at == 'C' || *at == 'D')
        add_part(name, size, *at == 'D' ? "~" : "", *last);
    else if (is_lower(*at))
        add_part(name, size, "operator", span_of(spelling_of(at)));
    else
        return *at == 'S' ? after(at, '_') : strchr(at, '\0');
    return starts_with(at, "cv") || !at[1] ? strchr(at, '\0') : at + 2;
}

/* Returns where the parameters start. */
static const char *read_scoped(const char *at, char *name, size_t size)
{
    struct span last = {"", 0}, ignored;
    bool is_nested = *at == 'N';

    at += strspn(at, is_nested ? "NrVKRO" : "");
    for (bool goes_on = true; *at && *at != 'E' && goes_on;) {
        at += strspn(at, "LM");
        goes_on = is_nested || starts_with(at, "St");
        at = read_part(at, name, size, &last);
        while (*at == 'B' || *at == 'I')
            at = *at == 'B' ? read_identifier(at + 1, &ignored) : skip_rest(at + 1);
    }
    return at + (is_nested && *at);
}

/* Each leading Z stands for a function that holds what follows it. */
static void read_mangled(const char *at, char *name, size_t size)
{
    size_t holders = strspn(at, "Z");

    for (at = read_scoped(at + holders, name, size); holders > 0; holders--)
        at = read_scoped(skip_rest(at), name, size);
}

void plain_name(const char *symbol, char *name, size_t size)
{
    const char *fortran = starts_with(symbol, "__") ? strstr(symbol + 2, "_MOD_") : NULL;

    name[0] = '\0';
    if (strncmp(symbol, "_Z", 2) == 0)
        read_mangled(symbol + 2, name, size);
    else if (fortran)
        text_append(name, size, "%.*s::%.*s", (int)(fortran - symbol - 2), symbol + 2,
                    (int)strcspn(fortran + strlen("_MOD_"), "."), fortran + strlen("_MOD_"));
    else
        text_append(name, size, "%.*s", (int)strcspn(symbol, "."), symbol);
}

static const char *skip_clutter(const char *at)
{
    static const char *const clutter[] = {"(anonymous namespace)::", "__cxx11::", "[abi:cxx11]"};

    for (size_t i = 0; i < COUNT_OF(clutter); i++)
        if (starts_with(at, clutter[i]))
            return at + strlen(clutter[i]);
    return at;
}

/* Past the bracket that closes the one at `at`. */
static const char *skip_brackets(const char *at)
{
    int depth = 0;

    do
        depth += (strchr("(<{", *at) != NULL) - (strchr(")>}", *at) != NULL);
    while (*++at && depth > 0);
    return at;
}

/* `at` follows the word "operator". A star with nothing after it stays a wildcard. */
static const char *copy_operator(const char *at, char **to)
{
    for (size_t i = 0; i < COUNT_OF(operators) && strcmp(at, "*") != 0; i++) {
        const char *spelling = operators[i] + 2;
        if (!starts_with(at, spelling))
            continue;
        for (; *spelling; spelling++, at++) {
            if (*spelling == '*')
                *(*to)++ = '\\';
            *(*to)++ = *spelling;
        }
        return at;
    }
    return *at == ' ' ? strchr(at, '\0') : at;
}

void plain_glob(const char *glob, char *plain)
{
    char *to = plain;

    for (const char *at = glob; *at;) {
        if (skip_clutter(at) != at) {
            at = skip_clutter(at);
        } else if (starts_with(at, "operator")) {
            to = stpcpy(to, "operator");
            at = copy_operator(at + strlen("operator"), &to);
        } else if (*at == '(') {
            /* Only the name of something local goes on after the parameters. */
            at = skip_brackets(at);
            at = strstr(at, "::") ? strstr(at, "::") : strchr(at, '\0');
        } else if (*at == '<' || *at == '{') {
            to = stpcpy(to, *at == '{' ? "{lambda}" : "");
            at = skip_brackets(at);
        } else if (*at == ' ' && strchr(at, '(')) {
            /* What came before was the result's type. */
            at += strspn(at, " *&");
            to = strchr("<(", *at) ? to : plain;
        } else {
            *to++ = *at++;
        }
    }
    *to = '\0';
}
