#include "names/shorten.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* Stand for angle brackets that must stay. The demangler never writes them. */
#define KEPT_OPEN '\1'
#define KEPT_CLOSE '\2'

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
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
    static const char *const clutter[] = {
        "(anonymous namespace)::", "__cxx11::", "__1::", "[abi:cxx11]"};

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

/* The length of one template argument, up to the comma or bracket that ends it. */
static size_t argument_length(const char *at)
{
    size_t length = 0;

    for (int depth = 0; at[length] && (depth || !strchr(",>", at[length])); length++)
        depth += (strchr("<(", at[length]) != NULL) - (strchr(">)", at[length]) != NULL);
    return length;
}

/* Takes out the arguments that nearly every container leaves at their defaults. */
static void drop_default_arguments(char *name)
{
    static const char *const defaults[] = {
        ", std::allocator<", ", std::default_delete<", ", std::less<",     ", std::hash<",
        ", std::equal_to<",  ", std::_Select1st<",     ", std::_Identity<"};

    for (size_t i = 0; i < LENGTH(defaults); i++)
        for (char *at = name; (at = strstr(at, defaults[i]));) {
            char *bracket = at + strlen(defaults[i]) - 1,
                 *rest = bracket + arguments_length(bracket);
            if (starts_with(rest, " >"))
                rest++;
            if (*rest == '>' || *rest == ',')
                memmove(at, rest, strlen(rest) + 1);
            else
                at = bracket;
        }
}

/* The library's classes that only pass a call on. Each is shown as `short_name`, with the one
 * argument that says whose code it runs. That one follows `start`, after `skipped` others. */
static const struct wrapper {
    const char *start, *short_name;
    unsigned skipped;
} wrappers[] = {
    {"std::thread::_State_impl<std::thread::_Invoker<std::tuple<", "std::thread", 0},
    {"std::thread::_Invoker<std::tuple<", "std::thread::_Invoker", 0},
    {"std::_Function_handler<", "std::function", 1},
    {"std::_Function_base::_Base_manager<", "std::function::_Base_manager", 0},
    {"std::__1::__function::__func<", "std::function", 0},
};

/* The short form is never the longer one, so it fits in place. */
static void unwrap(char *name, const struct wrapper *wrapper)
{
    const char *rest = strchr(name, '<'), *callable = name + strlen(wrapper->start);

    rest += arguments_length(rest);
    for (unsigned i = 0; i < wrapper->skipped; i++) {
        callable += argument_length(callable);
        callable += strspn(callable, ", ");
    }
    size_t length = argument_length(callable);
    if (callable + length >= rest)
        return;
    while (length && callable[length - 1] == ' ')
        length--;
    char *result = format_text("%s%c%.*s%c%s", wrapper->short_name, KEPT_OPEN, (int)length,
                               callable, KEPT_CLOSE, rest);
    memcpy(name, result, strlen(result) + 1);
    free(result);
}

void shorten_wrappers(char *name)
{
    for (size_t i = 0; i < LENGTH(wrappers); i++)
        if (starts_with(name, wrappers[i].start)) {
            unwrap(name, &wrappers[i]);
            return;
        }
}

void shorten_templates(char *name, unsigned levels)
{
    use_standard_aliases(name);
    if (levels && levels != ALL_LEVELS)
        drop_default_arguments(name);
    char *whole = copy_text(name), *end = name;
    size_t depth = 0;

    for (const char *at = whole; *at;) {
        size_t skipped = clutter_length(at), length = operator_length(whole, at);
        if (skipped) {
            at += skipped;
            continue;
        }
        bool opens = !length && *at == '<', closes = !length && *at == '>' && depth;
        /* The demangler's space in "operator< <int>" or "> >" goes with the brackets it parts. */
        bool parts_hidden = depth >= levels && (starts_with(at, " <") || starts_with(at, " >"));
        depth += opens;
        length += !length;
        if (*at == KEPT_OPEN || *at == KEPT_CLOSE)
            *end++ = *at == KEPT_OPEN ? '<' : '>';
        else if (depth <= levels && !parts_hidden)
            end = mempcpy(end, at, length);
        depth -= closes;
        at += length;
    }
    *end = '\0';
    free(whole);
}
