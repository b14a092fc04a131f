/* Where the arguments and results of some functions are, and what they mean. The describer writes
 * this from a module's debug information, and the runtime of the same release reads it.
 *
 *     describer MODULE REQUEST...
 *
 * A request is a function's address in the file, in hexadecimal. The types that the user gave may
 * follow, as in 1a40(int,str). Texts are distances from the start of `texts`. */
#ifndef KPRF_SIGNATURES_H
#define KPRF_SIGNATURES_H

#include <stdint.h>

#define KPRF_SIGNATURES_MAGIC UINT64_C(0x316769736672706b)
#define KPRF_DESCRIBER "libexec/kprf/describer"

/* The arrays follow it, in this order. */
struct kprf_signatures {
    uint64_t magic;
    uint32_t signature_count, value_count, constant_count, texts_size;
};

/* There is one for each request, in order. */
struct kprf_signature {
    uint64_t address; /* as it was asked for */
    uint32_t first_value, argument_count;
    uint32_t has_result; /* which follows the arguments */
    uint32_t refusal;    /* a text that says why it has no values, or 0 */
};

enum kprf_value_type {
    KPRF_VALUE_UNKNOWN,
    KPRF_VALUE_SIGNED, /* or an enum, if it has constants */
    KPRF_VALUE_UNSIGNED,
    KPRF_VALUE_REAL,
    KPRF_VALUE_POINTER,
    KPRF_VALUE_C_STRING,
    KPRF_VALUE_SPAN,          /* a pointer to text, and then its length */
    KPRF_VALUE_SPAN_REVERSED, /* the length first */
    KPRF_VALUE_LIBCXX_STRING,
};

enum kprf_place_kind {
    KPRF_PLACE_NONE,
    KPRF_PLACE_REGISTER, /* by its DWARF number */
    KPRF_PLACE_STACK,    /* by its distance from the caller's stack pointer */
    KPRF_PLACE_CONSTANT,
};

struct kprf_place {
    uint64_t kind, where;
};

struct kprf_value {
    struct kprf_place places[2]; /* the second, of a span in two registers */
    uint32_t name;
    uint8_t type, size;
    uint8_t indirections; /* how many pointers lead from its place to it */
    uint8_t reserved;
    uint32_t first_constant, constant_count;
};

struct kprf_constant {
    uint64_t value;
    uint32_t name, reserved;
};

#endif
