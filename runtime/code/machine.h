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

/* Each gives an instruction of the same size to put in its place. The first does nothing, or
 * returns if it was a jump. The second goes to a stub, and the third is that one made idle. */
struct branch machine_silenced(const struct branch *branch);
struct branch machine_redirected(const struct branch *branch, uintptr_t stub);
struct branch machine_redirected_idle(const struct branch *branch, uintptr_t stub);

/* A stub does this, and changes only what the call that it replaces may change:
 *     if (*gate == tls->ticket) tls->counts[slot]++; else (*slow)();
 *     goto back; */
struct stub_plan {
    uintptr_t address, back;
    uintptr_t gate, slow; /* the addresses of two words near the stub */
    const void *tls;      /* the calling thread's ticket, followed by its pointer to counts */
    uint32_t slot;
    bool keeps_registers;
};

void machine_make_stub(const struct stub_plan *plan, uint8_t code[static MACHINE_STUB_SIZE]);

#endif
