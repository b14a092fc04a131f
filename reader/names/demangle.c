#include "names/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* The demangler's stack grows with a symbol, and a short one can spell an endless name. */
#define LONGEST_SYMBOL 8192
#define LONGEST_NAME (1 << 18)

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

struct name_buffer {
    char *text;
    size_t length;
    jmp_buf too_long;
};

/* This form of the demangler allocates nothing, so it can be left by a jump. */
static void collect(const char *piece, size_t length, void *data)
{
    struct name_buffer *buffer = data;

    if (buffer->length + length > LONGEST_NAME)
        longjmp(buffer->too_long, 1);
    buffer->text = reallocate(buffer->text, buffer->length + length + 1, 1);
    memcpy(buffer->text + buffer->length, piece, length);
    buffer->length += length;
    buffer->text[buffer->length] = '\0';
}

static bool run_demangler(const char *symbol, int flags, struct name_buffer *buffer)
{
    if (setjmp(buffer->too_long))
        return false;
    return cplus_demangle_v3_callback(symbol, flags, collect, buffer);
}

/* NULL unless it is a C++ symbol. */
static char *demangle_cxx(const char *symbol, enum name_detail detail)
{
    struct name_buffer buffer = {0};
    int flags = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;

    if (detail == NAME_WITH_PARAMETERS)
        flags |= DMGL_PARAMS | DMGL_RET_DROP;
    if (detail == NAME_WHOLE)
        flags |= DMGL_PARAMS;
    if (strlen(symbol) <= LONGEST_SYMBOL && run_demangler(symbol, flags, &buffer))
        return buffer.text;
    free(buffer.text);
    return NULL;
}

/* The length of an operator whose angle brackets are not a template's, or 0. */
static size_t operator_length(const char *name, const char *at)
{
    static const char *const operators[] = {
        "operator<=>", "operator<<=", "operator>>=", "operator->*", "operator<<", "operator>>",
        "operator<=",  "operator>=",  "operator->",  "operator<",   "operator>",
    };

    if (*at != 'o' || (at > name && (isalnum((unsigned char)at[-1]) || at[-1] == '_')))
        return 0;
    for (size_t i = 0; i < LENGTH(operators); i++)
        if (starts_with(at, operators[i]))
            return strlen(operators[i]);
    return 0;
}

static size_t clutter_length(const char *at)
{
    static const char *const clutter[] = {"(anonymous namespace)::", "__cxx11::", "[abi:cxx11]"};

    for (size_t i = 0; i < LENGTH(clutter); i++)
        if (starts_with(at, clutter[i]))
            return strlen(clutter[i]);
    return 0;
}

/* The length of the template arguments at `at`, with their brackets. */
static size_t arguments_length(const char *at)
{
    size_t length = 0, depth = 0;

    do {
        depth += at[length] == '<';
        depth -= at[length] == '>';
    } while (at[++length] && depth);
    return length;
}

/* Turns basic_string<char, ...> into string, basic_ostream<wchar_t, ...> into wostream, etc. */
static void use_standard_aliases(char *name)
{
    static const char prefix[] = "::basic_";

    for (char *at = name; (at = strstr(at, prefix));) {
        char *stem = at + strlen(prefix),
             *arguments = stem + strspn(stem, "abcdefghijklmnopqrstuvwxyz_");
        bool is_wide = starts_with(arguments, "<wchar_t, std::char_traits<");
        at += strlen("::");
        if (!is_wide && !starts_with(arguments, "<char, std::char_traits<"))
            continue;
        const char *rest = arguments + arguments_length(arguments);
        size_t length = (size_t)(arguments - stem);
        if (is_wide)
            *at++ = 'w';
        memmove(at, stem, length);
        memmove(at + length, rest, strlen(rest) + 1);
    }
}

static void shorten(char *name, bool keep_templates)
{
    use_standard_aliases(name);
    char *whole = copy_text(name), *end = name;
    size_t depth = 0;

    for (const char *at = whole; *at;) {
        size_t skipped = clutter_length(at), length = operator_length(whole, at);
        if (skipped) {
            at += skipped;
            continue;
        }
        bool opens = !length && *at == '<', closes = !length && *at == '>' && depth;
        depth += opens;
        length += !length;
        if (keep_templates || (!depth && !starts_with(at, " <")))
            end = mempcpy(end, at, length);
        depth -= closes;
        at += length;
    }
    *end = '\0';
    free(whole);
}

char *demangle(const char *symbol, enum name_detail detail)
{
    size_t length = symbol_stem_length(symbol), before_at = strcspn(symbol, "@");
    const char *suffix = symbol + (before_at < length ? before_at : length);
    char *stem = format_text("%.*s", (int)(suffix - symbol), symbol);
    char *name = demangle_cxx(stem, detail);
    bool keeps_suffix = *suffix == '@' || strstr(suffix, ".part") || strstr(suffix, ".cold");

    if (name && detail != NAME_WHOLE)
        shorten(name, detail == NAME_WITH_TEMPLATES);
    char *result = format_text("%s%s", name ? name : stem, keeps_suffix ? suffix : "");
    free(name);
    free(stem);
    return result;
}
