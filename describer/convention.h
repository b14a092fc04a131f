/* Where x86-64's calling convention puts arguments and results. */
#ifndef DESCRIBER_CONVENTION_H
#define DESCRIBER_CONVENTION_H

#include <stdbool.h>

#include "kprf_signatures.h"

/* In rising order: a word that holds several things has the highest of their classes. */
enum word_class { WORD_EMPTY, WORD_VECTOR, WORD_INTEGER, WORD_MEMORY, WORD_UNKNOWN };

/* How a type is passed. One over two words long has WORD_MEMORY in the first. */
struct passing {
    enum word_class words[2];
    uint64_t size, alignment;
    bool is_by_reference; /* a class that may not be copied bit by bit */
};

/* All zeros before a function's first argument. */
struct convention {
    unsigned integers, vectors;
    uint64_t stack;
    bool is_lost; /* after a type that we cannot place */
};

/* These set the value's places. The result comes first, as it may take a register. */
void convention_place_result(struct convention *convention, const struct passing *passing,
                             struct kprf_value *value);
void convention_place_argument(struct convention *convention, const struct passing *passing,
                               struct kprf_value *value);

/* Whether a register, by its DWARF number, ever holds an argument. */
bool convention_passes_in(uint64_t number);

#endif
