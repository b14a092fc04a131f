/* Tail calls. A function that ends with a jump stays open until its callee returns.
 *
 * If the callee has no hooks, nothing would tell when that is. So the first tail call of a chain is
 * made as an ordinary call instead, with a copy of the stack arguments: it goes "through" a frame
 * of ours, which then runs the exit hook. Later ones are plain jumps, so the stack stays bounded.
 * So are those below DEEPEST_THROUGH open calls, or deep recursion would need more stack. */
#ifndef KPRF_TAILS_H
#define KPRF_TAILS_H

#include "code/unwind.h"
#include "record/lane.h"

/* What kprf-cc knows of the callee. */
enum tail_kind {
    TAIL_ANY,
    TAIL_LOCAL,   /* has hooks */
    TAIL_CHAINED, /* the caller itself returns to our frame */
};

/* The stack arguments lie within the frame of the function's caller, so that is what is copied:
 * with no second look up to the first size, and never past the second. */
#define TAILS_QUICK_COPY 1024
#define TAILS_LARGEST_COPY 8192
#define TAILS_LONGEST_GUESS 4
/* From a tail hook's return address to the tail call; launcher/ has the forms. */
#define TAILS_JUMP_OFFSET (ARCH_CALL_PUSHES_RETURN ? 6U : 12U)
/* From a callee's `sp` to where our frame names the jump, but for the copy. */
#define TAILS_FIXED_PART (ARCH_CALL_PUSHES_RETURN ? 56U : 40U)

INLINE bool tails_go_through(const struct lane *lane, enum tail_kind kind)
{
    return kind != TAIL_CHAINED && lane->top <= lane->through_limit &&
           (kind == TAIL_LOCAL ? lane->local_goes_through : lane->goes_through);
}

/* How many bytes a call through our frame must copy, or 0 if it has to stay a jump. The cursor is
 * at the function's caller. */
uint64_t tails_size_to_copy(const struct lane *lane, const struct call *call, struct cursor cursor);

/* Where the return addresses in our frame lie. */
extern HIDDEN struct tails_returns {
    uintptr_t start, end;
} tails_returns;

INLINE bool tails_is_return(uintptr_t pc)
{
    return pc > tails_returns.start && pc < tails_returns.end;
}

/* If the cursor is in our frame, returns the address of the jump that went through it, and sets
 * where the frame keeps that. Otherwise returns 0. */
uintptr_t tails_jump_of(struct cursor cursor, uintptr_t *slot);

/* That same place, for a call that returns to our frame. The call there gives the copy's size. */
INLINE uintptr_t *tails_slot_above(const struct call *call)
{
#ifdef __x86_64__
    typedef uint32_t __attribute__((aligned(1))) any_size;
    uintptr_t room = ((const any_size *)call->call_site)[-1];
#else
    enum { SMALLEST_ROOM = 64, CALL_SPACING = 8 };
    uintptr_t room = (uintptr_t)SMALLEST_ROOM
                     << (call->call_site - tails_returns.start) / CALL_SPACING;
#endif

    return (uintptr_t *)(call->sp + room + TAILS_FIXED_PART);
}

/* A digest of the registers that kprf-cc's hook at `sp` has saved on leaving its fast path, but for
 * those that a thunk or the PLT may change. A function that was jumped to finds the jump's. */
INLINE uintptr_t tails_registers(uintptr_t sp)
{
#ifdef __x86_64__
    static const int words[] = {-2, -4, -5, -8, -9}; /* rax, rcx, rdx, r8, r9 */
#else
    static const int words[] = {-20, -19, -18, -17, -16, -15, -14, -13}; /* x2 to x9 */
#endif
    uintptr_t digest = 0;

    for (size_t i = 0; i < COUNT_OF(words); i++)
        digest = digest * 33 + ((const uintptr_t *)sp)[words[i]];
    return digest;
}

struct tails_way {
    uintptr_t starts[TAILS_LONGEST_GUESS]; /* outermost first */
    size_t count;
    uintptr_t jump; /* by which the last one left, or 0 if that is not certain */
};

/* A count-only function that made a plain jump has left no trace on the stack. But the call that
 * the cursor returns from still names it. This finds the functions between there and the machine
 * function `callee`. Signal handlers may call it. */
struct tails_way tails_way_to(const struct cursor *cursor, uintptr_t callee);
/* The same, but only the functions. Returns their number. */
size_t tails_callers(const struct cursor *cursor, uintptr_t callee,
                     uintptr_t starts[static TAILS_LONGEST_GUESS]);

/* Closes the top frames that have left by a jump at that stack pointer or below. */
void tails_close_left(struct lane *lane, uintptr_t sp);

/* Before a call is pushed: if it continues a cycle or a long chain of tail calls, closes the
 * frames that would otherwise make the tree ever deeper. Returns the context of the true caller if
 * that is then no longer the top frame's function, and else 0. */
kprf_ref tails_fold(struct lane *lane, const struct call *call);

#endif
