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

/* The word that a PLT entry or a thunk of kprf-cc's goes through, or 0 if the code is neither. They
 * start with `adrp x16, page` and `ldr x17, [x16, offset]`. */
static uintptr_t slot_of_entry(uintptr_t address)
{
    const uint32_t *code = (const uint32_t *)address;

    if (!image_holds(address, 3 * sizeof *code, PF_X))
        return 0;
    code += *code == LANDING_PAD;
    if ((code[0] & 0x9f00001f) != 0x90000010 || (code[1] & 0xffc003ff) != 0xf9400211)
        return 0;
    uintptr_t pages = with_sign((code[0] >> 5 & 0x7ffff) << 2 | (code[0] >> 29 & 3), 21);
    return ((uintptr_t)code & -SMALLEST_PAGE) + pages * SMALLEST_PAGE +
           (code[1] >> 10 & 0xfff) * sizeof(uintptr_t);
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
    uintptr_t slot = slot_of_entry(target);

    if (slot)
        target = image_holds(slot, sizeof slot, PF_R) ? *(const uintptr_t *)slot : 0;
    return image_holds(target, 1, PF_X) ? target : 0;
}

/* Only entries have stubs here. These two answers keep calls and tail calls from getting any. */
int machine_jump_register(uintptr_t address)
{
    (void)address;
    return -1;
}

bool machine_leads_to(uintptr_t start, uintptr_t end)
{
    return start == end;
}

uintptr_t machine_start_before(uintptr_t hook_pc)
{
    return hook_pc - 3 * sizeof(uint32_t);
}

/* An address takes two instructions here, which may lie anywhere. */
bool machine_is_merged(uintptr_t start, uintptr_t end, const struct branch *call)
{
    (void)start, (void)end, (void)call;
    return false;
}

uintptr_t machine_slot(const struct branch *branch)
{
    return branch->size ? slot_of_entry(machine_next(branch)) : 0;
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

/* It takes the place of a call, so x16, x17 and x30 are free. The count is an exclusive load and
 * store, which a signal between the two makes start again. */
size_t machine_make_stub(const struct stub_plan *plan, uint8_t code[static MACHINE_LARGEST_STUB],
                         struct stub_calls *calls)
{
    enum { SLOW = 64, MISS = 72, LITERALS = MACHINE_LARGEST_STUB - 16 };
    static const uint32_t load_guarded[GUARD_REGISTER + 1] = {
        [GUARD_NONE] = NO_OPERATION,
        [GUARD_RETURN] = 0xf94003f1,    /* ldr x17, [sp] */
        [GUARD_FUNCTION] = 0xaa0003f1,  /* mov x17, x0 */
        [GUARD_CALL_SITE] = 0xaa0103f1, /* mov x17, x1 */
    };
    const uintptr_t at = plan->address, hook = machine_next(&plan->entry);
    const uintptr_t literals[] = {(uintptr_t)plan->tls - (uintptr_t)__builtin_thread_pointer(),
                                  plan->expected};
    const uint32_t offset = plan->slot * (uint32_t)sizeof(void *);
    const uint32_t instructions[] = {
        load_nearby(16, at, at + LITERALS + 8),                /* ldr x16, expected */
        load_guarded[plan->guard],                             /* into x17 */
        0x6b10023f,                                            /* cmp w17, w16 */
        plan->guard == GUARD_NONE ? NO_OPERATION : 0x540001e1, /* b.ne miss */
        load_nearby(16, at + 16, at + LITERALS),               /* ldr x16, tls_offset */
        0xd53bd051,                                            /* mrs x17, tpidr_el0 */
        0xf8706a31,                                            /* ldr x17, [x17, x16] */
        0x91400231 | (offset >> 12) << 10,                     /* add x17, x17, high, lsl 12 */
        0xf9400231 | (offset & 0xfff) / 8 << 10,               /* ldr x17, [x17, low] */
        0xb40000f1,                                            /* cbz x17, slow */
        0x485f7e30,                                            /* again: ldxrh w16, [x17] */
        0x340000b0,                                            /* cbz w16, slow */
        0x51000610,                                            /* sub w16, w16, 1 */
        0x481e7e30,                                            /* stxrh w30, w16, [x17] */
        0x35ffff9e,                                            /* cbnz w30, again */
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
