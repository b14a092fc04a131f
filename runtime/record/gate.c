#include "record/gate.h"

#include "code/stubs.h"

_Alignas(ARCH_LARGEST_PAGE) union gate_page gate;
struct changes changes;

void gate_set(uintptr_t value)
{
    store_release(&gate.value, value);
    stubs_set_open(value > GATE_SHUT);
}

void gate_move(void)
{
    static uintptr_t latest = GATE_FIRST;

    if (gate.value != GATE_SHUT)
        gate_set(latest += 2);
}

uint64_t gate_paused_by(uint64_t now)
{
    uint64_t stopped = store_process->stopped_tick;

    return store_process->paused_ticks + (stopped ? MAX(now, stopped) - stopped : 0);
}
