#include "features/signals/masks.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/attached.h"
#include "base/lock.h"
#include "features/signals/actions.h"
#include "record/gate.h"

#define MAY_BE_SPARED (SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGTRAP))
#define SIGNALS_OF_LIBC (SIGNAL_BIT(SIGNAL_OF_LIBC) | SIGNAL_BIT(SIGNAL_OF_LIBC + 1))
/* The signals by which we tell one mask from another. */
#define TELLING (~(MAY_BE_SPARED | SIGNALS_OF_LIBC | SIGNALS_NEVER_BLOCKED))
/* Linux never sends this. It sets a handler's mask apart where nothing else does. */
#define MARKER SIGNAL_BIT(SIGSTKFLT)

/* The masks that the program has believed in, the latest first. */
static THREAD_LOCAL uint64_t remembered[6];
static uint64_t wanted_open, ever_spared;

void masks_want_open(int signal, bool is_wanted)
{
    uint64_t bit = attached.is_late ? 0 : SIGNAL_BIT(signal);

    store_release(&wanted_open, is_wanted ? wanted_open | bit : wanted_open & ~bit);
}

static uint64_t needed(void)
{
    return load_relaxed(&wanted_open) & ~(gate.value == GATE_SHUT ? SIGNAL_BIT(SIGBUS) : 0);
}

bool masks_may_hide(int signal)
{
    return load_relaxed(&ever_spared) & SIGNAL_BIT(signal);
}

uint64_t masks_set_in_kernel(int how, uint64_t mask)
{
    uint64_t old = 0;
    int saved = errno;

    syscall(SYS_rt_sigprocmask, how, &mask, &old, sizeof mask);
    errno = saved;
    return old;
}

/* A mask that we never saw is one that libc or a raw call has added to. */
uint64_t masks_believed(uint64_t in_kernel)
{
    for (size_t i = 0; i < COUNT_OF(remembered); i++)
        if (!((remembered[i] ^ in_kernel) & TELLING))
            return in_kernel | (remembered[i] & MAY_BE_SPARED);
    for (size_t i = 0; i < COUNT_OF(remembered); i++)
        if (!(remembered[i] & ~in_kernel & TELLING))
            return in_kernel | (remembered[i] & MAY_BE_SPARED);
    return in_kernel;
}

static void remember(uint64_t believed)
{
    uint64_t spared = believed & needed() & MAY_BE_SPARED;
    size_t place = 0;

    if (spared & ~load_relaxed(&ever_spared))
        atomic_or(&ever_spared, spared);
    believed &= ~MAY_BE_SPARED | load_relaxed(&ever_spared);
    while (place + 1 < COUNT_OF(remembered) && (remembered[place] ^ believed) & TELLING)
        place++;
    for (; place > 0; place--)
        store_release(&remembered[place], remembered[place - 1]);
    store_release(&remembered[0], believed);
}

uint64_t masks_disguise(uint64_t believed)
{
    if (believed & needed() & MAY_BE_SPARED)
        remember(believed);
    return believed & ~needed();
}

static uint64_t current(void)
{
    return masks_set_in_kernel(SIG_BLOCK, 0);
}

uint64_t masks_spared(void)
{
    uint64_t in_kernel = load_relaxed(&ever_spared) ? current() : UINT64_MAX;

    return masks_believed(in_kernel) & ~in_kernel;
}

void masks_inherit(uint64_t spared)
{
    if (spared)
        remember(current() | spared);
}

/* A pending signal comes as soon as it is open, so a mask that opens one is noted beforehand. */
int masks_change(int how, const sigset_t *set, sigset_t *old)
{
    mask_function *change = REAL(set_mask);
    sigset_t wanted = {{set ? MASK_OF(set) : 0}}, before = {{0}};
    uint64_t asked = MASK_OF(&wanted), believed = 0;
    bool may_open = set && (how == SIG_SETMASK || how == SIG_UNBLOCK) &&
                    (how == SIG_SETMASK ? ~asked : asked) & load_relaxed(&ever_spared);
    bool looks_first = may_open && (old || how == SIG_UNBLOCK);

    if (looks_first)
        believed = masks_believed(current());
    if (may_open)
        remember(how == SIG_SETMASK ? asked : believed & ~asked);
    if (how != SIG_UNBLOCK)
        MASK_OF(&wanted) &= ~needed();
    int error = change(how, set ? &wanted : NULL, old ? old : &before);
    if (error)
        return error;
    if (!looks_first)
        believed = masks_believed(MASK_OF(old ? old : &before));
    if (old)
        MASK_OF(old) = believed;
    if (set && !may_open)
        remember(how == SIG_SETMASK ? asked
                 : how == SIG_BLOCK ? believed | asked
                                    : believed & ~asked);
    return 0;
}

/* What the interrupted code had blocked in the kernel may be pending, and stays blocked. So does
 * SIGBUS in its own handler, where a second fault has to kill. */
void masks_enter_handler(int signal, uint64_t interrupted)
{
    uint64_t opened = needed() & ~interrupted & ~(signal == SIGBUS ? SIGNAL_BIT(SIGBUS) : 0);
    uint64_t inherited = masks_believed(interrupted) & ~interrupted;

    if (!opened && !inherited)
        return;
    uint64_t own = signal == SIGTRAP && opened & SIGNAL_BIT(SIGTRAP) ? current() : 0;
    uint64_t mask = own ? own : masks_set_in_kernel(SIG_UNBLOCK, opened);
    /* The passing mask of sigsuspend has taken the place of the interrupted one. */
    uint64_t believed = mask | (interrupted & ~mask ? 0 : inherited);
    if (!((mask ^ interrupted) & TELLING) && believed != (interrupted | inherited)) {
        masks_set_in_kernel(SIG_BLOCK, MARKER);
        believed |= MARKER;
    }
    remember(believed);
    if (own)
        masks_set_in_kernel(SIG_UNBLOCK, opened);
}

void masks_open_later(void)
{
    uint64_t mask = 0;

    for (int signal = 1; signal < NSIG; signal++)
        mask |= shield_hides_blocked(signal) ? SIGNAL_BIT(signal) : 0;
    /* Only a handler of ours blocks libc's other signal, and that mask has to last. */
    if (!(mask & needed()) || mask & SIGNAL_BIT(SIGNAL_OF_LIBC + 1))
        return;
    remember(masks_believed(mask));
    for (int signal = 1; signal < NSIG; signal++)
        if (needed() & SIGNAL_BIT(signal))
            shield_unblock_later(signal);
}

void masks_close(int signal)
{
    if (masks_spared() & SIGNAL_BIT(signal))
        masks_set_in_kernel(SIG_BLOCK, SIGNAL_BIT(signal));
}
