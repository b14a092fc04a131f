#include "code/spare_registers.h"

#ifdef __x86_64__

#include "code/image.h"
#include "code/moved.h"

#define CANDIDATES 0x0fc7U
#define MOST_INSTRUCTIONS 24
#define BRANCH_WEIGHT 3
#define LONGEST_INSTRUCTION 15

/* What an instruction does with the two operands that follow its operation. Only those are known
 * that use no other register. None of them is a form of a site, so the answer outlasts a patch. */
enum effect {
    UNKNOWN,
    READS_BOTH,
    READS_BYTES,  /* where numbers 4 to 7 may mean %ah to %bh */
    READS_SECOND, /* the first is a vector, or part of the operation */
    WRITES_FIRST,
    WRITES_SECOND,
    CLEARS, /* if the two are one */
};

struct operation {
    enum effect effect;
    uint8_t number_size; /* of a constant after the operands; 4 is 2 with a size prefix */
};

static struct operation plain_operation(uint8_t code, unsigned first)
{
    enum { ARITHMETIC_END = 0x40 };

    switch (code) {
    case 0x31: /* xor */
    case 0x33:
        return (struct operation){CLEARS, 0};
    case 0x63: /* movslq, mov, lea */
    case 0x8b:
    case 0x8d:
        return (struct operation){WRITES_FIRST, 0};
    case 0x89: /* mov */
        return (struct operation){WRITES_SECOND, 0};
    case 0x85: /* test */
        return (struct operation){READS_BOTH, 0};
    case 0x84: /* test, mov */
    case 0x88:
        return (struct operation){READS_BYTES, 0};
    case 0x80: /* arithmetic, mov, test */
        return (struct operation){READS_BYTES, 1};
    case 0xc6:
    case 0xf6:
        return (struct operation){first ? UNKNOWN : READS_BYTES, 1};
    case 0x83: /* arithmetic, shifts */
    case 0xc1:
        return (struct operation){READS_SECOND, 1};
    case 0x81:
        return (struct operation){READS_SECOND, 4};
    case 0xc7: /* mov, test */
    case 0xf7:
        return (struct operation){first ? UNKNOWN : READS_SECOND, 4};
    default:
        if (code >= ARITHMETIC_END || code % 8 >= 4)
            return (struct operation){UNKNOWN, 0};
        return (struct operation){code % 2 ? READS_BOTH : READS_BYTES, 0};
    }
}

static enum effect extended_effect(uint8_t code)
{
    switch (code) {
    case 0xb6: /* movzx, movsx */
    case 0xb7:
    case 0xbe:
    case 0xbf:
        return WRITES_FIRST;
    case 0x10: /* moves of vectors, nop, pxor */
    case 0x11:
    case 0x1f:
    case 0x28:
    case 0x29:
    case 0x6e:
    case 0x6f:
    case 0x7e:
    case 0x7f:
    case 0xef:
        return READS_SECOND;
    default:
        return UNKNOWN;
    }
}

struct instruction {
    const uint8_t *next;   /* NULL if it is not known */
    const uint8_t *branch; /* where it may go instead */
    uint32_t reads, writes;
};

/* Adds the registers of a memory operand, and returns what follows it. */
static const uint8_t *read_address(const uint8_t *at, uint8_t extension, uint32_t *reads)
{
    enum { HAS_INDEX = 4, NO_BASE = 5 };
    unsigned mode = *at >> 6, base = *at & 7;

    if (base == HAS_INDEX) {
        base = *++at & 7;
        *reads |= 1U << ((*at >> 3 & 7) | (extension & 2U) << 2);
    }
    *reads |= 1U << (base | (extension & 1U) << 3);
    return at + 1 + (mode == 1 ? 1 : mode == 2 || base == NO_BASE ? 4 : 0);
}

static struct instruction with_operands(const uint8_t *at, uint8_t extension, bool is_narrow,
                                        struct operation operation)
{
    uint32_t first = 1U << ((*at >> 3 & 7) | (extension & 4U) << 1), second = 0;
    struct instruction found = {at + 1, NULL, 0, 0};
    enum effect effect = operation.effect;

    if (*at >> 6 == 3)
        second = 1U << ((*at & 7) | (extension & 1U) << 3);
    else
        found.next = read_address(at, extension, &found.reads);
    found.next += operation.number_size == 4 && is_narrow ? 2 : operation.number_size;
    if (effect == UNKNOWN)
        found.next = NULL;
    else if (!is_narrow && (effect == WRITES_FIRST || (effect == CLEARS && first == second)))
        found.writes = first;
    else if (!is_narrow && effect == WRITES_SECOND)
        found.writes = second;
    if (effect != READS_SECOND && !(found.writes && effect != WRITES_SECOND))
        found.reads |= first;
    if (!found.writes || effect == WRITES_FIRST)
        found.reads |= second;
    /* A movzx or movsx may read a byte too. */
    if (!extension && (effect == READS_BYTES || effect == WRITES_FIRST))
        found.reads |= (effect == READS_BYTES ? first | second : second) >> 4;
    return found;
}

static struct instruction decode(const uint8_t *at)
{
    enum { SIZE_PREFIX = 0x66, FS = 0x64, WIDE = 8, EXTENDED = 0x0f };
    enum { PUSH = 0x50, SHORT_BRANCH = 0x70, LONG_BRANCH = 0x80, LOAD_NUMBER = 0xb8 };
    typedef int32_t __attribute__((aligned(1))) any_distance;

    if (at[0] >> 4 == SHORT_BRANCH >> 4)
        return (struct instruction){at + 2, at + 2 + (int8_t)at[1], 0, 0};
    if (at[0] == EXTENDED && at[1] >> 4 == LONG_BRANCH >> 4)
        return (struct instruction){at + 6, at + 6 + *(const any_distance *)(at + 2), 0, 0};
    bool is_narrow = *at == SIZE_PREFIX, is_vector = *at == 0xf2 || *at == 0xf3;
    at += is_narrow || is_vector || *at == FS;
    uint8_t extension = *at >> 4 == 4 ? *at++ : 0, code = *at++;
    uint32_t named = 1U << ((code & 7) | (extension & 1U) << 3);
    is_narrow &= !(extension & WIDE);
    if (code == EXTENDED)
        return with_operands(at + 1, extension, is_narrow || is_vector,
                             (struct operation){extended_effect(*at), 0});
    if (is_vector)
        return (struct instruction){0};
    if ((code & ~7) == PUSH)
        return (struct instruction){at, NULL, named, 0};
    if ((code & ~7) == LOAD_NUMBER && !is_narrow)
        return (struct instruction){at + (extension & WIDE ? 8 : 4), NULL, 0, named};
    return with_operands(at, extension, is_narrow, plain_operation(code, *at >> 3 & 7));
}

static bool is_code(const uint8_t *at)
{
    return moved_holds((uintptr_t)at, LONGEST_INSTRUCTION) ||
           image_holds((uintptr_t)at, LONGEST_INSTRUCTION, PF_X);
}

static uint32_t overwritten(const uint8_t *at, uint32_t unread, int budget)
{
    uint32_t found = 0;

    while (unread && --budget > 0 && is_code(at)) {
        struct instruction instruction = decode(at);
        if (!(at = instruction.next))
            break;
        unread &= ~instruction.reads;
        found |= instruction.writes & unread;
        if (instruction.branch && found)
            break;
        if (instruction.branch)
            return overwritten(instruction.branch, overwritten(at, unread, budget - BRANCH_WEIGHT),
                               budget - BRANCH_WEIGHT);
    }
    return found;
}

uint32_t spare_registers_at(uintptr_t code)
{
    return overwritten((const uint8_t *)code, CANDIDATES, MOST_INSTRUCTIONS);
}

#endif
