#include "decode.h"

#include <Zydis/Zydis.h>

#define ARITHMETIC_FLAGS \
    (ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF)

enum { MOD_REGISTER = 3, RM_HAS_SIB = 4, NO_INDEX = 4, STORE_OPCODE_BIT = 2 };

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

static uint32_t as_address(int64_t number)
{
    return number > 0 && number <= UINT32_MAX ? (uint32_t)number : 0;
}

bool decode(const struct module *module, uint32_t address, uint32_t end, struct instruction *out)
{
    static ZydisDecoder decoder;
    const uint8_t *bytes = module_bytes(module, address, end - address);
    ZydisDecodedInstruction decoded;

    if (!decoder.stack_width)
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!bytes ||
        ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, end - address, &decoded)))
        return false;
    enum flow flow = flow_of(&decoded);
    int64_t next = address + decoded.length;
    const ZydisAccessedFlags *flags = decoded.cpu_flags;
    bool has_sib = decoded.attributes & ZYDIS_ATTRIB_HAS_SIB;
    *out = (struct instruction){
        .address = address,
        .size = decoded.length,
        .flow = (uint8_t)flow,
        .modrm_at = decoded.raw.modrm.offset,
        .condition = decoded.opcode & 0xf,
        .reg = (int8_t)register_of(&decoded, flow),
        .is_pinned = is_pinned(&decoded, flow),
        .is_landing_pad = decoded.mnemonic == ZYDIS_MNEMONIC_ENDBR64,
        .is_addition = decoded.mnemonic == ZYDIS_MNEMONIC_ADD,
        .loads_address = decoded.mnemonic == ZYDIS_MNEMONIC_LEA,
        .has_index = has_sib && (decoded.raw.sib.index != NO_INDEX || decoded.raw.rex.X),
        .reads_flags = flags && flags->tested & ARITHMETIC_FLAGS &&
                       decoded.mnemonic != ZYDIS_MNEMONIC_PUSHFQ &&
                       decoded.meta.category != ZYDIS_CATEGORY_SYSCALL,
        .writes_flags = flags && (flags->modified | flags->set_0) & ARITHMETIC_FLAGS};
    if (decoded.raw.imm[0].is_relative) {
        out->target = as_address(next + decoded.raw.imm[0].value.s);
        out->is_pinned |= !out->target;
    } else if (decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE) {
        out->distance_at = decoded.raw.disp.offset;
        out->named = as_address(next + decoded.raw.disp.value);
    } else if (module->is_at_fixed_address) {
        out->named = as_address(decoded.raw.imm[0].size >= 32 ? decoded.raw.imm[0].value.s
                                                              : decoded.raw.disp.value);
    }
    return true;
}
