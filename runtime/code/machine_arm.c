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

uintptr_t machine_target(const struct branch *branch)
{
    uint32_t instruction;

    memcpy(&instruction, branch->bytes, sizeof instruction);
    uintptr_t target = branch->size ? branch->address + with_sign(instruction, 26) * 4 : 0;
    if (image_holds(target, 3 * sizeof instruction, PF_X))
        target = past_plt(target);
    return image_holds(target, 1, PF_X) ? target : 0;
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

static uint32_t jump(uintptr_t from, uintptr_t to)
{
    return JUMP | ((uint32_t)((to - from) / 4) & ~BRANCH_MASK);
}

struct branch machine_redirected(const struct branch *branch, uintptr_t stub)
{
    return holding(branch, jump(branch->address, stub));
}

struct branch machine_redirected_idle(const struct branch *branch, uintptr_t stub)
{
    (void)stub;
    return machine_silenced(branch);
}

static uint32_t load_nearby(uint32_t destination, uintptr_t from, uintptr_t word)
{
    return 0x58000000U | ((uint32_t)((word - from) / 4) & 0x7ffff) << 5 | destination;
}

/* The hooks here are ordinary calls, so x9 to x17 are free. The count is an exclusive load and
 * store, which a signal between the two makes start again. */
void machine_make_stub(const struct stub_plan *plan, uint8_t code[static MACHINE_STUB_SIZE])
{
    const uintptr_t at = plan->address, offset_word = MACHINE_STUB_SIZE - sizeof at;
    const uintptr_t tls_offset = (uintptr_t)plan->tls - (uintptr_t)__builtin_thread_pointer();
    const uint32_t slot_offset = plan->slot * (uint32_t)sizeof(kprf_count);
    const uint32_t instructions[] = {
        load_nearby(9, at, plan->mask),            /* ldr x9, mask */
        load_nearby(11, at + 4, at + offset_word), /* ldr x11, tls_offset */
        0xd53bd04a,                                /* mrs x10, tpidr_el0 */
        0xf86b694c,                                /* ldr x12, [x10, x11] */
        0x8a09018c,                                /* and x12, x12, x9 */
        0xb400010c,                                /* cbz x12, slow */
        0x9140018c | (slot_offset >> 12) << 10,    /* add x12, x12, high, lsl 12 */
        0x9100018c | (slot_offset & 0xfff) << 10,  /* add x12, x12, low */
        0xc85f7d89,                                /* again: ldxr x9, [x12] */
        0x91000529,                                /* add x9, x9, 1 */
        0xc80b7d89,                                /* stxr w11, x9, [x12] */
        0x35ffffab,                                /* cbnz w11, again */
        jump(at + 48, plan->back),                 /* b back */
        load_nearby(16, at + 52, plan->slow),      /* slow: ldr x16, slow */
        0xd63f0200,                                /* blr x16 */
        jump(at + 60, plan->back),                 /* b back */
    };

    memset(code, 0, MACHINE_STUB_SIZE);
    memcpy(code, instructions, sizeof instructions);
    memcpy(code + offset_word, &tls_offset, sizeof tls_offset);
}

/* There are no pads here, so the rest have nothing to do. */
enum pad machine_pad_after(const struct branch *call)
{
    (void)call;
    return PAD_NONE;
}

void machine_make_pad(const struct branch *call, const struct stub_plan *plan,
                      uint8_t code[static MACHINE_PAD_SIZE])
{
    (void)call, (void)plan;
    memset(code, 0, MACHINE_PAD_SIZE);
}

bool machine_pad_delays(uintptr_t start, uintptr_t pc)
{
    (void)start, (void)pc;
    return false;
}

struct branch machine_into_pad(const struct branch *call)
{
    return *call;
}

struct branch machine_over_pad(const struct branch *call)
{
    return *call;
}

struct branch machine_past_pad(const struct branch *caller, const struct branch *entry)
{
    (void)caller, (void)entry;
    return (struct branch){0};
}

#endif
