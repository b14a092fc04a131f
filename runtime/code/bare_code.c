#include "code/bare_code.h"

#include "code/machine.h"

#define WORD sizeof(uintptr_t)
#define MOST_INSTRUCTIONS 12
#define LARGEST_FRAME ((uintptr_t)1 << 20)

/* What the instructions from some address on do, up to where they leave the function. */
struct reading {
    union cfi_rule rule;
    bool is_linkage;
};

static bool is_readable(struct cursor *cursor, uintptr_t address)
{
    uintptr_t page = address & -SMALLEST_PAGE;

    if (!page || (page != cursor->code_page && !unwind_page_is_readable(page)))
        return false;
    cursor->code_page = page;
    return true;
}

/* Eight bytes of code, the first lowest, or 0 if they cannot be read. */
static uint64_t code_at(struct cursor *cursor, uintptr_t address)
{
    uint64_t code = 0;

    if (is_readable(cursor, address) && is_readable(cursor, address + sizeof code - 1))
        __builtin_memcpy(&code, (const void *)address, sizeof code);
    return code;
}

#ifdef __x86_64__

enum effect {
    NOTHING,
    PUSH,
    PUSH_LINK_MAP,
    POP,
    POP_FP,
    FREE_8,
    FREE_32,
    JUMP,
    JUMP_BY_WORD,
    EDGE,
    SET_FP
};

static const struct form {
    uint32_t bytes, mask;
    uint8_t size, effect;
} forms[] = {
    {0xfa1e0ff3, 0xffffffff, 4, NOTHING}, /* endbr64 */
    {0xf2, 0xff, 1, NOTHING},             /* bnd, as a prefix */
    {0x90, 0xff, 1, NOTHING},             /* nop */
    {0xbb41, 0xffff, 6, NOTHING},         /* mov $index, %r11d */
    {0x68, 0xff, 5, PUSH},                /* push $index */
    {0x5341, 0xffff, 2, PUSH},            /* push %r11 */
    {0x35ff, 0xffff, 6, PUSH_LINK_MAP},   /* push word(%rip) */
    {0x5d, 0xff, 1, POP_FP},              /* pop %rbp */
    {0x58, 0xf8, 1, POP},                 /* pop another */
    {0x5841, 0xf8ff, 2, POP},             /* pop %r8 to %r15 */
    {0xc48348, 0xffffff, 4, FREE_8},      /* add $byte, %rsp */
    {0xc48148, 0xffffff, 7, FREE_32},     /* add $word, %rsp */
    {0xe9, 0xff, 5, JUMP},                /* jmp label */
    {0x25ff, 0xffff, 6, JUMP_BY_WORD},    /* jmp *word(%rip) */
    {0xc3, 0xff, 1, EDGE},                /* ret */
    {0xc2, 0xff, 3, EDGE},                /* ret $bytes */
    {0xe5894855, 0xffffffff, 4, EDGE},    /* push %rbp; mov %rsp, %rbp */
    {0xec8b4855, 0xffffffff, 4, EDGE},    /* the same, as V8 and the JVM encode it */
    {0xe58948, 0xffffff, 3, SET_FP},      /* mov %rsp, %rbp */
    {0xec8b48, 0xffffff, 3, SET_FP},
};

static const struct form *form_of(uint64_t code)
{
    for (const struct form *form = forms; form < forms + COUNT_OF(forms); form++)
        if ((code & form->mask) == form->bytes)
            return form;
    return NULL;
}

/* The return address lies `size` bytes above the stack pointer, and the frame pointer `fp_at`. */
static union cfi_rule rule_for(int32_t size, int32_t fp_at)
{
    if (size < 0 || size % 8 || fp_at >= size || size / 8 + 1 >= (int32_t)CFI_SLOT_FROM_BOTTOM)
        return (union cfi_rule){.kind = CFI_UNKNOWN};
    return (union cfi_rule){.kind = CFI_FROM_SP,
                            .offset = size + 8,
                            .return_slot = 1,
                            .fp_slot = fp_at < 0 ? 0 : (uint32_t)((size + 8 - fp_at) / 8) & 0x1fff};
}

static struct reading read_ahead(struct cursor *cursor, uintptr_t pc)
{
    enum { PUSH_SIZE = 6, PUSHED_FOR_LOADER = 16 };
    int32_t freed = 0, fp_at = -1;

    for (unsigned count = 0; count < MOST_INSTRUCTIONS; count++) {
        uint64_t code = code_at(cursor, pc);
        const struct form *form = form_of(code);
        if (!form)
            break;
        switch (form->effect) {
        case PUSH:
            freed -= 8;
            break;
        case PUSH_LINK_MAP:
            /* The head of a lazy PLT: it hands the loader two words, and this is the second. */
            return (struct reading){rule_for(freed + PUSHED_FOR_LOADER - 8, -1), true};
        case JUMP_BY_WORD:
            form = form_of(code_at(cursor, pc - PUSH_SIZE));
            freed += form && form->effect == PUSH_LINK_MAP ? PUSHED_FOR_LOADER : 0;
            return (struct reading){rule_for(freed, fp_at), true};
        case EDGE:
            return (struct reading){rule_for(freed, fp_at), false};
        case SET_FP:
            return (struct reading){rule_for(freed + 8, freed), false};
        case POP_FP:
        case POP:
            fp_at = form->effect == POP_FP ? freed : fp_at;
            freed += 8;
            break;
        case FREE_8:
        case FREE_32:
            freed +=
                form->effect == FREE_8 ? (int8_t)(code >> 24) : (int32_t)(code >> 24) % (1 << 24);
            break;
        case JUMP:
            pc += (uintptr_t)(intptr_t)(int32_t)(code >> 8);
            break;
        default:
            break;
        }
        pc += form->size;
    }
    return (struct reading){.rule.kind = CFI_UNKNOWN};
}

/* An indirect call has 2 to 7 bytes after its prefixes. */
static bool follows_call(struct cursor *cursor, uintptr_t address)
{
    enum { CALL = 0xe8, CALL_SIZE = 5, INDIRECT_CALL = 0x10ff, INDIRECT_MASK = 0x38ff };
    uint64_t before = code_at(cursor, address - WORD);

    for (unsigned size = 2; size < WORD; size++)
        if ((before >> 8 * (WORD - size) & INDIRECT_MASK) == INDIRECT_CALL)
            return true;
    return (uint8_t)(before >> 8 * (WORD - CALL_SIZE)) == CALL;
}

#else

enum { INSTRUCTION = 4 };

static bool is_part_of_stub(uint32_t code)
{
    return (code & 0xfffff01f) == 0xd503201f || /* a hint: nop, bti or autia1716 */
           (code & 0x9f00001e) == 0x90000010 || /* adrp x16 or x17 */
           (code & 0xffc003ff) == 0xf9400211 || /* ldr x17, [x16, offset] */
           (code & 0xffc003ff) == 0x91000210;   /* add x16, x16, offset */
}

static struct reading read_ahead(struct cursor *cursor, uintptr_t pc)
{
    const uint32_t save_for_loader = 0xa9bf7bf0; /* stp x16, x30, [sp, -16]! */
    struct reading reading = {.rule.kind = CFI_FROM_SP};
    uintptr_t before = pc - INSTRUCTION;

    for (unsigned count = 0; count < 4 && is_part_of_stub((uint32_t)code_at(cursor, before));
         count++)
        before -= INSTRUCTION;
    reading.rule.offset = (uint32_t)code_at(cursor, before) == save_for_loader ? 16 : 0;
    for (unsigned count = 0; count < MOST_INSTRUCTIONS; count++, pc += INSTRUCTION) {
        uint32_t code = (uint32_t)code_at(cursor, pc);
        reading.is_linkage = (code & 0xffffffdf) == 0xd61f0200; /* br x16 or x17 */
        if (reading.is_linkage || code == 0xd65f03c0 /* ret */ ||
            (code & 0xffe07fff) == 0xa9a07bfd /* stp x29, x30, [sp, -size]! */)
            return reading;
        if (!is_part_of_stub(code) && code != save_for_loader)
            break;
    }
    return (struct reading){.rule.kind = CFI_UNKNOWN};
}

static bool follows_call(struct cursor *cursor, uintptr_t address)
{
    uint32_t code = (uint32_t)code_at(cursor, address - INSTRUCTION);

    return (code & 0xfc000000) == 0x94000000 /* bl */ ||
           (code & 0xfefff000) == 0xd63f0000 /* blr */;
}

#endif

static uintptr_t return_address_by(struct cursor *cursor, union cfi_rule rule)
{
    uintptr_t base = rule.kind == CFI_FROM_SP ? cursor->at.sp : cursor->at.fp;
    uintptr_t address = cursor->at.link;

    if (rule.return_slot && !unwind_read(cursor, base + (uintptr_t)rule.offset - WORD, &address))
        return 0;
    return arch_code_address(address);
}

/* Code that keeps no frame pointer may leave that of a caller further up. That shows if the frame
 * belongs to a function that has tables. */
static bool skips_callers(uintptr_t return_address)
{
    struct branch call = machine_call_before(return_address);
    uintptr_t callee = call.size ? machine_target(&call) : 0;
    uintptr_t start = callee ? cfi_function_at(callee) : 0;

    return start && start == callee;
}

static bool has_frame_record(struct cursor *cursor, uintptr_t return_address)
{
    uintptr_t next;

    if (follows_call(cursor, return_address))
        return !skips_callers(return_address);
    /* An interpreter may push a return address and jump, and a protection key may hide generated
     * code from a signal handler. Then only the next link can vouch for this one. */
    return return_address >= SMALLEST_PAGE && !image_holds(return_address, 1, PF_R) &&
           unwind_read(cursor, cursor->at.fp, &next) && next - cursor->at.fp - 1 < LARGEST_FRAME &&
           return_address - cursor->at.sp > LARGEST_FRAME;
}

union cfi_rule bare_code_rule(struct cursor *cursor)
{
    const union cfi_rule by_fp = {
        .kind = CFI_FROM_FP, .offset = 16, .return_slot = 1, .fp_slot = 2};
    union cfi_rule rule = read_ahead(cursor, cursor->at.pc).rule;

    if (rule.kind != CFI_UNKNOWN && follows_call(cursor, return_address_by(cursor, rule)))
        return rule;
    if (cursor->at.fp - cursor->at.sp < LARGEST_FRAME &&
        has_frame_record(cursor, return_address_by(cursor, by_fp)))
        return by_fp;
    return (union cfi_rule){.kind = CFI_UNKNOWN};
}

bool bare_code_is_linkage(struct cursor *cursor)
{
    return cursor->interrupted && read_ahead(cursor, cursor->at.pc).is_linkage;
}
