#include "code/cfi_row.h"

#include "code/dwarf.h"

enum code {
    CFA_NOP = 0x00,
    CFA_SET_LOCATION = 0x01,
    CFA_ADVANCE_1 = 0x02,
    CFA_ADVANCE_2 = 0x03,
    CFA_ADVANCE_4 = 0x04,
    CFA_OFFSET = 0x05,
    CFA_RESTORE = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER = 0x0a,
    CFA_RECALL = 0x0b,
    CFA_DEFINE = 0x0c,
    CFA_DEFINE_REGISTER = 0x0d,
    CFA_DEFINE_OFFSET = 0x0e,
    CFA_DEFINE_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_SIGNED = 0x11,
    CFA_DEFINE_SIGNED = 0x12,
    CFA_DEFINE_OFFSET_SIGNED = 0x13,
    CFA_VALUE_OFFSET = 0x14,
    CFA_VALUE_OFFSET_SIGNED = 0x15,
    CFA_VALUE_EXPRESSION = 0x16,
    CFA_NEGATE_SIGNING_WITH_PC = 0x2c,
    CFA_NEGATE_SIGNING = 0x2d,
    CFA_ARGUMENTS_SIZE = 0x2e,
    CFA_OFFSET_NEGATED = 0x2f,
    /* These three carry an operand in their low bits. */
    CFA_SHORT_ADVANCE = 0x40,
    CFA_SHORT_OFFSET = 0x80,
    CFA_SHORT_RESTORE = 0xc0,
    CFA_SHORT_OPERAND = 0x3f,
};

/* What follows each code: a register, and then an unsigned or signed number, which may count in
 * the entry's unit for data, or a block. */
enum { DEFINED = 1, REGISTER = 2, UNSIGNED = 4, SIGNED = 8, IN_UNITS = 16, BLOCK = 32 };

static const uint8_t operands[CFA_SHORT_ADVANCE] = {
    [CFA_NOP] = DEFINED,
    [CFA_OFFSET] = REGISTER | UNSIGNED | IN_UNITS,
    [CFA_RESTORE] = REGISTER,
    [CFA_UNDEFINED] = REGISTER,
    [CFA_SAME_VALUE] = REGISTER,
    [CFA_REGISTER] = REGISTER | UNSIGNED,
    [CFA_REMEMBER] = DEFINED,
    [CFA_RECALL] = DEFINED,
    [CFA_DEFINE] = REGISTER | UNSIGNED,
    [CFA_DEFINE_REGISTER] = REGISTER,
    [CFA_DEFINE_OFFSET] = UNSIGNED,
    [CFA_DEFINE_EXPRESSION] = BLOCK,
    [CFA_EXPRESSION] = REGISTER | BLOCK,
    [CFA_OFFSET_SIGNED] = REGISTER | SIGNED | IN_UNITS,
    [CFA_DEFINE_SIGNED] = REGISTER | SIGNED | IN_UNITS,
    [CFA_DEFINE_OFFSET_SIGNED] = SIGNED | IN_UNITS,
    [CFA_VALUE_OFFSET] = REGISTER | UNSIGNED | IN_UNITS,
    [CFA_VALUE_OFFSET_SIGNED] = REGISTER | SIGNED | IN_UNITS,
    [CFA_VALUE_EXPRESSION] = REGISTER | BLOCK,
    [CFA_NEGATE_SIGNING_WITH_PC] = DEFINED,
    [CFA_NEGATE_SIGNING] = DEFINED,
    [CFA_ARGUMENTS_SIZE] = UNSIGNED,
    [CFA_OFFSET_NEGATED] = REGISTER | UNSIGNED | IN_UNITS,
};

struct instruction {
    enum code code;
    uint64_t reg;
    int64_t value; /* for a block, as in struct cfi_place */
};

struct program {
    const struct eh_entry *entry;
    const uint8_t *at, *end;
    uintptr_t location, target;
    bool is_bad;
};

static bool read_advance(struct program *program, uint8_t code)
{
    const struct eh_entry *entry = program->entry;

    if (code == CFA_SET_LOCATION)
        program->location = entry->bias + dwarf_pointer(&program->at, entry->encoding);
    else if (code >= CFA_ADVANCE_1 && code <= CFA_ADVANCE_4)
        program->location +=
            dwarf_fixed(&program->at, 1U << (code - CFA_ADVANCE_1)) * entry->code_unit;
    else if (code >= CFA_SHORT_ADVANCE && code < CFA_SHORT_OFFSET)
        program->location += (code & CFA_SHORT_OPERAND) * entry->code_unit;
    else
        return false;
    return true;
}

static bool read_operands(struct program *program, uint8_t code, struct instruction *next)
{
    bool is_short = code >= CFA_SHORT_OFFSET;

    if (is_short)
        *next = (struct instruction){code >= CFA_SHORT_RESTORE ? CFA_RESTORE : CFA_OFFSET,
                                     code & CFA_SHORT_OPERAND, 0};
    else
        *next = (struct instruction){.code = code};
    unsigned form = operands[next->code];
    if (form & REGISTER && !is_short)
        next->reg = dwarf_uleb(&program->at);
    if (form & (UNSIGNED | SIGNED))
        next->value = (int64_t)(dwarf_leb(&program->at, form & SIGNED) *
                                (form & IN_UNITS ? (uint64_t)program->entry->data_unit : 1));
    if (form & BLOCK) {
        next->value = program->at - program->entry->own;
        uint64_t length = dwarf_uleb(&program->at);
        if (program->at > program->end || length > (uint64_t)(program->end - program->at))
            return false;
        program->at += length;
    }
    return form != 0;
}

/* False once the instructions for the target have ended. */
static bool read_next(struct program *program, struct instruction *next)
{
    while (program->at < program->end && program->location <= program->target) {
        uint8_t code = *program->at++;
        if (!read_advance(program, code)) {
            program->is_bad = !read_operands(program, code, next);
            return !program->is_bad;
        }
    }
    return false;
}

/* What is recalled before the target has no effect on it. Skipping that takes no stack of rows. */
static void skip_if_recalled(struct program *program)
{
    struct program ahead = *program;
    struct instruction next;

    for (int depth = 1; read_next(&ahead, &next);) {
        depth += (next.code == CFA_REMEMBER) - (next.code == CFA_RECALL);
        if (!depth) {
            *program = ahead;
            return;
        }
    }
}

/* A compiler goes on naming a slot that it has popped, and a hook's call overwrites that. A slot
 * in the red zone was never within the frame, and stays. For the code after an epilogue, clang only
 * gives the frame its size back, so a popped slot keeps its place until then. */
static void define_cfa(struct cfi_row *row, uint64_t reg, int64_t offset)
{
    bool had_size = !row->cfa_expression && row->cfa_register == DWARF_SP;

    if (reg == DWARF_SP && (!had_size || offset < row->cfa_offset))
        for (struct cfi_place *place = row->registers; place < row->registers + DWARF_RETURN;
             place++)
            if (place->how == CFI_AT_OFFSET && place->value < -offset &&
                (!had_size || place->value >= -row->cfa_offset))
                place->how = CFI_SAME;
    for (struct cfi_place *place = row->registers; place < row->registers + DWARF_RETURN; place++)
        if (place->how == CFI_SAME && place->value < 0 &&
            (reg != DWARF_SP || place->value >= -offset))
            place->how = CFI_AT_OFFSET;
    row->cfa_expression = NULL;
    row->cfa_register = reg;
    row->cfa_offset = offset;
}

static void set_place(struct cfi_row *row, const struct instruction *next, enum cfi_how how)
{
    int64_t value = next->code == CFA_OFFSET_NEGATED ? -next->value : next->value;

    if (next->reg < CFI_REGISTERS)
        row->registers[next->reg] = (struct cfi_place){how, (int32_t)value};
}

static void apply(struct program *program, const struct instruction *next, struct cfi_row *row,
                  const struct cfi_row *first)
{
    switch (next->code) {
    case CFA_OFFSET:
    case CFA_OFFSET_SIGNED:
    case CFA_OFFSET_NEGATED:
        set_place(row, next, CFI_AT_OFFSET);
        break;
    case CFA_VALUE_OFFSET:
    case CFA_VALUE_OFFSET_SIGNED:
        set_place(row, next, CFI_IS_OFFSET);
        break;
    case CFA_UNDEFINED:
        set_place(row, next, CFI_UNDEFINED);
        break;
    case CFA_SAME_VALUE:
        set_place(row, next, CFI_SAME);
        break;
    case CFA_REGISTER:
        set_place(row, next, CFI_IN_REGISTER);
        break;
    case CFA_EXPRESSION:
        set_place(row, next, CFI_AT_EXPRESSION);
        break;
    case CFA_VALUE_EXPRESSION:
        set_place(row, next, CFI_IS_EXPRESSION);
        break;
    case CFA_RESTORE:
        if (next->reg < CFI_REGISTERS)
            row->registers[next->reg] = first->registers[next->reg];
        break;
    case CFA_REMEMBER:
        skip_if_recalled(program);
        break;
    case CFA_DEFINE:
    case CFA_DEFINE_SIGNED:
        define_cfa(row, next->reg, next->value);
        break;
    case CFA_DEFINE_REGISTER:
        define_cfa(row, next->reg, row->cfa_offset);
        break;
    case CFA_DEFINE_OFFSET:
    case CFA_DEFINE_OFFSET_SIGNED:
        if (row->cfa_expression)
            row->cfa_offset = next->value;
        else
            define_cfa(row, row->cfa_register, next->value);
        break;
    case CFA_DEFINE_EXPRESSION:
        row->cfa_expression = program->entry->own + next->value;
        break;
    default:
        break;
    }
}

static bool run(struct program program, struct cfi_row *row, const struct cfi_row *first)
{
    struct instruction next;

    while (read_next(&program, &next))
        apply(&program, &next, row, first);
    return !program.is_bad;
}

bool cfi_row_at(const struct eh_entry *entry, uintptr_t pc, struct cfi_row *row)
{
    struct cfi_row first = {.cfa_register = CFI_REGISTERS};

    if (!run((struct program){entry, entry->common, entry->common_end, entry->start, pc, false},
             &first, &first))
        return false;
    *row = first;
    return run((struct program){entry, entry->own, entry->own_end, entry->start, pc, false}, row,
               &first);
}
