#include "base/alternate.h"

#include <errno.h>

THREAD_LOCAL stack_t alternate;

bool alternate_is_in_use(void)
{
    int saved = errno;
    stack_t state;
    bool is_on = alternate_holds(CALLER_SP()) ||
                 (sigaltstack(NULL, &state) == 0 && (state.ss_flags & SS_ONSTACK));

    errno = saved;
    return is_on;
}
