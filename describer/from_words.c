#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "convention.h"
#include "signature.h"
#include "table.h"

#define SPACES " \t"

static const struct word {
    const char *text;
    uint8_t type, size, indirections;
} known[] = {
    {"int", KPRF_VALUE_SIGNED, 4, 0},        {"unsigned", KPRF_VALUE_UNSIGNED, 4, 0},
    {"uint", KPRF_VALUE_UNSIGNED, 4, 0},     {"long", KPRF_VALUE_SIGNED, 8, 0},
    {"ulong", KPRF_VALUE_UNSIGNED, 8, 0},    {"size_t", KPRF_VALUE_UNSIGNED, 8, 0},
    {"short", KPRF_VALUE_SIGNED, 2, 0},      {"char", KPRF_VALUE_SIGNED, 1, 0},
    {"bool", KPRF_VALUE_UNSIGNED, 1, 0},     {"float", KPRF_VALUE_REAL, 4, 0},
    {"double", KPRF_VALUE_REAL, 8, 0},       {"ptr", KPRF_VALUE_POINTER, 8, 0},
    {"str", KPRF_VALUE_C_STRING, 8, 0},      {"string", KPRF_VALUE_SPAN, 16, 1},
    {"std::string", KPRF_VALUE_SPAN, 16, 1},
};

static const struct word *find_word(const char *text, size_t length)
{
    for (; length && strchr(SPACES, *text); length--)
        text++;
    while (length && strchr(SPACES, text[length - 1]))
        length--;
    for (const struct word *word = known; word < known + LENGTH(known); word++)
        if (strlen(word->text) == length && strncmp(word->text, text, length) == 0)
            return word;
    return NULL;
}

static struct kprf_signature refuse(const char *text, size_t length)
{
    char *names = NULL;

    for (const struct word *word = known; word < known + LENGTH(known); word++)
        list_append(&names, ", ", word->text);
    char *refusal = format_text("\"%.*s\" is not one of the types %s", (int)length, text, names);
    const struct kprf_signature signature = {.refusal = table_text(refusal)};
    free(refusal);
    free(names);
    return signature;
}

static struct kprf_value value_of(const struct word *word, const char *name,
                                  struct passing *passing)
{
    *passing = (struct passing){{word->type == KPRF_VALUE_REAL ? WORD_VECTOR : WORD_INTEGER},
                                sizeof(uint64_t),
                                sizeof(uint64_t),
                                word->indirections != 0};
    return (struct kprf_value){.name = table_text(name), .type = word->type, .size = word->size};
}

struct kprf_signature signature_from_words(const char *words)
{
    const char *end = strchr(words, ')');
    struct kprf_signature signature = {0};
    struct convention convention = {0};
    struct kprf_value result = {0};
    struct passing passing;

    if (!end)
        return (struct kprf_signature){.refusal = table_text("its list of types has no \")\"")};
    const char *tail = end + 1 + strspn(end + 1, SPACES ":->");
    if (*tail && !find_word(tail, strlen(tail)))
        return refuse(tail, strlen(tail));
    if (*tail) {
        result = value_of(find_word(tail, strlen(tail)), "result", &passing);
        convention_place_result(&convention, &passing, &result);
    }
    for (const char *at = words + 1 + strspn(words + 1, SPACES); at < end; at++) {
        size_t length = strcspn(at, ",)");
        if (!find_word(at, length))
            return refuse(at, length);
        char *name = format_text("arg%u", signature.argument_count + 1);
        struct kprf_value value = value_of(find_word(at, length), name, &passing);
        convention_place_argument(&convention, &passing, &value);
        table_add_value(&signature, value, false);
        free(name);
        at += length;
    }
    if (*tail)
        table_add_value(&signature, result, true);
    return signature;
}
