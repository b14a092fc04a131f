#include "code/machine.h"

#ifdef __aarch64__

#include <string.h>

#include "code/image.h"

#define BRANCH_MASK 0xfc000000U
#define CALL 0x94000000U
#define JUMP 0x14000000U
#define NO_OPERATION 0xd503201fU
#define RETURN 0xd65f03c0U
#define LANDING_PAD 0xd503245fU

static struct branch holding(const struct branch *branch, uint32_t instruction)
{
    struct branch other = *branch;

    memcpy(other.bytes, &instruction, sizeof instruction);
    return other;
}

static struct branch branch_at(uintptr_t address, uint32_t kind)
{
    const struct branch branch = {address, 4, kind == JUMP, {0}};

    if (address % 4 || (*(const uint32_t *)address & BRANCH_MASK) != kind)
        return (struct branch){0};
    return holding(&branch, *(const uint32_t *)address);
}

struct branch machine_call_before(uintptr_t return_address)
{
    return image_holds(return_address - 4, 4, PF_X) ? branch_at(return_address - 4, CALL)
                                                    : (struct branch){0};
}

struct branch machine_jump_at(uintptr_t address)
{
    return branch_at(address, JUMP);
}

static uintptr_t with_sign(uint64_t field, unsigned bits)
{
    return (uintptr_t)((int64_t)(field << (64 - bits)) >> (64 - bits));
}

/* A PLT entry starts with `adrp x16, page` and `ldr x17, [x16, offset]`. */
static uintptr_t past_plt(uintptr_t target)
{
    const uint32_t *code = (const uint32_t *)target;

    code += *code == LANDING_PAD;
    if ((code[0] & 0x9f00001f) != 0x90000010 || (code[1] & 0xffc003ff) != 0xf9400211)
        return target;
    uintptr_t pages = with_sign((code[0] >> 5 & 0x7ffff) << 2 | (code[0] >> 29 & 3), 21);
    uintptr_t word = ((uintptr_t)code & -SMALLEST_PAGE) + pages * SMALLEST_PAGE +
                     (code[1] >> 10 & 0xfff) * sizeof word;
    return image_holds(word, sizeof word, PF_R) ? *(const uintptr_t *)word : 0;
}

static uint32_t instruction_of(const struct branch *branch)
{
    uint32_t instruction;

    memcpy(&instruction, branch->bytes, sizeof instruction);
    return instruction;
}

uintptr_t machine_next(const struct branch *branch)
{
    return branch->address + with_sign(instruction_of(branch), 26) * 4;
}

uintptr_t machine_past_thunks(uintptr_t target)
{
    if (image_holds(target, 3 * sizeof(uint32_t), PF_X))
        target = past_plt(target);
    return image_holds(target, 1, PF_X) ? target : 0;
}

/* These two serve only the hooks of the fentry style, which aarch64 does not have. */
int machine_jump_register(uintptr_t address)
{
    (void)address;
    return -1;
}

bool machine_leads_to(uintptr_t start, uintptr_t end)
{
    return start == end;
}

uintptr_t machine_slot(const struct branch *branch)
{
    (void)branch;
    return 0;
}

struct branch machine_silenced(const struct branch *branch)
{
    return holding(branch, branch->is_jump ? RETURN : NO_OPERATION);
}

static uint32_t branch_to(uint32_t kind, uintptr_t from, uintptr_t to)
{
    return kind | ((uint32_t)((to - from) / 4) & ~BRANCH_MASK);
}

struct branch machine_redirected(const struct branch *branch, uintptr_t stub, bool as_call)
{
    return holding(branch, branch_to(as_call ? CALL : JUMP, branch->address, stub));
}

struct branch machine_redirected_idle(const struct branch *branch, uintptr_t stub)
{
    (void)stub;
    return machine_silenced(branch);
}

/* Of those that we use, the architecture allows B, BL and NOP. It does not allow RET. */
bool machine_may_change_live(const struct branch *branch)
{
    uint32_t instruction = instruction_of(branch), kind = instruction & BRANCH_MASK;

    return kind == CALL || kind == JUMP || instruction == NO_OPERATION;
}

static uint32_t load_nearby(uint32_t destination, uintptr_t from, uintptr_t word)
{
    return 0x58000000U | ((uint32_t)((word - from) / 4) & 0x7ffff) << 5 | destination;
}

static bool is_in_reach(uintptr_t stub, uintptr_t target)
{
    return MAX(stub, target) - MIN(stub, target) < MACHINE_REACH - MACHINE_LARGEST_STUB;
}

/* The hooks here are ordinary calls, so x9 to x17 are free. The count is an exclusive load and
 * store, which a signal between the two makes start again. Only an entry has stubs. */
size_t machine_make_stub(const struct stub_plan *plan, uint8_t code[static MACHINE_LARGEST_STUB],
                         struct stub_calls *calls)
{
    enum { SLOW = 60, MISS = 68, LITERALS = MACHINE_LARGEST_STUB - 16 };
    const uintptr_t at = plan->address, hook = machine_next(&plan->entry);
    const uintptr_t literals[] = {(uintptr_t)plan->tls - (uintptr_t)__builtin_thread_pointer(),
                                  plan->expected};
    const uint32_t offset = plan->slot * (uint32_t)sizeof(void *);
    const uint32_t instructions[] = {
        load_nearby(9, at, at + LITERALS + 8),                 /* ldr x9, expected */
        0x6b09003f,                                            /* cmp w1, w9 */
        plan->guard == GUARD_NONE ? NO_OPERATION : 0x540001e1, /* b.ne miss */
        load_nearby(11, at + 12, at + LITERALS),               /* ldr x11, tls_offset */
        0xd53bd04a,                                            /* mrs x10, tpidr_el0 */
        0xf86b694c,                                            /* ldr x12, [x10, x11] */
        0x9140018c | (offset >> 12) << 10,                     /* add x12, x12, high, lsl 12 */
        0xf940018c | (offset & 0xfff) / 8 << 10,               /* ldr x12, [x12, low] */
        0xb40000ec,                                            /* cbz x12, slow */
        0x485f7d89,                                            /* again: ldxrh w9, [x12] */
        0x340000a9,                                            /* cbz w9, slow */
        0x51000529,                                            /* sub w9, w9, 1 */
        0x480b7d89,                                            /* stxrh w11, w9, [x12] */
        0x35ffff8b,                                            /* cbnz w11, again */
        branch_to(JUMP, at + SLOW - 4, plan->body),
        branch_to(CALL, at + SLOW, hook),
        branch_to(JUMP, at + SLOW + 4, plan->body),
        branch_to(CALL, at + MISS, hook),
        branch_to(JUMP, at + MISS + 4, plan->body),
    };

    memset(code, 0, MACHINE_LARGEST_STUB);
    memcpy(code, instructions, sizeof instructions);
    memcpy(code + LITERALS, literals, sizeof literals);
    calls->slow_return = at + SLOW + 4;
    calls->miss = holding(&(struct branch){at + MISS, 4, false, {0}}, instructions[MISS / 4]);
    return is_in_reach(at, hook) && is_in_reach(at, plan->body) ? MACHINE_LARGEST_STUB : 0;
}

#endif
