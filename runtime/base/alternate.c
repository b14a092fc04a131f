#include "base/alternate.h"

#include <errno.h>

#include "base/work_stack.h"

THREAD_LOCAL stack_t alternate, alternate_in_kernel;
THREAD_LOCAL char *spare_stack;

bool alternate_is_in_use(void)
{
    int saved = errno;
    uintptr_t sp = work_stack_program_sp(CALLER_SP());
    stack_t state;
    bool is_on = alternate_holds(sp) ||
                 (sigaltstack(NULL, &state) == 0 && sp - (uintptr_t)state.ss_sp < state.ss_size);

    errno = saved;
    return is_on;
}
