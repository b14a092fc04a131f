#include "base/dispatch.h"

#include "base/arch.h"

enum { ALLOW, TRAP };

static THREAD_LOCAL struct {
    volatile char *selector;
    bool traps_all;
} dispatch;

void dispatch_note(bool is_on, volatile char *selector)
{
    dispatch.selector = is_on ? selector : NULL;
    dispatch.traps_all = is_on && !selector;
}

bool dispatch_is_on(void)
{
    return dispatch.selector || dispatch.traps_all;
}

bool dispatch_traps_all(void)
{
    return dispatch.traps_all;
}

bool dispatch_suspend(void)
{
    if (likely(!dispatch.selector) || *dispatch.selector != TRAP)
        return false;
    *dispatch.selector = ALLOW;
    return true;
}

void dispatch_resume(bool was_trapping)
{
    if (was_trapping)
        *dispatch.selector = TRAP;
}
