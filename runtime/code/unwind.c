#include "code/unwind.h"

#include "base/probe.h"
#include "code/cfi.h"
#include "code/eh_frame.h"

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
    eh_frame_index_program();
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
    cursor->at = arch_registers((const ucontext_t *)context);
    cursor->interrupted = cursor->crossed_signal = true;
    return true;
}

static uintptr_t slot_address(union cfi_rule rule, uintptr_t cfa, uint32_t slot)
{
    if (slot & CFI_SLOT_FROM_BOTTOM)
        return cfa - (uintptr_t)rule.offset + WORD * (slot - CFI_SLOT_FROM_BOTTOM);
    return cfa - WORD * slot;
}

static bool step_by_rule(struct cursor *cursor, union cfi_rule rule)
{
    const struct registers *at = &cursor->at;
    uintptr_t cfa = (rule.kind == CFI_FROM_SP ? at->sp : at->fp) + (uintptr_t)(intptr_t)rule.offset;
    uintptr_t pc = at->link, fp = at->fp;

    if (rule.kind == CFI_LOADED_VIA_FP &&
        (!unwind_read(cursor, cfa, &cfa) || !unwind_read(cursor, at->fp, &fp)))
        return false;
    /* A compiler goes on naming a slot that it has popped, and a hook's call overwrites that. */
    bool is_fp_saved = rule.fp_slot && slot_address(rule, cfa, rule.fp_slot) >= at->sp;
    if ((rule.return_slot &&
         !unwind_read(cursor, slot_address(rule, cfa, rule.return_slot), &pc)) ||
        (is_fp_saved && !unwind_read(cursor, slot_address(rule, cfa, rule.fp_slot), &fp)))
        return false;
    if (cfa < at->sp || (cfa == at->sp && !cursor->interrupted))
        return false;
    cursor->left_pc = rule.kind == CFI_FROM_SP ? 0 : at->pc + cursor->interrupted;
    cursor->left_sp = at->sp;
    cursor->return_slot = rule.return_slot ? slot_address(rule, cfa, rule.return_slot) : 0;
    cursor->at = (struct registers){arch_code_address(pc), cfa, fp, 0};
    cursor->interrupted = false;
    return true;
}

bool unwind_step(struct cursor *cursor)
{
    union cfi_rule rule = {.kind = CFI_OUTERMOST};

    /* A return address may be the first byte of the next function. */
    if (cursor->at.pc && cursor->at.pc != coroutine_end)
        rule = cfi_rule_at(cursor->at.pc - !cursor->interrupted);
    cursor->reached_end = rule.kind == CFI_OUTERMOST;
    if (rule.kind == CFI_UNKNOWN || rule.kind == CFI_OUTERMOST)
        return false;
    return rule.kind == CFI_SIGNAL ? step_over_signal(cursor) : step_by_rule(cursor, rule);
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
