/* x86-64, in AT&T or Intel syntax.
 *
 * Both compilers mark a function with a call of __fentry__. gcc also marks each way out of it,
 * with a call of __return__; clang writes "# TAILCALL" beside a jump that leaves.
 *
 * The hooks keep every register but the flags, and overwrite only the red zone. The runtime
 * patches their calls while threads run, so each has a fixed form:
 *
 *   entry       call __kprf_enter    first in the function, and within an aligned quadword
 *   return      call __kprf_exit
 *               ret
 *   tail call   call __kprf_tail     or __kprf_tail_local, if the target has hooks; likewise
 *               jc __kprf_through    six bytes; if taken, the runtime calls the jump below
 *               jmp TARGET
 */
#ifndef KPRF_LAUNCHER_X86_64_H
#define KPRF_LAUNCHER_X86_64_H

#include "cpu.h"

/* In x86_64_marks.c, which reads what the compiler wrote. x86_64_hooks.c writes. */

const struct line *x86_read_function(struct assembly *assembly, struct function *function);
bool x86_is_mark(const struct line *line);

/* What follows a branch's name and its star, without a comment. */
const char *x86_operand_of(const struct line *branch);

/* The symbol that a branch names, be it through the PLT, the GOT or a local alias. For one through
 * a register, a variable or a retpoline, it is empty. */
const char *x86_target_of(const struct assembly *assembly, const struct line *branch);

#endif
