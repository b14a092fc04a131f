#include "code/machine.h"

#ifdef __x86_64__

#include <string.h>

#include "code/image.h"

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

static uintptr_t next_address(const struct branch *branch)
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

uintptr_t machine_target(const struct branch *branch)
{
    enum { MOST_JUMPS = 3 };
    uintptr_t target = branch->size ? next_address(branch) : 0;

    for (int jumps = 0; target && jumps < MOST_JUMPS && image_holds(target, LONGEST_THUNK, PF_X);
         jumps++) {
        struct branch jump = onward_jump(target);
        if (!jump.size)
            break;
        target = next_address(&jump);
    }
    return image_holds(target, 1, PF_X) ? target : 0;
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

    if (branch->is_jump)
        silent.bytes[0] = RETURN;
    else
        silent.bytes[0] = branch->size == DIRECT_SIZE ? TEST_WITH_NUMBER : TEST_WITH_MEMORY;
    return silent;
}

struct branch machine_redirected(const struct branch *branch, uintptr_t stub)
{
    struct branch jump = *branch;
    uint8_t *end = jump.bytes + jump.size;

    jump.bytes[0] = EMPTY_PREFIX;
    end[-DIRECT_SIZE] = JUMP;
    *(any_distance *)(end - 4) = (int32_t)(stub - (jump.address + jump.size));
    return jump;
}

struct branch machine_redirected_idle(const struct branch *branch, uintptr_t stub)
{
    struct branch idle = machine_redirected(branch, stub);

    idle.bytes[idle.size - DIRECT_SIZE] = TEST_WITH_NUMBER;
    return idle;
}

struct writer {
    uint8_t *at;
    uintptr_t to_address; /* added to `at`, gives the address at which the code will run */
};

static void put_bytes(struct writer *writer, const char *bytes, size_t size)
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
    put_number(writer, target - ((uintptr_t)writer->at + 4 + writer->to_address));
}

/* At a function's first instruction, the red zone below the stack pointer is free. */
#define SAVE_SCRATCH "\x4c\x89\x5c\x24\xf8"    /* mov %r11, -8(%rsp) */
#define RESTORE_SCRATCH "\x4c\x8b\x5c\x24\xf8" /* mov -8(%rsp), %r11 */
#define SLOW_CASE_OFFSET 44

static void put_counting(struct writer *writer, const struct stub_plan *plan)
{
    uintptr_t thread_pointer;

    __asm__("mov %%fs:0, %0" : "=r"(thread_pointer));
    if (plan->keeps_registers)
        PUT(SAVE_SCRATCH);
    PUT("\x64\x4c\x8b\x1c\x25"); /* mov %fs:tls, %r11 */
    put_number(writer, (uintptr_t)plan->tls - thread_pointer);
    PUT("\x4c\x85\x1d"); /* test %r11, mask(%rip) */
    put_distance(writer, plan->mask);
    PUT("\x0f\x84"); /* jz slow_case */
    put_distance(writer, plan->address + SLOW_CASE_OFFSET);
    PUT("\x49\xff\x83"); /* incq slot(%r11) */
    put_number(writer, plan->slot * sizeof(kprf_count));
    if (plan->keeps_registers)
        PUT(RESTORE_SCRATCH);
}

void machine_make_stub(const struct stub_plan *plan, uint8_t code[static MACHINE_STUB_SIZE])
{
    struct writer *writer = &(struct writer){code, plan->address - (uintptr_t)code};

    memset(code, ARCH_BREAKPOINT[0], MACHINE_STUB_SIZE);
    put_counting(writer, plan);
    PUT("\xe9"); /* jmp back */
    put_distance(writer, plan->back);

    writer->at = code + SLOW_CASE_OFFSET;
    if (plan->keeps_registers)
        PUT(RESTORE_SCRATCH);
    PUT("\xff\x15"); /* call *slow(%rip) */
    put_distance(writer, plan->slow);
    PUT("\xe9"); /* jmp back */
    put_distance(writer, plan->back);
}

/* One instruction that does nothing, of up to 11 bytes. */
#define LONGEST_NOP "\x66\x66\x2e\x0f\x1f\x84\0\0\0\0\0"
/* The start of a 7-byte one. Its other bytes may be anything, so it swallows the rest of the call
 * and the jump over the pad, which stays there for threads that return from the hook. */
#define SWALLOWING_NOP "\x0f\x1f\x80"
/* From a function's start, allowing for a landing pad or the like before the call. */
#define LATEST_PAD_END 64

static bool starts_counting(uintptr_t address)
{
    return memcmp((const void *)address, SAVE_SCRATCH "\x64\x4c", sizeof SAVE_SCRATCH + 1) == 0;
}

enum pad machine_pad_after(const struct branch *call)
{
    const uint8_t *pad = (const uint8_t *)machine_pad_address(call);

    if (call->size != DIRECT_SIZE || call->is_jump || pad[-2] != SHORT_JUMP ||
        pad[-1] != MACHINE_PAD_SIZE)
        return PAD_NONE;
    if (starts_counting((uintptr_t)pad))
        return PAD_COUNTS;
    if (memcmp(pad, LONGEST_NOP LONGEST_NOP, 2 * (sizeof LONGEST_NOP - 1)) == 0)
        return PAD_DOES_NOTHING;
    for (size_t i = 0; i < MACHINE_PAD_SIZE; i++)
        if (pad[i] != (uint8_t)ARCH_BREAKPOINT[0])
            return PAD_NONE;
    return PAD_UNUSED;
}

void machine_make_pad(const struct branch *call, const struct stub_plan *plan,
                      uint8_t code[static MACHINE_PAD_SIZE])
{
    struct writer *writer = &(struct writer){code, machine_pad_address(call) - (uintptr_t)code};

    if (plan)
        put_counting(writer, plan);
    else
        PUT(LONGEST_NOP LONGEST_NOP LONGEST_NOP "\x66\x0f\x1f\x44\0\0");
}

bool machine_pad_delays(uintptr_t start, uintptr_t pc)
{
    /* Where the instructions of put_counting() begin, from the third on. */
    static const uint8_t offsets[] = {14, 21, 27, 34};

    for (size_t i = 0; start && i < sizeof offsets; i++)
        if (pc >= start + offsets[i] && pc - start < LATEST_PAD_END &&
            starts_counting(pc - offsets[i]))
            return true;
    return false;
}

struct branch machine_into_pad(const struct branch *call)
{
    struct branch into = *call;

    memcpy(into.bytes, SWALLOWING_NOP, sizeof SWALLOWING_NOP - 1);
    return into;
}

struct branch machine_over_pad(const struct branch *call)
{
    struct branch over = *call;

    over.bytes[0] = SHORT_JUMP;
    over.bytes[1] = DIRECT_SIZE + MACHINE_PAD_SIZE;
    return over;
}

struct branch machine_past_pad(const struct branch *caller, const struct branch *entry)
{
    uintptr_t lead = caller->size == DIRECT_SIZE ? entry->address - next_address(caller) : 1;
    struct branch past = *caller;

    if (machine_pad_after(entry) == PAD_NONE ||
        (lead && (lead != 4 || memcmp((const void *)(entry->address - 4), LANDING_PAD, 4) != 0)))
        return (struct branch){0};
    *(any_distance *)(past.bytes + 1) +=
        (int32_t)lead + DIRECT_SIZE + MACHINE_PAD_JUMP + MACHINE_PAD_SIZE;
    return past;
}

#endif
