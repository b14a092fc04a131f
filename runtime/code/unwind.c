#include "code/unwind.h"

#include "base/probe.h"
#include "base/work_stack.h"
#include "code/bare_code.h"
#include "code/cfi.h"
#include "code/frame_index.h"

#define WORD sizeof(uintptr_t)
#define LARGEST_SEARCHED_FRAME ((size_t)16 << 20)

/* What a function started by makecontext returns to. glibc does not mark it as outermost. */
static uintptr_t coroutine_end;

void unwind_start(void)
{
    static ucontext_t probe;
    static uintptr_t stack[32];

    probe.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&probe, unwind_start, 0);
    coroutine_end = arch_return_address(&probe);
    frame_index_program();
}

NOINLINE bool unwind_page_is_readable(uintptr_t page)
{
    return probe_word(page) == PROBE_READABLE;
}

bool unwind_read(struct cursor *cursor, uintptr_t address, uintptr_t *word)
{
    if (address % WORD)
        return false;
    if (address < cursor->readable_start || address >= cursor->readable_end) {
        uintptr_t page = address & -SMALLEST_PAGE;
        if (!unwind_page_is_readable(page))
            return false;
        cursor->readable_start = page;
        cursor->readable_end = page + SMALLEST_PAGE;
    }
    *word = *(const uintptr_t *)address;
    return true;
}

static bool step_over_signal(struct cursor *cursor)
{
    enum { REGISTERS_END = 512 };
    uintptr_t context = cursor->at.sp + ARCH_SIGNAL_CONTEXT_OFFSET, ignored;

    if (!unwind_read(cursor, context, &ignored) ||
        !unwind_read(cursor, context + REGISTERS_END, &ignored))
        return false;
    cursor->signal = (const ucontext_t *)context;
    cursor->at = arch_registers(cursor->signal);
    cursor->interrupted = cursor->crossed_signal = true;
    return true;
}

static uintptr_t slot_address(union cfi_rule rule, uintptr_t cfa, uint32_t slot)
{
    if (slot & CFI_SLOT_FROM_BOTTOM)
        return cfa - (uintptr_t)rule.offset + WORD * (slot - CFI_SLOT_FROM_BOTTOM);
    return cfa - WORD * slot;
}

static bool step_to(struct cursor *cursor, struct registers caller, bool has_fixed_size,
                    uintptr_t return_slot)
{
    const struct registers *at = &cursor->at;
    bool is_on_other_stack =
        !has_fixed_size && caller.sp != at->sp && (cursor->is_bold || work_stack_is_switch(at->pc));

    if (caller.sp < at->sp + !cursor->interrupted && !is_on_other_stack)
        return false;
    cursor->left_pc = has_fixed_size ? 0 : at->pc + cursor->interrupted;
    cursor->left_sp = at->sp;
    cursor->left_fp = 0;
    cursor->return_slot = return_slot;
    cursor->at = (struct registers){arch_code_address(caller.pc), caller.sp, caller.fp, 0};
    cursor->interrupted = false;
    return true;
}

INLINE bool step_by_rule(struct cursor *cursor, union cfi_rule rule)
{
    const struct registers *at = &cursor->at;
    uintptr_t cfa = (rule.kind == CFI_FROM_SP ? at->sp : at->fp) + (uintptr_t)(intptr_t)rule.offset;
    uintptr_t pc = at->link, own_fp = at->fp, fp = own_fp;

    if (rule.kind == CFI_LOADED_VIA_FP &&
        (!unwind_read(cursor, cfa, &cfa) || !unwind_read(cursor, at->fp, &fp)))
        return false;
    uintptr_t return_slot = rule.return_slot ? slot_address(rule, cfa, rule.return_slot) : 0;
    uintptr_t fp_slot = rule.fp_slot ? slot_address(rule, cfa, rule.fp_slot) : 0;
    if ((return_slot && !unwind_read(cursor, return_slot, &pc)) ||
        (fp_slot && !unwind_read(cursor, fp_slot, &fp)) ||
        !step_to(cursor, (struct registers){pc, cfa, fp, 0}, rule.kind == CFI_FROM_SP, return_slot))
        return false;
    cursor->left_fp = rule.kind == CFI_FROM_FP ? own_fp : 0;
    cursor->left_fp_slot = cursor->fp_slot;
    cursor->fp_slot = fp_slot ? fp_slot : cursor->fp_slot;
    return true;
}

static NOINLINE bool step_by_all_registers(struct cursor *cursor)
{
    const struct all_registers *all = &cursor->all;
    uintptr_t return_slot;

    if (!all_registers_step(cursor, &return_slot) ||
        !step_to(cursor,
                 (struct registers){all->pc, all->values[DWARF_SP], all->values[DWARF_FP], 0},
                 false, return_slot))
        return false;
    cursor->interrupted = all->interrupted;
    return true;
}

static NOINLINE bool step_without_tables(struct cursor *cursor)
{
    union cfi_rule rule = bare_code_rule(cursor);

    return rule.kind != CFI_UNKNOWN && step_by_rule(cursor, rule);
}

void unwind_from_own(struct cursor *cursor, struct registers here, uintptr_t caller_sp)
{
    const struct work_stack *stack;
    uintptr_t own_sp = here.sp;

    while ((stack = work_stack_holding(here.sp)) &&
           caller_sp - here.sp > (uintptr_t)stack - here.sp)
        here = work_stack_caller(stack);
    unwind_place(cursor, here);
    cursor->interrupted = here.sp == own_sp;
    if (stack)
        unwind_trust(cursor, here.sp, (uintptr_t)stack);
}

bool unwind_step(struct cursor *cursor)
{
    union cfi_rule rule = {.kind = CFI_OUTERMOST};

    /* A return address may be the first byte of the next function. */
    if (cursor->at.pc && cursor->at.pc != coroutine_end)
        rule = cfi_rule_at(cursor->at.pc - !cursor->interrupted);
    cursor->reached_end = rule.kind == CFI_OUTERMOST;
    switch (rule.kind) {
    case CFI_OUTERMOST:
        return false;
    case CFI_SIGNAL:
        return step_over_signal(cursor);
    case CFI_UNKNOWN:
        return cursor->is_bold && step_without_tables(cursor);
    case CFI_GENERAL:
        /* Some linkers describe all forms of their PLT by an expression that fits only one. */
        return (bare_code_is_linkage(cursor) && step_without_tables(cursor)) ||
               step_by_all_registers(cursor);
    default:
        return step_by_rule(cursor, rule);
    }
}

bool unwind_by_search(struct cursor *cursor, uintptr_t return_address)
{
    uintptr_t word;

    for (uintptr_t slot = cursor->at.sp;
         slot - cursor->at.sp < LARGEST_SEARCHED_FRAME && unwind_read(cursor, slot, &word);
         slot += WORD) {
        if (arch_code_address(word) == return_address) {
            cursor->at = (struct registers){return_address, slot + WORD, 0, 0};
            cursor->interrupted = false;
            return true;
        }
    }
    return false;
}

uintptr_t unwind_function_of(uintptr_t return_address)
{
    return cfi_function_at(return_address - 1);
}
