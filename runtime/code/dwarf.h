/* Reads DWARF's encodings from loaded, and so trusted, memory. */
#ifndef KPRF_DWARF_H
#define KPRF_DWARF_H

#include "base/arch.h"

enum {
    POINTER_ULEB = 0x01,
    POINTER_U16 = 0x02,
    POINTER_U32 = 0x03,
    POINTER_SLEB = 0x09,
    POINTER_S16 = 0x0a,
    POINTER_S32 = 0x0b,
    POINTER_FORM = 0x0f,
    POINTER_FROM_HERE = 0x10,
    POINTER_FROM_DATA = 0x30,
    POINTER_BASE = 0x70,
};

INLINE uint64_t dwarf_fixed(const uint8_t **at, unsigned size)
{
    uint64_t value = 0;

    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)(*at)[i] << (8 * i);
    *at += size;
    return value;
}

INLINE uint64_t dwarf_leb(const uint8_t **at, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;

    do {
        byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << (shift & 63);
        shift += 7;
    } while (byte & 0x80);
    return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
}

static inline uint64_t dwarf_uleb(const uint8_t **at)
{
    return dwarf_leb(at, false);
}

static inline int64_t dwarf_sleb(const uint8_t **at)
{
    return (int64_t)dwarf_leb(at, true);
}

static inline uintptr_t dwarf_pointer(const uint8_t **at, unsigned encoding)
{
    uintptr_t base = (encoding & POINTER_BASE) == POINTER_FROM_HERE ? (uintptr_t)*at : 0;

    switch (encoding & POINTER_FORM) {
    case POINTER_ULEB:
        return base + dwarf_uleb(at);
    case POINTER_SLEB:
        return base + (uintptr_t)dwarf_sleb(at);
    case POINTER_U16:
        return base + dwarf_fixed(at, 2);
    case POINTER_S16:
        return base + (uintptr_t)(int16_t)dwarf_fixed(at, 2);
    case POINTER_U32:
        return base + dwarf_fixed(at, 4);
    case POINTER_S32:
        return base + (uintptr_t)(int32_t)dwarf_fixed(at, 4);
    default:
        return base + dwarf_fixed(at, 8);
    }
}

#endif
