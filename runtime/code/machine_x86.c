#include "code/machine.h"

#ifdef __x86_64__

#include <string.h>

#include "code/image.h"
#include "code/moved.h"
#include "code/spare_registers.h"

enum {
    CALL = 0xe8,
    JUMP = 0xe9,
    SHORT_JUMP = 0xeb,
    RETURN = 0xc3,
    TEST_WITH_NUMBER = 0xa9, /* these two only set flags, and clear the carry */
    TEST_WITH_MEMORY = 0x85,
    INDIRECT = 0xff,
    CALL_BY_WORD = 0x15,
    JUMP_BY_WORD = 0x25,
    EMPTY_PREFIX = 0x40,
    CONDITIONAL = 0x0f,
    DIRECT_SIZE = 5,
    INDIRECT_SIZE = 6,
    LONGEST_THUNK = 32,
};

#define LANDING_PAD "\xf3\x0f\x1e\xfa" /* endbr64 */

typedef int32_t __attribute__((aligned(1))) any_distance;

static struct branch branch_at(uintptr_t address, uint8_t size, bool is_jump)
{
    struct branch branch = {address, size, is_jump, {0}};

    memcpy(branch.bytes, (const void *)address, size);
    return branch;
}

struct branch machine_call_before(uintptr_t return_address)
{
    const uint8_t *end = (const uint8_t *)return_address;

    if (!image_holds(return_address - INDIRECT_SIZE, INDIRECT_SIZE, PF_X))
        return (struct branch){0};
    if (end[-DIRECT_SIZE] == CALL)
        return branch_at(return_address - DIRECT_SIZE, DIRECT_SIZE, false);
    if (end[-INDIRECT_SIZE] == INDIRECT && end[-DIRECT_SIZE] == CALL_BY_WORD)
        return branch_at(return_address - INDIRECT_SIZE, INDIRECT_SIZE, false);
    return (struct branch){0};
}

struct branch machine_jump_at(uintptr_t address)
{
    const uint8_t *code = (const uint8_t *)address;

    if (code[0] == SHORT_JUMP)
        return branch_at(address, 2, true);
    if (code[0] == JUMP)
        return branch_at(address, DIRECT_SIZE, true);
    if (code[0] == INDIRECT && code[1] == JUMP_BY_WORD)
        return branch_at(address, INDIRECT_SIZE, true);
    return (struct branch){0};
}

static uintptr_t named_address(const struct branch *branch)
{
    intptr_t distance = branch->size == 2
                            ? (int8_t)branch->bytes[1]
                            : *(const any_distance *)(branch->bytes + branch->size - 4);

    return branch->address + branch->size + (uintptr_t)distance;
}

uintptr_t machine_next(const struct branch *branch)
{
    uintptr_t named = named_address(branch);

    if (branch->size != INDIRECT_SIZE)
        return named;
    return image_holds(named, sizeof named, PF_R) ? *(const uintptr_t *)named : 0;
}

static bool skip(const uint8_t **code, const char *start, size_t start_size, size_t size)
{
    bool matches = memcmp(*code, start, start_size) == 0;

    *code += matches ? size : 0;
    return matches;
}

/* The jump in a PLT entry of any linker, or in a thunk of kprf-cc's. */
static struct branch onward_jump(uintptr_t address)
{
    const uint8_t *code = (const uint8_t *)address;

    skip(&code, LANDING_PAD, 4, 4);
    skip(&code, "\x41\xbb", 2, 6);                       /* mov $index, %r11d */
    skip(&code, "\xf2", 1, 1);                           /* bnd */
    bool is_thunk = skip(&code, "\x48\x83\x3d", 3, 8) && /* cmpq $0, word; je */
                    skip(&code, "\x74", 1, 2);
    struct branch jump = machine_jump_at((uintptr_t)code);
    return is_thunk || jump.size == INDIRECT_SIZE ? jump : (struct branch){0};
}

uintptr_t machine_past_thunks(uintptr_t target)
{
    enum { MOST_JUMPS = 3 };

    for (int jumps = 0; target && jumps < MOST_JUMPS && image_holds(target, LONGEST_THUNK, PF_X);
         jumps++) {
        struct branch jump = onward_jump(target);
        if (!jump.size)
            break;
        target = machine_next(&jump);
    }
    return image_holds(target, 1, PF_X) ? target : 0;
}

int machine_jump_register(uintptr_t address)
{
    enum { JUMP_BY_REGISTER = 0xe0, REGISTER_BITS = 7, HIGH_REGISTERS = 8 };
    const uint8_t *code = (const uint8_t *)address;

    skip(&code, "\x3e", 1, 1); /* notrack */
    int first = skip(&code, "\x41", 1, 1) ? HIGH_REGISTERS : 0;
    if (code[0] != INDIRECT || (code[1] & ~REGISTER_BITS) != JUMP_BY_REGISTER)
        return -1;
    return first + (code[1] & REGISTER_BITS);
}

bool machine_leads_to(uintptr_t start, uintptr_t end)
{
    const uint8_t *code = (const uint8_t *)start;

    if (moved_function(end))
        return moved_function(end) == start;
    if (start != end && skip(&code, LANDING_PAD, 4, 4))
        skip(&code, "\x0f\x1f\x40\0", 4, 4);
    return (uintptr_t)code == end;
}

uintptr_t machine_start_before(uintptr_t hook_pc)
{
    enum { ADDRESS_PREFIX = 0x67 };
    const uint8_t *end = (const uint8_t *)hook_pc;
    bool is_direct = end[-DIRECT_SIZE] == CALL && end[-INDIRECT_SIZE] != ADDRESS_PREFIX;
    const uint8_t *call = end - (is_direct ? DIRECT_SIZE : INDIRECT_SIZE);
    bool has_landing_pad = memcmp(call - 4, LANDING_PAD, 4) == 0;
    return (uintptr_t)(has_landing_pad ? call - 4 : call);
}

static bool follows_first_argument(const uint8_t *end)
{
    return memcmp(end - 7, "\x48\x8d\x3d", 3) == 0 ||     /* lea distance(%rip), %rdi */
           memcmp(end - 7, "\x48\x8b\x3d", 3) == 0 ||     /* mov distance(%rip), %rdi */
           memcmp(end - 5, "\x48\x8b\x7c\x24", 4) == 0 || /* mov offset(%rsp), %rdi */
           memcmp(end - 4, "\x48\x8b\x7d", 3) == 0 ||     /* mov offset(%rbp), %rdi */
           end[-5] == 0xbf ||                             /* mov $address, %edi */
           ((end[-3] | 4) == 0x4c && end[-2] == 0x89 && (end[-1] & 0xc7) == 0xc7); /* a register */
}

/* One way sets the first argument and jumps into another, where only the second is still set. */
bool machine_is_merged(uintptr_t start, uintptr_t end, const struct branch *call)
{
    enum { LONGEST_MOVE = 8 };

    for (uintptr_t at = start + LONGEST_MOVE; at + DIRECT_SIZE <= end; at++) {
        const uint8_t *code = (const uint8_t *)at;
        if (*code != JUMP && *code != SHORT_JUMP)
            continue;
        const struct branch jump = machine_jump_at(at);
        if (call->address - named_address(&jump) <= LONGEST_MOVE && follows_first_argument(code))
            return true;
    }
    return false;
}

uintptr_t machine_slot(const struct branch *branch)
{
    struct branch last = *branch;

    if (last.size == DIRECT_SIZE && image_holds(named_address(&last), LONGEST_THUNK, PF_X))
        last = onward_jump(named_address(&last));
    return last.size == INDIRECT_SIZE ? named_address(&last) : 0;
}

struct branch machine_silenced(const struct branch *branch)
{
    struct branch silent = *branch;

    if (branch->is_jump ||
        (branch->size && *(const uint8_t *)(branch->address + branch->size) == RETURN))
        silent.bytes[0] = RETURN;
    else
        silent.bytes[0] = branch->size == DIRECT_SIZE ? TEST_WITH_NUMBER : TEST_WITH_MEMORY;
    return silent;
}

struct branch machine_redirected(const struct branch *branch, uintptr_t stub, bool as_call)
{
    struct branch form = *branch;
    uint8_t *end = form.bytes + form.size;

    if (form.bytes[0] != CONDITIONAL) {
        form.bytes[0] = EMPTY_PREFIX;
        end[-DIRECT_SIZE] = as_call ? CALL : JUMP;
    }
    *(any_distance *)(end - 4) = (int32_t)(stub - (form.address + form.size));
    return form;
}

struct branch machine_redirected_idle(const struct branch *branch, uintptr_t stub)
{
    struct branch idle = machine_redirected(branch, stub, false);

    idle.bytes[idle.size - DIRECT_SIZE] = TEST_WITH_NUMBER;
    return idle;
}

bool machine_may_change_live(const struct branch *branch)
{
    (void)branch;
    return true;
}

struct writer {
    uint8_t *code, *at;
    uintptr_t address; /* at which `code` will run */
    bool is_out_of_reach;
};

static uintptr_t here(const struct writer *writer)
{
    return writer->address + (uintptr_t)(writer->at - writer->code);
}

static void put_bytes(struct writer *writer, const void *bytes, size_t size)
{
    memcpy(writer->at, bytes, size);
    writer->at += size;
}

#define PUT(bytes) put_bytes(writer, bytes, sizeof(bytes) - 1)

static void put_number(struct writer *writer, uintptr_t number)
{
    *(any_distance *)writer->at = (int32_t)number;
    writer->at += 4;
}

static void put_distance(struct writer *writer, uintptr_t target)
{
    intptr_t distance = (intptr_t)(target - (here(writer) + 4));

    writer->is_out_of_reach |= distance != (int32_t)distance;
    put_number(writer, (uintptr_t)distance);
}

static void put_jump(struct writer *writer, uintptr_t target)
{
    PUT("\xe9");
    put_distance(writer, target);
}

static void put_copy_of_call(struct writer *writer, const struct branch *call)
{
    put_bytes(writer, call->bytes, call->size - 4U);
    put_distance(writer, named_address(call));
}

/* Points the short jump that ends at `jump_end` at what comes next. */
static void land(const struct writer *writer, uint8_t *jump_end)
{
    jump_end[-1] = (uint8_t)(writer->at - jump_end);
}

/* An instruction on a register, or on the word that it points at. */
static void put_with(struct writer *writer, uint8_t prefix, uint8_t operation, uint8_t modes,
                     unsigned field, unsigned base)
{
    const uint8_t bytes[] = {(uint8_t)(prefix | field / 8 << 2 | base / 8), operation,
                             (uint8_t)(modes | field % 8 << 3 | base % 8)};

    put_bytes(writer, bytes, sizeof bytes);
}

/* At a function's first instruction, the red zone below the stack pointer is free. */
#define SAVE_R11 "\x4c\x89\x5c\x24\xf8"    /* mov %r11, -8(%rsp) */
#define RESTORE_R11 "\x4c\x8b\x5c\x24\xf8" /* mov -8(%rsp), %r11 */

static void put_counting(struct writer *writer, const struct stub_plan *plan,
                         struct stub_calls *calls)
{
    enum { RSI = 6, RDI = 7, R10 = 10, R11 = 11 };
    enum { BY_INDEX = 4, WIDE = 0x48, LOAD = 0x8b, AT = 0, AT_OFFSET = 0x80, ON = 0xc0 };
    uint32_t spare = plan->keeps_registers ? spare_registers_at(plan->body) : 1U << R11;
    /* A jump may lead here too, and the hook knows it by the other registers. */
    if (plan->guard == GUARD_RETURN)
        spare &= 1U << RSI | 1U << RDI | 1U << R10 | 1U << R11;
    unsigned scratch = spare ? (unsigned)__builtin_ctz(spare) : R11;
    uintptr_t thread_pointer;

    __asm__("mov %%fs:0, %0" : "=r"(thread_pointer));
    if (!spare)
        PUT(SAVE_R11);
    PUT("\x64"); /* mov %fs:tls, scratch */
    put_with(writer, WIDE, LOAD, AT, scratch, BY_INDEX);
    PUT("\x25");
    put_number(writer, (uintptr_t)plan->tls - thread_pointer);
    put_with(writer, WIDE, LOAD, AT_OFFSET, scratch, scratch); /* mov slot(scratch), scratch */
    put_number(writer, plan->slot * sizeof(void *));
    put_with(writer, WIDE, TEST_WITH_MEMORY, ON, scratch, scratch);
    PUT("\x74?"); /* jz slow */
    uint8_t *to_slow = writer->at;
    PUT("\x66"); /* decw (scratch) */
    put_with(writer, EMPTY_PREFIX, INDIRECT, AT, 1, scratch);
    if (spare) {
        PUT("\x0f\x89"); /* jns body */
        put_distance(writer, plan->body);
    } else {
        PUT("\x78?"); /* js undo */
        uint8_t *to_undo = writer->at;
        PUT(RESTORE_R11);
        put_jump(writer, plan->body);
        land(writer, to_undo);
    }
    PUT("\x66"); /* incw (scratch) */
    put_with(writer, EMPTY_PREFIX, INDIRECT, AT, 0, scratch);
    land(writer, to_slow);
    if (!spare)
        PUT(RESTORE_R11);
    put_copy_of_call(writer, &plan->entry);
    calls->slow_return = here(writer);
}

#define LITERAL (MACHINE_LARGEST_STUB - sizeof(uintptr_t))

/* Each is 6 or 7 bytes long, so the distance of the jump after it lies in one quadword. */
static void put_guard(struct writer *writer, const struct stub_plan *plan)
{
    if (plan->guard == GUARD_REGISTER) {
        const uint8_t compare[] = {plan->guard_register < 8 ? 0x48 : 0x4c, 0x3b,
                                   (uint8_t)(plan->guard_register % 8 << 3 | 5)};
        put_bytes(writer, compare, sizeof compare); /* cmp literal(%rip), register */
        put_distance(writer, plan->address + LITERAL);
        memcpy(writer->code + LITERAL, &plan->expected, sizeof plan->expected);
        return;
    }
    if (plan->guard == GUARD_RETURN)
        PUT("\x81\x3c\x24"); /* cmpl $expected, (%rsp) */
    else if (plan->guard == GUARD_FUNCTION)
        PUT("\x81\xff"); /* cmp $expected, %edi */
    else
        PUT("\x81\xfe"); /* cmp $expected, %esi */
    put_number(writer, plan->expected);
}

static void put_miss(struct writer *writer, const struct stub_plan *plan)
{
    uintptr_t after_site = plan->site.address + plan->site.size;

    put_copy_of_call(writer, &plan->site);
    /* __kprf_through finds the jump by the hook's return address. */
    if (plan->is_tail) {
        PUT("\xc7\x44\x24\xf8"); /* movl $low, -8(%rsp) */
        put_number(writer, after_site);
        PUT("\xc7\x44\x24\xfc"); /* movl $high, -4(%rsp) */
        put_number(writer, after_site >> 32);
    }
    put_jump(writer, after_site);
}

size_t machine_make_stub(const struct stub_plan *plan, uint8_t code[static MACHINE_LARGEST_STUB],
                         struct stub_calls *calls)
{
    struct writer *writer = &(struct writer){code, code, plan->address, false};
    struct writer miss = {0};

    memset(code, ARCH_BREAKPOINT[0], MACHINE_LARGEST_STUB);
    if (plan->guard != GUARD_NONE) {
        put_guard(writer, plan);
        PUT("\x0f\x85"); /* jne miss */
        miss = *writer;
        writer->at += 4;
    }
    if (plan->entry.size)
        put_counting(writer, plan, calls);
    put_jump(writer, plan->body);
    if (plan->guard == GUARD_NONE)
        return writer->is_out_of_reach ? 0 : CACHE_LINE;
    put_distance(&miss, here(writer));
    calls->miss = (struct branch){here(&miss) - INDIRECT_SIZE, INDIRECT_SIZE, true, {0}};
    memcpy(calls->miss.bytes, miss.at - INDIRECT_SIZE, INDIRECT_SIZE);
    put_miss(writer, plan);
    return writer->is_out_of_reach ? 0 : MACHINE_LARGEST_STUB;
}

#endif
