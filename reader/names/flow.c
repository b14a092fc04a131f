#include "names/flow.h"

#include <Zydis/Zydis.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/pattern.h"
#include "names/parts.h"

#define REGISTERS 16
#define IMPORTS_THAT_END                                                             \
    "abort@plt,exit@plt,_exit@plt,pthread_exit@plt,*longjmp*@plt,__assert_fail@plt," \
    "__stack_chk_fail@plt,_Unwind_Resume@plt,__cxa_*throw*@plt,__cxa_bad_*@plt,"     \
    "_ZSt*__throw_*@plt,_ZSt9terminatev@plt"

/* A switch's entries are addresses, or distances from the table. */
struct table {
    uint64_t address;
    uint32_t jump; /* its step */
    bool is_relative;
};

struct reading {
    struct binary *binary;
    struct flow flow;
    struct symbol function, cold_part;
    struct lookup steps, table_starts;
    struct table *tables;
    uint32_t table_count;
    uint64_t loaded[REGISTERS]; /* the latest table whose address each was given */
    uint64_t indexed;           /* the table that was read last */
};

/* NULL unless the file has so many bytes there. */
static const uint8_t *bytes_at(Elf *elf, uint64_t address, uint64_t size)
{
    size_t file_size = 0;
    const char *file = elf_rawfile(elf, &file_size);
    GElf_Phdr segment;

    for (int i = 0; file && gelf_getphdr(elf, i, &segment); i++) {
        uint64_t into = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && into < segment.p_filesz &&
            size <= segment.p_filesz - into && segment.p_offset <= file_size &&
            segment.p_filesz <= file_size - segment.p_offset)
            return (const uint8_t *)file + segment.p_offset + into;
    }
    return NULL;
}

/* 0 if there is no such entry. */
static uint64_t table_entry(const struct reading *reading, struct table table, uint64_t index)
{
    size_t size = table.is_relative ? sizeof(int32_t) : sizeof(uint64_t);
    uint64_t place = table.address + index * size, word = 0;
    const uint8_t *entry = bytes_at(reading->binary->program, place, size);

    if (!entry || (index && lookup_find(&reading->table_starts, &place, sizeof place) == 0))
        return 0;
    memcpy(&word, entry, size);
    return table.is_relative ? table.address + (uint64_t)(int32_t)word : word;
}

bool flow_is_cold_part(struct symbol symbol)
{
    return strstr(symbol.name, ".cold") != NULL;
}

static bool is_own(const struct reading *reading, uint64_t address)
{
    return address - reading->function.address < reading->function.size ||
           address - reading->cold_part.address < reading->cold_part.size;
}

static void look_for_cold_part(struct reading *reading, uint64_t target)
{
    struct symbol other;

    if (!is_own(reading, target) && binary_symbol(reading->binary, target, &other) &&
        flow_is_cold_part(other))
        reading->cold_part = other;
}

static uint64_t *loaded_in(struct reading *reading, ZydisRegister name)
{
    return &reading->loaded[(unsigned)(name - ZYDIS_REGISTER_RAX) % REGISTERS];
}

static void add_table(struct reading *reading, uint64_t address, bool is_relative)
{
    lookup_add(&reading->table_starts, &address, sizeof address, 0);
    APPEND(reading->tables, reading->table_count,
           (struct table){address, reading->flow.step_count, is_relative});
}

static void follow_tables(struct reading *reading, const ZydisDecodedInstruction *is,
                          const ZydisDecodedOperand *operands, uint64_t address)
{
    ZyanU64 named = 0;

    if (is->mnemonic == ZYDIS_MNEMONIC_LEA && operands[1].mem.base == ZYDIS_REGISTER_RIP &&
        ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(is, &operands[1], address, &named))) {
        if (is_own(reading, table_entry(reading, (struct table){named, 0, true}, 0)))
            *loaded_in(reading, operands[0].reg.value) = named;
    } else if (is->mnemonic == ZYDIS_MNEMONIC_MOVSXD &&
               operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY &&
               operands[1].mem.scale == sizeof(int32_t)) {
        reading->indexed = *loaded_in(reading, operands[1].mem.base);
    } else if (is->mnemonic == ZYDIS_MNEMONIC_JMP) {
        if (operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER && reading->indexed)
            add_table(reading, reading->indexed, true);
        if (operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY && !operands[0].mem.base)
            add_table(reading, (uint64_t)operands[0].mem.disp.value, false);
    }
    if (is->meta.branch_type)
        reading->indexed = 0;
}

static enum step_kind kind_of(const ZydisDecodedInstruction *is)
{
    if (is->meta.category == ZYDIS_CATEGORY_CALL)
        return STEP_CALL;
    if (is->meta.category == ZYDIS_CATEGORY_COND_BR)
        return STEP_BRANCH;
    if (is->meta.branch_type)
        return STEP_LEAVE;
    return is->mnemonic == ZYDIS_MNEMONIC_UD2 ? STEP_TRAP : STEP_PLAIN;
}

static void add_steps(struct reading *reading, struct symbol part)
{
    const uint8_t *code = bytes_at(reading->binary->program, part.address, part.size);
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecodedInstruction is;
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (uint64_t at = 0;
         code &&
         ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code + at, part.size - at, &is, operands));
         at += is.length) {
        struct step step = {part.address + at, .size = is.length, .kind = (uint8_t)kind_of(&is)};
        if (is.raw.imm[0].is_relative)
            step.target = step.address + is.length + (uint64_t)is.raw.imm[0].value.s;
        if (step.target && step.kind != STEP_CALL)
            look_for_cold_part(reading, step.target);
        follow_tables(reading, &is, operands, step.address);
        lookup_add(&reading->steps, &step.address, sizeof step.address, reading->flow.step_count);
        APPEND(reading->flow.steps, reading->flow.step_count, step);
    }
}

static bool add_way(struct reading *reading, uint32_t from, uint64_t target)
{
    struct flow *flow = &reading->flow;
    struct step *source = &flow->steps[from];
    uint32_t to = lookup_find(&reading->steps, &target, sizeof target);

    if (to == LOOKUP_MISSING)
        return false;
    if (!source->way_count++)
        source->first_way = flow->way_count;
    APPEND(flow->ways, flow->way_count, to);
    flow->steps[to].is_target = true;
    return true;
}

struct flow flow_read(struct binary *binary, struct symbol function)
{
    struct reading reading = {binary, .function = function};
    GElf_Ehdr header;

    if (!binary->program || !gelf_getehdr(binary->program, &header) ||
        header.e_machine != EM_X86_64)
        return reading.flow;
    add_steps(&reading, function);
    if (reading.cold_part.size)
        add_steps(&reading, reading.cold_part);
    for (uint32_t i = 0; i < reading.flow.step_count; i++)
        if (reading.flow.steps[i].kind != STEP_CALL)
            add_way(&reading, i, reading.flow.steps[i].target);
    for (uint32_t i = 0; i < reading.table_count; i++) {
        const struct table table = reading.tables[i];
        for (uint64_t index = 0;
             add_way(&reading, table.jump, table_entry(&reading, table, index));)
            index++;
    }
    lookup_clear(&reading.steps);
    lookup_clear(&reading.table_starts);
    free(reading.tables);
    return reading.flow;
}

void flow_free(struct flow *flow)
{
    free(flow->steps);
    free(flow->ways);
}

bool flow_may_return(struct binary *binary, struct symbol function)
{
    if (pattern_matches(IMPORTS_THAT_END, function.name))
        return false;
    struct flow flow = flow_read(binary, function);
    bool has_way_out = !flow.step_count;
    for (uint32_t i = 0; i < flow.step_count; i++)
        has_way_out |= (flow.steps[i].kind == STEP_LEAVE || flow.steps[i].kind == STEP_BRANCH) &&
                       !flow.steps[i].way_count;
    flow_free(&flow);
    return has_way_out;
}
