#include "convention.h"

#include "base/memory.h"

enum { RAX = 0, RDX = 1, XMM0 = 17, VECTORS = 8, WORD = 8 };

static const uint8_t integer_registers[] = {5, 4, 1, 2, 8, 9};

static bool is_unknown(const struct passing *passing)
{
    return passing->words[0] == WORD_UNKNOWN || passing->words[1] == WORD_UNKNOWN;
}

static unsigned count_of(const struct passing *passing, enum word_class class)
{
    return (unsigned)(passing->words[0] == class) + (passing->words[1] == class);
}

static struct kprf_place in_register(unsigned number)
{
    return (struct kprf_place){KPRF_PLACE_REGISTER, number};
}

void convention_place_result(struct convention *convention, const struct passing *passing,
                             struct kprf_value *value)
{
    unsigned integers = 0;

    if (passing->is_by_reference || (!is_unknown(passing) && count_of(passing, WORD_MEMORY))) {
        /* A long double comes back on the x87's stack. */
        if (value->type == KPRF_VALUE_REAL)
            return;
        convention->integers++;
        value->places[0] = in_register(RAX);
        value->indirections++;
    } else if (is_unknown(passing)) {
        convention->is_lost = true;
    } else {
        for (int i = 0; i < 2 && passing->words[i] != WORD_EMPTY; i++)
            value->places[i] = in_register(passing->words[i] == WORD_VECTOR ? XMM0
                                           : integers++                     ? RDX
                                                                            : RAX);
    }
}

void convention_place_argument(struct convention *convention, const struct passing *passing,
                               struct kprf_value *value)
{
    static const struct passing pointer = {{WORD_INTEGER}, WORD, WORD, false};

    if (passing->is_by_reference) {
        passing = &pointer;
        value->indirections++;
    }
    if ((convention->is_lost |= is_unknown(passing)))
        return;
    if (count_of(passing, WORD_MEMORY) ||
        convention->integers + count_of(passing, WORD_INTEGER) > LENGTH(integer_registers) ||
        convention->vectors + count_of(passing, WORD_VECTOR) > VECTORS) {
        uint64_t unit = passing->alignment > WORD ? passing->alignment : WORD;
        convention->stack = (convention->stack + unit - 1) / unit * unit;
        value->places[0] = (struct kprf_place){KPRF_PLACE_STACK, convention->stack};
        convention->stack += (passing->size + WORD - 1) / WORD * WORD;
        return;
    }
    for (int i = 0; i < 2; i++) {
        if (passing->words[i] == WORD_INTEGER)
            value->places[i] = in_register(integer_registers[convention->integers++]);
        else if (passing->words[i] == WORD_VECTOR)
            value->places[i] = in_register(XMM0 + convention->vectors++);
    }
}

bool convention_passes_in(uint64_t number)
{
    for (size_t i = 0; i < LENGTH(integer_registers); i++)
        if (integer_registers[i] == number)
            return true;
    return number >= XMM0 && number < XMM0 + VECTORS;
}
