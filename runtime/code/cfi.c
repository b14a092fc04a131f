#include "code/cfi.h"

#include <elf.h>
#include <sys/auxv.h>

#include "base/work_stack.h"
#include "code/cfi_row.h"
#include "code/dwarf.h"
#include "code/modules.h"
#include "code/moved.h"
#include "code/stubs.h"
#include "code/unwind.h"

#define CACHE_BITS 12
#define SLOT_MASK 0x3fff

/* Threads share this without a lock: a torn entry fails its check. */
static struct cached {
    uint64_t check, bits;
} rules[1 << CACHE_BITS], starts[1 << CACHE_BITS];
static uint64_t cache_salt;

/* 0 if the place is no slot. */
static uint32_t slot_of(const struct cfi_row *row, struct cfi_place place)
{
    uint64_t from_bottom = (uint64_t)(row->cfa_offset + place.value);

    if (place.how != CFI_AT_OFFSET || place.value > 0 || place.value % 8 != 0)
        return 0;
    if ((uint32_t) - (place.value / 8) < CFI_SLOT_FROM_BOTTOM)
        return (uint32_t) - (place.value / 8);
    return from_bottom / 8 < CFI_SLOT_FROM_BOTTOM && !row->cfa_expression
               ? CFI_SLOT_FROM_BOTTOM | (uint32_t)(from_bottom / 8)
               : 0;
}

/* gcc's realigned frames are common enough to have a short rule. */
static bool is_loaded_via_fp(const struct eh_entry *entry, const struct cfi_row *row,
                             int32_t *offset)
{
    enum { OP_DEREF = 0x06, OP_FROM_FP = 0x70 + DWARF_FP };
    static const uint8_t at_fp[] = {2, OP_FROM_FP, 0};
    const struct cfi_place fp = row->registers[DWARF_FP];
    const uint8_t *at = row->cfa_expression;
    uint64_t length = dwarf_uleb(&at);
    const uint8_t *end = at + length;

    if (!length || *at++ != OP_FROM_FP)
        return false;
    *offset = (int32_t)dwarf_sleb(&at);
    return at + 1 == end && *at == OP_DEREF && fp.how == CFI_AT_EXPRESSION &&
           __builtin_memcmp(entry->own + fp.value, at_fp, sizeof at_fp) == 0;
}

static union cfi_rule rule_from(const struct eh_entry *entry, const struct cfi_row *row)
{
    const struct cfi_place back = row->registers[entry->return_register],
                           fp = row->registers[DWARF_FP];
    const union cfi_rule general = {.kind = CFI_GENERAL};
    union cfi_rule rule = {.offset = (int32_t)row->cfa_offset,
                           .fp_slot = slot_of(row, fp) & SLOT_MASK,
                           .return_slot = slot_of(row, back) & SLOT_MASK};

    if (back.how == CFI_UNDEFINED)
        return (union cfi_rule){.kind = CFI_OUTERMOST};
    if (entry->is_signal_frame || entry->return_register != DWARF_RETURN ||
        row->registers[DWARF_SP].how != CFI_SAME || (back.how != CFI_SAME && !rule.return_slot))
        return general;
    if (row->cfa_expression) {
        rule.kind = CFI_LOADED_VIA_FP;
        return is_loaded_via_fp(entry, row, &rule.offset) ? rule : general;
    }
    if (fp.how != CFI_SAME && fp.how != CFI_UNDEFINED && !rule.fp_slot)
        return general;
    rule.kind = row->cfa_register == DWARF_SP ? CFI_FROM_SP : CFI_FROM_FP;
    return row->cfa_register == DWARF_SP || row->cfa_register == DWARF_FP ? rule : general;
}

/* glibc's resolver of lazy calls on aarch64 has two words in its frame that the PLT has pushed. Its
 * table leaves them out, and so has the return address above the CFA. */
static bool is_resolver(const struct eh_entry *entry, uintptr_t pc)
{
    struct cfi_row row;

    /* The table has nothing to say of a landing pad. */
    if (ARCH_CALL_PUSHES_RETURN || !cfi_row_at(entry, MAX(pc, entry->start + 4), &row))
        return false;
    const struct cfi_place back = row.registers[DWARF_RETURN];
    return !row.cfa_expression && row.cfa_register == DWARF_SP && back.how == CFI_AT_OFFSET &&
           back.value == 8;
}

static union cfi_rule rule_of_resolver(const struct cfi_row *row)
{
    int32_t size = (int32_t)row->cfa_offset + 16;

    return (union cfi_rule){.kind = CFI_FROM_SP, .offset = size, .return_slot = size > 0};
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

/* The loader's first instructions, which run the libraries' constructors, have no entry either. */
static bool is_start_of_loader(uintptr_t pc)
{
    enum { LONGEST = 128 };
    const Elf64_Ehdr *loader = (const Elf64_Ehdr *)getauxval(AT_BASE);

    return loader && pc - ((uintptr_t)loader + loader->e_entry) < LONGEST;
}

uintptr_t cfi_described_as(uintptr_t pc)
{
    const struct stub *stub = stubs_at(pc);

    return moved_origin(stub ? stub->described_as : pc);
}

static NOINLINE uint64_t compute_rule(uintptr_t pc)
{
    struct eh_entry entry;
    struct cfi_row row;
    bool found = eh_frame_find(pc = cfi_described_as(pc), &entry);
    union cfi_rule rule = {.kind = CFI_UNKNOWN};

    /* The trampoline's entry may start one instruction early. */
    if (found
            ? entry.is_signal_frame && (is_sigreturn(entry.start) || is_sigreturn(entry.start + 1))
            : is_sigreturn(pc))
        rule.kind = CFI_SIGNAL;
    else if (found && cfi_row_at(&entry, pc, &row))
        rule = is_resolver(&entry, pc) ? rule_of_resolver(&row) : rule_from(&entry, &row);
    else if (!found && is_start_of_loader(pc))
        rule.kind = CFI_OUTERMOST;
    return rule.bits;
}

static NOINLINE uint64_t compute_start(uintptr_t pc)
{
    struct eh_entry entry;

    const struct stub *stub = stubs_at(pc);
    uintptr_t owner = moved_function(stub ? stub->described_as : pc);

    if (owner)
        return owner;
    return eh_frame_find(cfi_described_as(pc), &entry) ? entry.start : 0;
}

/* The file of an object can be read for more tables only once it is on record. */
static NOINLINE bool may_be_found_later(uintptr_t pc)
{
    struct image image;

    return !modules_at(pc) && image_find_without_lock(pc, &image);
}

INLINE uint64_t through_cache(struct cached *cache, uint64_t (*compute)(uintptr_t), uintptr_t pc)
{
    uint64_t key = scatter(pc) + load_relaxed(&cache_salt);
    struct cached *entry = &cache[scatter(pc) >> (64 - CACHE_BITS)];
    uint64_t bits = load_relaxed(&entry->bits);

    if ((load_relaxed(&entry->check) ^ bits) == key)
        return bits;
    bits = ON_WORK_STACK(compute, pc);
    if (!bits && may_be_found_later(pc))
        return 0;
    __atomic_store_n(&entry->bits, bits, __ATOMIC_RELAXED);
    __atomic_store_n(&entry->check, key ^ bits, __ATOMIC_RELAXED);
    return bits;
}

union cfi_rule cfi_rule_at(uintptr_t pc)
{
    return (union cfi_rule){.bits = through_cache(rules, compute_rule, pc)};
}

uintptr_t cfi_function_at(uintptr_t pc)
{
    return through_cache(starts, compute_start, pc);
}

void cfi_forget(void)
{
    atomic_add(&cache_salt, 1);
}
