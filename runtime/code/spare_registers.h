/* Saving a register is a third of what a stub costs. No convention tells which are free, as a
 * function may have one of its own. But a function cannot need what it overwrites unread. */
#ifndef KPRF_SPARE_REGISTERS_H
#define KPRF_SPARE_REGISTERS_H

#include "base/arch.h"

/* For x86-64: a bit for each of %rax, %rcx, %rdx, %rsi, %rdi and %r8 to %r11 that the code at this
 * address overwrites before any use, on every way through it. */
uint32_t spare_registers_at(uintptr_t code);

#endif
