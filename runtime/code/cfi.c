#include "code/cfi.h"

#include "code/dwarf.h"
#include "code/eh_frame.h"
#include "code/stubs.h"
#include "code/unwind.h"

#define CACHE_BITS 12
#define MAX_REMEMBERED 4
#define SLOT_MASK 0x3fff

enum instruction {
    CFA_ADVANCE_1 = 0x02,
    CFA_ADVANCE_2 = 0x03,
    CFA_ADVANCE_4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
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
    CFA_VALUE_EXPRESSION = 0x16,
    CFA_NEGATE_RETURN_SIGNING = 0x2d,
    CFA_ARGUMENTS_SIZE = 0x2e,
    /* These three carry an operand in their low bits. */
    CFA_ADVANCE = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND = 0x3f,
};

enum { OP_DEREF = 0x06, OP_BASE_REGISTER = 0x70, X86_DWARF_PC = 16 };

/* Offsets from the CFA, or one of these. */
enum { IN_REGISTER = 0, UNDEFINED = 1, UNSUPPORTED = 2 };

struct row {
    enum cfi_kind kind;
    int32_t offset, fp_at, return_at;
};

struct machine {
    const struct eh_entry *entry;
    uintptr_t location, target;
    struct row row, first_row, remembered[MAX_REMEMBERED];
    unsigned remembered_count;
};

/* Threads share this without a lock: a torn entry fails its check. */
static struct cached {
    uint64_t check, bits;
} rules[1 << CACHE_BITS], starts[1 << CACHE_BITS];
static uint64_t cache_salt;

static void set_saved(struct machine *machine, uint64_t reg, int64_t where)
{
    if (reg == DWARF_FP)
        machine->row.fp_at = (int32_t)where;
    else if (reg == DWARF_RETURN)
        machine->row.return_at = (int32_t)where;
}

static void restore(struct machine *machine, uint64_t reg)
{
    set_saved(machine, reg,
              reg == DWARF_FP ? machine->first_row.fp_at : machine->first_row.return_at);
}

static enum cfi_kind kind_for(uint64_t reg)
{
    if (reg == DWARF_SP)
        return CFI_FROM_SP;
    return reg == DWARF_FP ? CFI_FROM_FP : CFI_UNKNOWN;
}

/* Knows the two expressions that toolchains emit: a realigned frame's, and a PLT's. */
static void define_by_expression(struct machine *machine, const uint8_t *at, size_t length)
{
    enum { PLT_LENGTH = 11, PLT_STUB = 16, PLT_THRESHOLD_AT = 4, OP_LITERAL = 0x30 };
    const uint8_t *end = at + length;
    int base = *at++ - OP_BASE_REGISTER;

    machine->row.kind = CFI_UNKNOWN;
    machine->row.offset = (int32_t)dwarf_sleb(&at);
    if (base == DWARF_FP && at + 1 == end && *at == OP_DEREF) {
        machine->row.kind = CFI_LOADED_VIA_FP;
    } else if (base == DWARF_SP && length == PLT_LENGTH && *at == OP_BASE_REGISTER + X86_DWARF_PC) {
        machine->row.kind = CFI_FROM_SP;
        if ((int)(machine->target % PLT_STUB) >= at[PLT_THRESHOLD_AT] - OP_LITERAL)
            machine->row.offset += 8;
    }
}

static bool run_on_register(struct machine *machine, uint8_t code, const uint8_t **at)
{
    uint64_t reg = dwarf_uleb(at), length;

    switch (code) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_SIGNED:
        set_saved(machine, reg,
                  (int64_t)dwarf_leb(at, code == CFA_OFFSET_SIGNED) * machine->entry->data_unit);
        return true;
    case CFA_RESTORE_EXTENDED:
        restore(machine, reg);
        return true;
    case CFA_UNDEFINED:
    case CFA_SAME_VALUE:
        set_saved(machine, reg, code == CFA_UNDEFINED ? UNDEFINED : IN_REGISTER);
        return true;
    case CFA_REGISTER:
        dwarf_uleb(at);
        set_saved(machine, reg, UNSUPPORTED);
        return true;
    case CFA_EXPRESSION:
    case CFA_VALUE_EXPRESSION:
        length = dwarf_uleb(at);
        *at += length;
        set_saved(machine, reg, UNSUPPORTED);
        return true;
    case CFA_DEFINE:
        machine->row.offset = (int32_t)dwarf_uleb(at);
        machine->row.kind = kind_for(reg);
        return true;
    case CFA_DEFINE_REGISTER:
        machine->row.kind = kind_for(reg);
        return true;
    default:
        return false;
    }
}

static bool run_long_form(struct machine *machine, uint8_t code, const uint8_t **at)
{
    uint64_t length;

    switch (code) {
    case 0:
    case CFA_NEGATE_RETURN_SIGNING:
        return true;
    case CFA_ADVANCE_1:
    case CFA_ADVANCE_2:
    case CFA_ADVANCE_4:
        machine->location +=
            dwarf_fixed(at, 1U << (code - CFA_ADVANCE_1)) * machine->entry->code_unit;
        return true;
    case CFA_REMEMBER:
        if (machine->remembered_count == MAX_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = machine->row;
        return true;
    case CFA_RECALL:
        if (machine->remembered_count == 0)
            return false;
        machine->row = machine->remembered[--machine->remembered_count];
        return true;
    case CFA_DEFINE_OFFSET:
        machine->row.offset = (int32_t)dwarf_uleb(at);
        return true;
    case CFA_DEFINE_EXPRESSION:
        length = dwarf_uleb(at);
        define_by_expression(machine, *at, length);
        *at += length;
        return true;
    case CFA_ARGUMENTS_SIZE:
        dwarf_uleb(at);
        return true;
    default:
        return run_on_register(machine, code, at);
    }
}

static bool run(struct machine *machine, const uint8_t *at, const uint8_t *end)
{
    while (at < end && machine->location <= machine->target) {
        uint8_t code = *at++, operand = code & CFA_OPERAND;
        if (code >= CFA_RESTORE)
            restore(machine, operand);
        else if (code >= CFA_OFFSET)
            set_saved(machine, operand, (int64_t)dwarf_uleb(&at) * machine->entry->data_unit);
        else if (code >= CFA_ADVANCE)
            machine->location += operand * machine->entry->code_unit;
        else if (!run_long_form(machine, code, &at))
            return false;
    }
    return true;
}

/* 0 if the place is no slot. */
static uint32_t slot_of(struct row row, int32_t where)
{
    uint64_t from_bottom = (uint64_t)((int64_t)row.offset + where);

    if (where > 0 || where % 8 != 0)
        return 0;
    if ((uint32_t) - (where / 8) < CFI_SLOT_FROM_BOTTOM)
        return (uint32_t) - (where / 8);
    return from_bottom / 8 < CFI_SLOT_FROM_BOTTOM
               ? CFI_SLOT_FROM_BOTTOM | (uint32_t)(from_bottom / 8)
               : 0;
}

static union cfi_rule rule_from(struct row row)
{
    union cfi_rule rule = {.bits = 0};

    if (row.return_at == UNDEFINED) {
        rule.kind = CFI_OUTERMOST;
    } else if (row.return_at == IN_REGISTER || slot_of(row, row.return_at)) {
        rule.kind = row.kind & 7;
        rule.offset = row.offset;
        rule.return_slot = slot_of(row, row.return_at) & SLOT_MASK;
        rule.fp_slot = slot_of(row, row.fp_at) & SLOT_MASK;
    }
    return rule;
}

/* aarch64's signal trampoline has no entry, and under qemu no module. `pc` may be a return address
 * less one. */
static bool is_sigreturn(uintptr_t pc)
{
    uintptr_t start = ROUND_UP(pc, 4);

    return unwind_page_is_readable(start & -SMALLEST_PAGE) &&
           unwind_page_is_readable((start + 7) & -SMALLEST_PAGE) &&
           __builtin_memcmp((const void *)start, ARCH_SIGRETURN, 8) == 0;
}

/* A stub leaves the stack alone, so it unwinds as the call that it stands in for. */
static uintptr_t outside_stubs(uintptr_t pc)
{
    const struct stub *stub = stubs_at(pc);

    return stub ? stub->call : pc;
}

static union cfi_rule compute_rule(uintptr_t pc)
{
    struct eh_entry entry;
    bool found = eh_frame_find(pc, &entry);

    if (found ? entry.is_signal_frame : is_sigreturn(pc))
        return (union cfi_rule){.kind = CFI_SIGNAL};
    if (!found)
        return (union cfi_rule){.kind = CFI_UNKNOWN};
    struct machine machine = {.entry = &entry, .location = entry.start, .target = pc};
    if (!run(&machine, entry.common, entry.common_end))
        return (union cfi_rule){.kind = CFI_UNKNOWN};
    machine.first_row = machine.row;
    if (!run(&machine, entry.own, entry.own_end))
        return (union cfi_rule){.kind = CFI_UNKNOWN};
    return rule_from(machine.row);
}

static NOINLINE uint64_t compute_rule_bits(uintptr_t pc)
{
    return compute_rule(outside_stubs(pc)).bits;
}

static NOINLINE uint64_t compute_start(uintptr_t pc)
{
    struct eh_entry entry;

    return eh_frame_find(outside_stubs(pc), &entry) ? entry.start : 0;
}

INLINE uint64_t through_cache(struct cached *cache, uint64_t (*compute)(uintptr_t), uintptr_t pc)
{
    uint64_t key = scatter(pc) + load_relaxed(&cache_salt);
    struct cached *entry = &cache[scatter(pc) >> (64 - CACHE_BITS)];
    uint64_t bits = load_relaxed(&entry->bits);

    if ((load_relaxed(&entry->check) ^ bits) == key)
        return bits;
    bits = compute(pc);
    __atomic_store_n(&entry->bits, bits, __ATOMIC_RELAXED);
    __atomic_store_n(&entry->check, key ^ bits, __ATOMIC_RELAXED);
    return bits;
}

union cfi_rule cfi_rule_at(uintptr_t pc)
{
    return (union cfi_rule){.bits = through_cache(rules, compute_rule_bits, pc)};
}

uintptr_t cfi_function_at(uintptr_t pc)
{
    return through_cache(starts, compute_start, pc);
}

void cfi_forget(void)
{
    atomic_add(&cache_salt, 1);
}
