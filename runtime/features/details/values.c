#include "features/details/values.h"

#include <string.h>

#include "base/probe.h"

#define WORD sizeof(uint64_t)
#define LIBCXX_STRING_SIZE 24

/* A value's first bytes, and its address if it lies in memory. */
struct found {
    union {
        uint64_t words[3];
        unsigned char bytes[LIBCXX_STRING_SIZE];
    };
    uintptr_t address;
};

/* How many bytes from the address on can be read, up to `most`. */
static size_t readable(uintptr_t address, size_t most)
{
    size_t size = 0;

    while (size < most && address + size >= address && probe_word(address + size) == PROBE_READABLE)
        size += SMALLEST_PAGE - (address + size) % SMALLEST_PAGE;
    return MIN(size, most);
}

static size_t size_in_memory(const struct kprf_value *value)
{
    if (value->type == KPRF_VALUE_LIBCXX_STRING)
        return LIBCXX_STRING_SIZE;
    if (value->type == KPRF_VALUE_SPAN || value->type == KPRF_VALUE_SPAN_REVERSED)
        return 2 * WORD;
    return MIN(value->size, 2 * WORD);
}

static bool load(struct found *found, uintptr_t address, size_t size)
{
    if (readable(address, size) < size)
        return false;
    *found = (struct found){.address = address};
    memcpy(found->bytes, (const void *)address, size);
    return true;
}

/* The describer knows only the conventions of x86-64. */
static bool has_places(const struct call *call)
{
    return ARCH_CALL_PUSHES_RETURN && call->vectors;
}

/* By its DWARF number. fentry.S has saved the others below the call. */
static bool read_register(const struct call *call, uint64_t number, uint64_t *word)
{
    enum { XMM0 = 17, VECTORS = 8, XMM0_IN_SAVE = 20 };
    static const int8_t words[] = {-2, -5, -4, 0, -6, -7, 0, 0, -8, -9};

    if (!has_places(call))
        return false;
    if (number - XMM0 < VECTORS)
        *word = call->vectors[XMM0_IN_SAVE + 2 * (number - XMM0)];
    else if (number < COUNT_OF(words) && words[number])
        *word = ((const uint64_t *)call->sp)[words[number]];
    else
        return false;
    return true;
}

static bool read_word(const struct kprf_place *place, const struct call *call, uint64_t *word)
{
    *word = place->where;
    return place->kind == KPRF_PLACE_CONSTANT ||
           (place->kind == KPRF_PLACE_REGISTER && read_register(call, place->where, word));
}

static bool find(struct found *found, const struct kprf_value *value, const struct call *call)
{
    const struct kprf_place *place = value->places;
    size_t size = value->indirections ? WORD : size_in_memory(value);

    if (place->kind == KPRF_PLACE_STACK
            ? !has_places(call) || !load(found, call->sp + FENTRY_FRAME_SIZE + place->where, size)
            : !read_word(place, call, &found->words[0]) ||
                  (size > WORD && !read_word(place + 1, call, &found->words[1])))
        return false;
    for (unsigned left = value->indirections; left > 0; left--)
        if (!load(found, found->words[0], left > 1 ? WORD : size_in_memory(value)))
            return false;
    return true;
}

static void add_word(struct detail *detail, enum kprf_item_type type, const char *name,
                     uint64_t word)
{
    details_add(detail, type, name, &word, sizeof word);
}

static void add_integer(struct detail *detail, const struct descriptions *table,
                        const struct kprf_value *value, uint64_t word)
{
    const char *name = table->texts + value->name;
    unsigned unused = (unsigned)(8 * (WORD - MIN(MAX(value->size, 1), WORD)));

    for (uint32_t i = 0; i < value->constant_count; i++) {
        const struct kprf_constant *constant = &table->constants[value->first_constant + i];
        if (!((constant->value ^ word) << unused)) {
            const char *text = table->texts + constant->name;
            details_add(detail, KPRF_ITEM_WORD, name, text, strnlen(text, UINT8_MAX));
            return;
        }
    }
    if (value->type == KPRF_VALUE_SIGNED)
        add_word(detail, KPRF_ITEM_SIGNED, name, (uint64_t)((int64_t)(word << unused) >> unused));
    else
        add_word(detail, KPRF_ITEM_UNSIGNED, name, word << unused >> unused);
}

/* The program's results may be on the x87's stack, so a long double is converted by hand. */
static uint64_t bits_of_double(const struct found *found)
{
    enum { BIAS_BETWEEN = 16383 - 1023, LARGEST = 2047, FRACTION_BITS = 52 };
    int64_t exponent = (int64_t)(found->words[1] & 0x7fff) - BIAS_BETWEEN;
    uint64_t sign = found->words[1] >> 15 << 63, fraction = found->words[0] << 1 >> 12;

    if (exponent <= 0)
        return sign;
    if (exponent >= LARGEST)
        return sign | (uint64_t)LARGEST << FRACTION_BITS |
               (exponent == 0x7fff - BIAS_BETWEEN ? fraction : 0);
    return sign | (uint64_t)exponent << FRACTION_BITS | fraction;
}

static void add_real(struct detail *detail, const char *name, const struct found *found,
                     size_t size)
{
    if (size > WORD)
        add_word(detail, KPRF_ITEM_REAL, name, bits_of_double(found));
    else
        details_add(detail, KPRF_ITEM_REAL, name, found->bytes, size);
}

/* `length` is SIZE_MAX for a C string. One that cannot be read shows as its address. */
static void add_text(struct detail *detail, const char *name, uintptr_t address, size_t length,
                     size_t room)
{
    size_t size = readable(address, MIN(length, room + 1));
    const char *text = (const char *)address;

    if (length == SIZE_MAX && size)
        length = strnlen(text, size) < size ? strnlen(text, size) : SIZE_MAX;
    if (!size && length) {
        add_word(detail, KPRF_ITEM_POINTER, name, address);
    } else if (length <= MIN(size, room)) {
        details_add(detail, KPRF_ITEM_TEXT, name, text, length);
    } else {
        size_t kept = MIN(size, room);
        while (kept && kept < size && (text[kept] & 0xc0) == 0x80)
            kept--;
        details_add(detail, KPRF_ITEM_CUT_TEXT, name, text, kept);
    }
}

void values_add(struct detail *detail, const struct descriptions *table,
                const struct kprf_value *value, const struct call *call, size_t room)
{
    const char *name = table->texts + value->name;
    struct found found = {0};
    const uint64_t *words = found.words;

    switch (value->type != KPRF_VALUE_UNKNOWN && find(&found, value, call) ? value->type
                                                                           : KPRF_VALUE_UNKNOWN) {
    case KPRF_VALUE_SIGNED:
    case KPRF_VALUE_UNSIGNED:
        add_integer(detail, table, value, words[0]);
        break;
    case KPRF_VALUE_REAL:
        add_real(detail, name, &found, value->size);
        break;
    case KPRF_VALUE_POINTER:
        add_word(detail, KPRF_ITEM_POINTER, name, words[0]);
        break;
    case KPRF_VALUE_C_STRING:
        add_text(detail, name, words[0], SIZE_MAX, room);
        break;
    case KPRF_VALUE_SPAN:
        add_text(detail, name, words[0], MIN(words[1], SIZE_MAX - 1), room);
        break;
    case KPRF_VALUE_SPAN_REVERSED:
        add_text(detail, name, words[1], MIN(words[0], SIZE_MAX - 1), room);
        break;
    case KPRF_VALUE_LIBCXX_STRING:
        /* Its lowest bit says whether the text lies outside it. */
        if (words[0] & 1)
            add_text(detail, name, words[2], MIN(words[1], SIZE_MAX - 1), room);
        else
            add_text(detail, name, found.address + 1, found.bytes[0] >> 1, room);
        break;
    default:
        details_add(detail, KPRF_ITEM_UNKNOWN, name, "", 0);
    }
}
