/* Tells a tail call from a jump within a function, in the assembly that LLVM writes at link time.
 * That has no comments to say so. */
#ifndef KPRF_LAUNCHER_X86_64_JUMPS_H
#define KPRF_LAUNCHER_X86_64_JUMPS_H

#include "x86_64.h"

struct x86_jumps {
    bool has_tables;
    bool has_unseen; /* jumps within it that look like no switch */
};

enum x86_jump { JUMP_STAYS, JUMP_LEAVES, JUMP_UNKNOWN };

struct x86_jumps x86_read_jumps(const struct assembly *assembly, const struct function *function);
enum x86_jump x86_kind_of_jump(const struct assembly *assembly, const struct function *function,
                               struct x86_jumps jumps, const struct line *jump);

#endif
