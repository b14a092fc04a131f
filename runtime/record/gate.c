#include "record/gate.h"

#include "base/lock.h"
#include "base/message.h"
#include "file/output.h"

_Alignas(ARCH_LARGEST_PAGE) union gate_page gate;
struct changes changes;

void gate_set(uintptr_t value)
{
    store_release(&gate.value, value);
}

void gate_lose_file(void)
{
    if (__atomic_exchange_n(&gate.value, GATE_SHUT, __ATOMIC_RELEASE) == GATE_SHUT)
        return;
    gate_set(GATE_SHUT);
    message_say("recording has stopped: %s was truncated or overwritten, or its disk is full",
                output_path());
}

bool gate_forsake_file(void)
{
    shield_raise();
    /* A handler may have forked amid the caller's check, which then mixed two files. */
    if (store_process && !store_is_intact()) {
        gate_lose_file();
        mapping_forsake();
    }
    shield_lower();
    return gate.value > GATE_SHUT;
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
