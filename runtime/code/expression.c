#include "code/expression.h"

#include "code/dwarf.h"

#define DEEPEST_STACK 16
#define MOST_OPERATIONS 1000
#define WORD sizeof(uintptr_t)

enum operation {
    OP_ADDRESS = 0x03,
    OP_DEREF = 0x06,
    OP_CONST_1U = 0x08, /* up to the next, by rising size, each unsigned and then signed */
    OP_CONST_8S = 0x0f,
    OP_CONST_U,
    OP_CONST_S,
    OP_DUP,
    OP_DROP,
    OP_OVER,
    OP_PICK,
    OP_SWAP,
    OP_ROTATE,
    OP_ABS = 0x19,
    OP_AND,
    OP_DIV,
    OP_MINUS,
    OP_MOD,
    OP_MUL,
    OP_NEG,
    OP_NOT,
    OP_OR,
    OP_PLUS,
    OP_PLUS_CONST,
    OP_SHL,
    OP_SHR,
    OP_SHRA,
    OP_XOR,
    OP_BRANCH,
    OP_EQ,
    OP_GE,
    OP_GT,
    OP_LE,
    OP_LT,
    OP_NE,
    OP_SKIP,
    OP_LITERAL, /* these three have 32 forms each */
    OP_REGISTER = 0x50,
    OP_FROM_REGISTER = 0x70,
    OP_ANY_REGISTER = 0x90,
    OP_FROM_ANY_REGISTER = 0x92,
    OP_DEREF_SIZE = 0x94,
    OP_NOP = 0x96,
};

struct machine {
    struct cursor *cursor;
    const uint8_t *at;
    uintptr_t stack[DEEPEST_STACK];
    unsigned depth;
    bool has_failed;
};

static uintptr_t fail(struct machine *machine)
{
    machine->has_failed = true;
    return 0;
}

static void push(struct machine *machine, uintptr_t value)
{
    if (machine->depth < DEEPEST_STACK)
        machine->stack[machine->depth++] = value;
    else
        fail(machine);
}

static uintptr_t pop(struct machine *machine)
{
    return machine->depth ? machine->stack[--machine->depth] : fail(machine);
}

static uintptr_t pick(struct machine *machine, unsigned below_top)
{
    return below_top < machine->depth ? machine->stack[machine->depth - 1 - below_top]
                                      : fail(machine);
}

/* Moves the top down past `count` others. */
static void sink(struct machine *machine, unsigned count)
{
    uintptr_t top = pick(machine, 0);

    if (count >= machine->depth) {
        fail(machine);
        return;
    }
    uintptr_t *place = &machine->stack[machine->depth - 1];
    for (; count--; place--)
        *place = place[-1];
    *place = top;
}

static uintptr_t register_value(struct machine *machine, uint64_t number)
{
    const struct all_registers *all = &machine->cursor->all;

    return number < CFI_REGISTERS && all->known >> number & 1 ? all->values[number] : fail(machine);
}

static uintptr_t load(struct machine *machine, uintptr_t address, unsigned size)
{
    uintptr_t first, last;

    if (!size || size > WORD || !unwind_read(machine->cursor, address & -WORD, &first) ||
        !unwind_read(machine->cursor, (address + size - 1) & -WORD, &last))
        return fail(machine);
    uintptr_t value = (uintptr_t)(((__uint128_t)last << 64 | first) >> 8 * (address % WORD));
    return value & UINTPTR_MAX >> 8 * (WORD - size);
}

static uintptr_t constant(struct machine *machine, unsigned size, bool is_signed)
{
    uintptr_t value = dwarf_fixed(&machine->at, size),
              sign = (uintptr_t)is_signed << (8 * size - 1);

    return (value ^ sign) - sign;
}

static uintptr_t combine(struct machine *machine, enum operation operation)
{
    uintptr_t right = pop(machine), left = pop(machine);
    intptr_t signed_left = (intptr_t)left, signed_right = (intptr_t)right;

    switch (operation) {
    case OP_AND:
        return left & right;
    case OP_DIV:
        if (signed_right == -1)
            return -left;
        return right ? (uintptr_t)(signed_left / signed_right) : fail(machine);
    case OP_MINUS:
        return left - right;
    case OP_MOD:
        return right ? left % right : fail(machine);
    case OP_MUL:
        return left * right;
    case OP_OR:
        return left | right;
    case OP_PLUS:
        return left + right;
    case OP_SHL:
        return right < 64 ? left << right : 0;
    case OP_SHR:
        return right < 64 ? left >> right : 0;
    case OP_SHRA:
        return (uintptr_t)(signed_left >> MIN(right, 63));
    case OP_XOR:
        return left ^ right;
    case OP_EQ:
        return left == right;
    case OP_GE:
        return signed_left >= signed_right;
    case OP_GT:
        return signed_left > signed_right;
    case OP_LE:
        return signed_left <= signed_right;
    case OP_LT:
        return signed_left < signed_right;
    case OP_NE:
        return left != right;
    default:
        return fail(machine);
    }
}

/* For the operations that end by pushing one value. */
static uintptr_t result_of(struct machine *machine, unsigned operation)
{
    uintptr_t value;

    if (operation >= OP_CONST_1U && operation <= OP_CONST_8S)
        return constant(machine, 1U << (operation - OP_CONST_1U) / 2, operation & 1);
    if (operation >= OP_LITERAL && operation < OP_REGISTER)
        return operation - OP_LITERAL;
    if (operation >= OP_REGISTER && operation < OP_FROM_REGISTER)
        return register_value(machine, operation - OP_REGISTER);
    if (operation >= OP_FROM_REGISTER && operation < OP_ANY_REGISTER)
        return register_value(machine, operation - OP_FROM_REGISTER) +
               dwarf_leb(&machine->at, true);
    switch (operation) {
    case OP_ADDRESS:
        return constant(machine, WORD, false);
    case OP_CONST_U:
    case OP_CONST_S:
        return dwarf_leb(&machine->at, operation == OP_CONST_S);
    case OP_ANY_REGISTER:
    case OP_FROM_ANY_REGISTER:
        value = register_value(machine, dwarf_uleb(&machine->at));
        return operation == OP_ANY_REGISTER ? value : value + dwarf_leb(&machine->at, true);
    case OP_DEREF:
    case OP_DEREF_SIZE:
        return load(machine, pop(machine), operation == OP_DEREF ? WORD : *machine->at++);
    case OP_DUP:
    case OP_OVER:
        return pick(machine, operation == OP_OVER);
    case OP_PICK:
        return pick(machine, *machine->at++);
    case OP_ABS:
        value = pop(machine);
        return (intptr_t)value < 0 ? -value : value;
    case OP_NEG:
        return -pop(machine);
    case OP_NOT:
        return ~pop(machine);
    case OP_PLUS_CONST:
        return pop(machine) + dwarf_uleb(&machine->at);
    default:
        return combine(machine, operation);
    }
}

static void perform(struct machine *machine, unsigned operation)
{
    if (operation == OP_SKIP || operation == OP_BRANCH) {
        intptr_t distance = (intptr_t)constant(machine, 2, true);
        machine->at += operation == OP_SKIP || pop(machine) ? distance : 0;
    } else if (operation == OP_SWAP || operation == OP_ROTATE) {
        sink(machine, operation == OP_SWAP ? 1 : 2);
    } else if (operation == OP_DROP) {
        pop(machine);
    } else if (operation != OP_NOP) {
        push(machine, result_of(machine, operation));
    }
}

bool expression_value(struct cursor *cursor, const uint8_t *expression, const uintptr_t *first,
                      uintptr_t *value)
{
    uint64_t length = dwarf_uleb(&expression);
    struct machine machine = {.cursor = cursor, .at = expression};

    if (first)
        push(&machine, *first);
    for (unsigned count = 0; count < MOST_OPERATIONS && !machine.has_failed &&
                             (uint64_t)(machine.at - expression) < length;
         count++)
        perform(&machine, *machine.at++);
    *value = pop(&machine);
    return !machine.has_failed && machine.at == expression + length;
}
