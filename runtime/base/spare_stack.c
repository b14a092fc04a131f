#include "base/spare_stack.h"

#include "base/attached.h"
#include "base/guests.h"
#include "base/lock.h"

THREAD_LOCAL char *spare_stack;

/* In spare_stack_switch.S. */
HIDDEN uint64_t spare_stack_switch(uintptr_t argument, uint64_t (*work)(uintptr_t), char *top);

/* A guest shares its host's variables, and an attach takes the stack away again. */
uint64_t spare_stack_run(uint64_t (*work)(uintptr_t argument), uintptr_t argument)
{
    if (!spare_stack || CALLER_SP() - (uintptr_t)spare_stack <= SPARE_STACK_SIZE ||
        guests_exist() || attached.is_late)
        return work(argument);
    shield_raise();
    uint64_t result = spare_stack_switch(argument, work, spare_stack + SPARE_STACK_SIZE);
    shield_lower();
    return result;
}
