#include "decode.h"

#include <Zydis/Zydis.h>
#include <string.h>

#define ARITHMETIC_FLAGS \
    (ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF)

enum { MOD_REGISTER = 3, RM_HAS_SIB = 4, NO_INDEX = 4, STORE_OPCODE_BIT = 2 };

#define MOST_FORKS 32768

/* An instruction but for the numbers at its end. A program has millions of instructions and only
 * thousands of shapes, so Zydis is asked once for each, and a tree of their bytes finds them again.
 */
struct shape {
    struct instruction is;
    struct number {
        uint8_t offset, size;
        bool is_signed;
    } number; /* the one that may be an address */
    bool is_branch;
};

/* Each byte leads to another fork's index, the complement of a shape's, or 0. */
static struct fork {
    int32_t by_byte[UINT8_MAX + 1];
} * forks;
static struct shape *shapes;
static size_t fork_count, shape_count;

static enum flow flow_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
        return FLOW_NOTHING;
    case ZYDIS_MNEMONIC_CALL:
        return FLOW_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return decoded->raw.imm[0].is_relative ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_RET:
        return FLOW_RETURN;
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_UIRET:
        return FLOW_TRAP;
    default:
        return decoded->raw.imm[0].is_relative ? FLOW_BRANCH : FLOW_ON;
    }
}

static bool is_ordinary_branch(const ZydisDecodedInstruction *decoded)
{
    return (decoded->opcode & 0xf0) == (decoded->opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80 : 0x70);
}

/* A thread may sleep in a system call, and a trap's address tells its handler what it means. */
static bool is_pinned(const ZydisDecodedInstruction *decoded, enum flow flow)
{
    bool is_far = decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;

    return flow == FLOW_CALL || flow == FLOW_TRAP || is_far ||
           (flow == FLOW_BRANCH && !is_ordinary_branch(decoded)) ||
           decoded->meta.category == ZYDIS_CATEGORY_SYSCALL ||
           decoded->meta.category == ZYDIS_CATEGORY_INTERRUPT ||
           decoded->mnemonic == ZYDIS_MNEMONIC_ENDBR64 ||
           (decoded->attributes & ZYDIS_ATTRIB_IS_RELATIVE && decoded->address_width != 64);
}

static int register_of(const ZydisDecodedInstruction *decoded, enum flow flow)
{
    int reg = decoded->raw.modrm.reg | decoded->raw.rex.R << 3;
    int rm = decoded->raw.modrm.mod == MOD_REGISTER
                 ? decoded->raw.modrm.rm | decoded->raw.rex.B << 3
                 : NO_REGISTER;
    bool is_move_or_sum = (decoded->mnemonic == ZYDIS_MNEMONIC_MOV && decoded->opcode <= 0x8b) ||
                          (decoded->mnemonic == ZYDIS_MNEMONIC_ADD && decoded->opcode <= 0x03);

    if (flow == FLOW_INDIRECT_JUMP)
        return rm;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_LEA)
        return reg;
    if (!is_move_or_sum || decoded->operand_width != 64)
        return NO_REGISTER;
    return decoded->opcode & STORE_OPCODE_BIT ? reg : rm;
}

static struct shape shape_of(const ZydisDecodedInstruction *decoded, bool is_at_fixed_address)
{
    enum flow flow = flow_of(decoded);
    const ZydisAccessedFlags *flags = decoded->cpu_flags;
    bool has_sib = decoded->attributes & ZYDIS_ATTRIB_HAS_SIB;
    bool is_relative = decoded->attributes & ZYDIS_ATTRIB_IS_RELATIVE;
    const __typeof__(*decoded->raw.imm) *immediate = &decoded->raw.imm[0];
    struct shape shape = {
        .is = {.size = decoded->length,
               .flow = (uint8_t)flow,
               .modrm_at = decoded->raw.modrm.offset,
               .condition = decoded->opcode & 0xf,
               .reg = (int8_t)register_of(decoded, flow),
               .is_pinned = is_pinned(decoded, flow),
               .is_landing_pad = decoded->mnemonic == ZYDIS_MNEMONIC_ENDBR64,
               .is_addition = decoded->mnemonic == ZYDIS_MNEMONIC_ADD,
               .loads_address = decoded->mnemonic == ZYDIS_MNEMONIC_LEA,
               .has_index = has_sib && (decoded->raw.sib.index != NO_INDEX || decoded->raw.rex.X),
               .reads_flags = flags && flags->tested & ARITHMETIC_FLAGS &&
                              decoded->mnemonic != ZYDIS_MNEMONIC_PUSHFQ &&
                              decoded->meta.category != ZYDIS_CATEGORY_SYSCALL,
               .writes_flags = flags && (flags->modified | flags->set_0) & ARITHMETIC_FLAGS}};

    if (immediate->is_relative || (is_at_fixed_address && !is_relative && immediate->size >= 32))
        shape.number =
            (struct number){immediate->offset, immediate->size / 8, immediate->is_signed};
    else if (is_relative || is_at_fixed_address)
        shape.number = (struct number){decoded->raw.disp.offset, decoded->raw.disp.size / 8, true};
    shape.is_branch = immediate->is_relative;
    if (is_relative && !shape.is_branch)
        shape.is.distance_at = decoded->raw.disp.offset;
    return shape;
}

/* NULL if the bytes begin with no shape that is known. */
static const struct shape *find_shape(const uint8_t *bytes, size_t size)
{
    int32_t next = 0;

    for (size_t i = 0; forks && i < size && (next = forks[next].by_byte[bytes[i]]); i++)
        if (next < 0)
            return &shapes[~next];
    return NULL;
}

static void keep_shape(const uint8_t *bytes, const ZydisDecodedInstruction *decoded,
                       struct shape shape)
{
    size_t size = decoded->raw.disp.size     ? decoded->raw.disp.offset
                  : decoded->raw.imm[0].size ? decoded->raw.imm[0].offset
                                             : decoded->length;
    int32_t at = 0;

    /* 3DNow! has its opcode last. */
    if (fork_count >= MOST_FORKS || decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
        return;
    if (!forks)
        APPEND(forks, fork_count, (struct fork){0});
    for (size_t i = 0; i + 1 < size; at = forks[at].by_byte[bytes[i++]]) {
        if (forks[at].by_byte[bytes[i]])
            continue;
        forks[at].by_byte[bytes[i]] = (int32_t)fork_count;
        APPEND(forks, fork_count, (struct fork){0});
    }
    forks[at].by_byte[bytes[size - 1]] = ~(int32_t)shape_count;
    APPEND(shapes, shape_count, shape);
}

static const struct shape *learn_shape(const struct module *module, const uint8_t *bytes,
                                       size_t size)
{
    static ZydisDecoder decoder;
    static struct shape shape;
    ZydisDecodedInstruction decoded;

    if (!decoder.stack_width)
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &decoded)))
        return NULL;
    shape = shape_of(&decoded, module->is_at_fixed_address);
    keep_shape(bytes, &decoded, shape);
    return &shape;
}

static int64_t read_number(const uint8_t *bytes, struct number number)
{
    int64_t wide;
    int32_t usual;
    int16_t narrow;

    bytes += number.offset;
    switch (number.size) {
    case 1:
        return (int8_t)*bytes;
    case sizeof narrow:
        memcpy(&narrow, bytes, sizeof narrow);
        return narrow;
    case sizeof usual:
        memcpy(&usual, bytes, sizeof usual);
        return number.is_signed ? usual : (int64_t)(uint32_t)usual;
    default:
        memcpy(&wide, bytes, sizeof wide);
        return wide;
    }
}

bool decode(const struct module *module, const struct unit *unit, uint32_t address,
            struct instruction *out)
{
    const uint8_t *bytes = unit->bytes + (address - unit->start);
    size_t left = (address < unit->end ? unit->end : unit->padded_end) - address;
    const struct shape *shape = find_shape(bytes, left);

    if ((!shape && !(shape = learn_shape(module, bytes, left))) || shape->is.size > left)
        return false;
    *out = shape->is;
    out->address = address;
    if (!shape->number.size)
        return true;
    int64_t number = read_number(bytes, shape->number);
    if (shape->is_branch || shape->is.distance_at)
        number += address + shape->is.size;
    *(shape->is_branch ? &out->target : &out->named) =
        number > 0 && number <= UINT32_MAX ? (uint32_t)number : 0;
    out->is_pinned |= shape->is_branch && !out->target;
    return true;
}
