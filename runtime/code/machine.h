/* Reads and makes the few machine instructions that `light` needs. machine_x86.c and
 * machine_arm.c each define these for their CPU. Signal handlers may call them. */
#ifndef KPRF_MACHINE_H
#define KPRF_MACHINE_H

#include "base/arch.h"

#define MACHINE_LONGEST_BRANCH 6

#ifdef __x86_64__
#define MACHINE_STUB_SIZE 64
#define MACHINE_REACH ((uintptr_t)1 << 31)
#else
#define MACHINE_STUB_SIZE 128
#define MACHINE_REACH ((uintptr_t)1 << 27)
#endif

/* A call or a jump whose target can be told from the instruction alone. */
struct branch {
    uintptr_t address;
    uint8_t size; /* 0 if there is no such instruction */
    bool is_jump;
    uint8_t bytes[MACHINE_LONGEST_BRANCH];
};

/* The call that returns to this address, and the jump that starts at this one. Other bytes may
 * look like either, so trust one only for what its target turns out to be. */
struct branch machine_call_before(uintptr_t return_address);
struct branch machine_jump_at(uintptr_t address);

/* Where it leads, past any PLT entry or thunk. 0 if that is no loaded code. */
uintptr_t machine_target(const struct branch *branch);

/* The word that it goes through, itself or by a PLT entry. 0 if there is none. */
uintptr_t machine_slot(const struct branch *branch);

/* Each gives an instruction of the same size to put in its place. The first does nothing, or
 * returns if it was a jump. The second goes to a stub, and the third is that one made idle. */
struct branch machine_silenced(const struct branch *branch);
struct branch machine_redirected(const struct branch *branch, uintptr_t stub);
struct branch machine_redirected_idle(const struct branch *branch, uintptr_t stub);

/* A stub does this, and changes only what the call that it replaces may change:
 *     if (counts = *tls & *mask) counts[slot]++; else (*slow)();
 *     goto back; */
struct stub_plan {
    uintptr_t address, back;
    uintptr_t mask, slow; /* the addresses of two words near the stub */
    const void *tls;      /* as the calling thread sees it */
    uint32_t slot;
    bool keeps_registers;
};

void machine_make_stub(const struct stub_plan *plan, uint8_t code[static MACHINE_STUB_SIZE]);

/* On x86-64, kprf-cc follows the call of an entry hook with a pad that is jumped over. A pad can
 * count as a stub does, without the jumps there and back. It is filled only once, as a thread may
 * be inside it at any time after that. */
#define MACHINE_PAD_SIZE 39
#define MACHINE_PAD_JUMP 2

enum pad { PAD_NONE, PAD_UNUSED, PAD_COUNTS, PAD_DOES_NOTHING };

enum pad machine_pad_after(const struct branch *call);

INLINE uintptr_t machine_pad_address(const struct branch *call)
{
    return call->address + call->size + MACHINE_PAD_JUMP;
}

/* With a plan, the pad counts, and leaves its slow case to the plan's stub. Without, it is idle. */
void machine_make_pad(const struct branch *call, const struct stub_plan *plan,
                      uint8_t code[static MACHINE_PAD_SIZE]);

/* Whether a thread that was interrupted at `pc`, in the function at `start`, was held up by the
 * counting in its pad. At the pad's first instructions it was still waiting for the call and for
 * the function's code, as it would without a pad. */
bool machine_pad_delays(uintptr_t start, uintptr_t pc);

/* Forms of the call that lead into its pad, and over it. */
struct branch machine_into_pad(const struct branch *call);
struct branch machine_over_pad(const struct branch *call);

/* If `caller` goes straight to the function with this entry call, the form of it that goes past
 * the function's pad. Otherwise its size is 0. */
struct branch machine_past_pad(const struct branch *caller, const struct branch *entry);

#endif
