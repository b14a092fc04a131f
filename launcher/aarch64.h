/* aarch64.
 *
 * gcc marks a function with a call of _mcount, and with -dp it names each tail call in a comment.
 * clang writes "# FEntry call", and its jumps have to be told apart by their form.
 *
 * The compiler has chosen its branches and the width of its jump tables by the distances within a
 * function, so those must not change. Each way out becomes a branch to code after the function's
 * own. A hook keeps every register but the flags. The way to it may change x16 and x17, as any call
 * may, and the function's return address waits on the stack:
 *
 *   entry, return   stp x30, x16, [sp, -16]!
 *                   bl __kprf_enter          or __kprf_exit
 *                   ldp x30, x16, [sp], 16
 *   tail call       stp x30, x16, [sp, -16]!
 *                   cmn xzr, xzr             clears the carry, in case the hook is patched out
 *                   bl __kprf_tail           or __kprf_tail_local, if the target has hooks
 *                   ldp x30, x16, [sp], 16
 *                   b.cs 1f                  if taken, the runtime has called the next line
 *                   bti c
 *                   b TARGET                 or br, but not by x17
 *                1: ret
 */
#ifndef KPRF_LAUNCHER_AARCH64_H
#define KPRF_LAUNCHER_AARCH64_H

#include "cpu.h"

#define AARCH64_GCC_MARK "bl\t_mcount"
#define AARCH64_CLANG_MARK "# FEntry call"

/* In aarch64_marks.c, which reads what the compiler wrote. aarch64_hooks.c writes. */

const struct line *aarch64_read_function(struct assembly *assembly, struct function *function);
bool aarch64_is_mark(const struct line *line);

/* The label, symbol or register that a branch goes to. */
char *aarch64_operand_of(const struct line *branch);

/* Whether only the register's value can tell if this `br` leaves its function. */
bool aarch64_may_stay(const struct assembly *assembly, const struct function *function,
                      const struct line *jump);

#endif
