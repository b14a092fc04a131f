#include "code/all_registers.h"

#include "code/cfi.h"
#include "code/expression.h"

#define ALL_KNOWN (UINT32_MAX >> (32 - CFI_REGISTERS))
#define MOST_FRAMES_AGAIN 1024

#ifdef __x86_64__
static void take_from_signal(struct all_registers *all, const ucontext_t *context)
{
    static const uint8_t order[CFI_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};

    for (size_t i = 0; i < CFI_REGISTERS; i++)
        all->values[i] = (uintptr_t)context->uc_mcontext.gregs[order[i]];
    all->pc = all->values[DWARF_RETURN];
    all->known = ALL_KNOWN;
}

/* Only the registers that a callee must keep can still be a caller's. */
INLINE void take_from_here(struct all_registers *all)
{
    __asm__ volatile("mov %%rbx, 3*8(%1); mov %%rbp, 6*8(%1); mov %%rsp, 7*8(%1)\n\t"
                     "mov %%r12, 12*8(%1); mov %%r13, 13*8(%1); mov %%r14, 14*8(%1)\n\t"
                     "mov %%r15, 15*8(%1); lea 0(%%rip), %0"
                     : "=a"(all->pc)
                     : "D"(all->values)
                     : "memory");
    all->known = 0xf0c8;
}
#else
static void take_from_signal(struct all_registers *all, const ucontext_t *context)
{
    for (size_t i = 0; i < DWARF_SP; i++)
        all->values[i] = context->uc_mcontext.regs[i];
    all->values[DWARF_SP] = context->uc_mcontext.sp;
    all->pc = context->uc_mcontext.pc;
    all->known = ALL_KNOWN;
}

INLINE void take_from_here(struct all_registers *all)
{
    __asm__ volatile("stp x19, x20, [%1, 19*8]\n\tstp x21, x22, [%1, 21*8]\n\t"
                     "stp x23, x24, [%1, 23*8]\n\tstp x25, x26, [%1, 25*8]\n\t"
                     "stp x27, x28, [%1, 27*8]\n\tstp x29, x30, [%1, 29*8]\n\t"
                     "mov x9, sp\n\tstr x9, [%1, 31*8]\n\tadr %0, .+4"
                     : "=r"(all->pc)
                     : "r"(all->values)
                     : "x9", "memory");
    all->known = UINT32_MAX << 19;
}
#endif

static bool is_known(const struct all_registers *all, uint64_t number)
{
    return number < CFI_REGISTERS && all->known >> number & 1;
}

/* The value that a register had in the caller, and the address that this was read from. */
static bool recover(struct cursor *cursor, const struct eh_entry *entry, struct cfi_place place,
                    uintptr_t cfa, uintptr_t *value, uintptr_t *slot)
{
    *slot = 0;
    *value = cfa + (uintptr_t)(intptr_t)place.value;
    if (place.how == CFI_IN_REGISTER) {
        if (!is_known(&cursor->all, (uint32_t)place.value))
            return false;
        *value = cursor->all.values[place.value];
    }
    if ((place.how == CFI_AT_EXPRESSION || place.how == CFI_IS_EXPRESSION) &&
        !expression_value(cursor, entry->own + place.value, &cfa, value))
        return false;
    if (place.how == CFI_AT_OFFSET || place.how == CFI_AT_EXPRESSION)
        return unwind_read(cursor, *slot = *value, value);
    return place.how != CFI_UNDEFINED;
}

static bool find_cfa(struct cursor *cursor, const struct cfi_row *row, uintptr_t *cfa)
{
    if (row->cfa_expression)
        return expression_value(cursor, row->cfa_expression, NULL, cfa);
    if (!is_known(&cursor->all, row->cfa_register))
        return false;
    *cfa = cursor->all.values[row->cfa_register] + (uintptr_t)row->cfa_offset;
    return true;
}

static NOINLINE bool step(struct cursor *cursor, uintptr_t *return_slot)
{
    struct all_registers *all = &cursor->all;
    uintptr_t pc = cfi_described_as(all->pc - !all->interrupted), cfa, slot;
    struct eh_entry entry;
    struct cfi_row row;

    if (!eh_frame_find(pc, &entry) || !cfi_row_at(&entry, pc, &row) ||
        !find_cfa(cursor, &row, &cfa))
        return false;
    struct all_registers caller = *all;
    caller.values[DWARF_SP] = cfa;
    *return_slot = 0;
    for (uint32_t i = 0; i < CFI_REGISTERS; i++) {
        if (row.registers[i].how == CFI_SAME)
            continue;
        bool is_found = recover(cursor, &entry, row.registers[i], cfa, &caller.values[i], &slot);
        caller.known = (caller.known & ~(1U << i)) | (uint32_t)is_found << i;
        if (i == entry.return_register)
            *return_slot = slot;
    }
    caller.pc = arch_code_address(caller.values[entry.return_register]);
    caller.interrupted = entry.is_signal_frame;
    *all = caller;
    return is_known(all, entry.return_register) && is_known(all, DWARF_SP);
}

static bool is_at_cursor(const struct cursor *cursor)
{
    return cursor->all.pc == cursor->at.pc && cursor->all.values[DWARF_SP] == cursor->at.sp;
}

static bool catch_up(struct cursor *cursor)
{
    uintptr_t ignored;

    for (unsigned count = 0; count < MOST_FRAMES_AGAIN && !is_at_cursor(cursor); count++)
        if (!step(cursor, &ignored))
            return false;
    return is_at_cursor(cursor);
}

/* Code without tables lay in between, so only what every step keeps is known. */
static void take_from_cursor(struct all_registers *all, const struct cursor *cursor)
{
    all->pc = cursor->at.pc;
    all->interrupted = cursor->interrupted;
    all->values[DWARF_SP] = cursor->at.sp;
    all->values[DWARF_FP] = cursor->at.fp;
    all->values[DWARF_RETURN] = ARCH_CALL_PUSHES_RETURN ? cursor->at.pc : cursor->at.link;
    all->known = 1U << DWARF_SP | 1U << DWARF_FP | 1U << DWARF_RETURN;
}

bool all_registers_step(struct cursor *cursor, uintptr_t *return_slot)
{
    struct all_registers *all = &cursor->all;

    if (cursor->signal || !all->pc) {
        all->interrupted = true;
        if (cursor->signal)
            take_from_signal(all, cursor->signal);
        else
            take_from_here(all);
        cursor->signal = NULL;
    }
    if (!catch_up(cursor))
        take_from_cursor(all, cursor);
    return step(cursor, return_slot);
}
