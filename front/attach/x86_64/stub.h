/* The code that a borrowed thread runs. It is copied into the padding after a module's code, and
 * every way through it leads the thread back to where it was, with a tracer or without. */
#ifndef FRONT_ATTACH_STUB_H
#define FRONT_ATTACH_STUB_H

/* The stack that the stub maps. Texts for the calls lie at its far end. */
#define STUB_STACK_SIZE 0x80000
#define STUB_RED_ZONE 128

#ifndef __ASSEMBLER__
#include <stdint.h>

/* Where the thread goes back to. It lies just below the red zone, with %rsp pointing to it. */
struct stub_frame {
    uint64_t signal_mask; /* the stub fills this in */
    uint64_t rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15, flags, rip;
};

/* What the stub pushes when it has caught a return. */
struct stub_caught_frame {
    uint64_t r11, rcx, rax, rip;
};

/* Each name in the past tense follows a system call, at whose end the tracer takes over. */
extern const char stub_start[], stub_end[],
    /* Takes a frame, and __errno_location in %r15. Leaves its stack's start in %rbx. */
    stub_enter[], stub_asked[], stub_unmapped[],
    /* From `asked`: calls %r12, and asks again with the result in %r13. */
    stub_call[],
    /* Takes a frame at %rbp. Makes the call in the registers, and adds its count to the frame's. */
    stub_finish_transfer[],
    /* Stands in for a return address, which has been put at `return_address`. */
    stub_catch[], stub_caught[], stub_return_address[],
    /* A callback that ends dl_iterate_phdr. */
    stub_return_one[];
#endif

#endif
