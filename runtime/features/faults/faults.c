/* A hook's store to the mapped file raises SIGBUS if the file has been truncated, or if a full
 * disk that copies on write has no room for the page. We catch that and stop recording. Every
 * other SIGBUS goes the way that the program chose. */
#include "base/attached.h"
#include "features/signals/actions.h"
#include "process/process.h"
#include "record/feature.h"

static bool takes_fault(siginfo_t *info, ucontext_t *context)
{
    (void)context;
    if (info->si_code <= 0 || info->si_code == BUS_MCEERR_AO || !mapping_rescue(info->si_addr))
        return false;
    /* A forked child may be reading its parent's file. */
    if (gate.value && process_is_own())
        gate_lose_file();
    return true;
}

static void start(void)
{
    static const struct borrower borrower = {SIGBUS, takes_fault, NULL};

    if (!attached.is_late)
        actions_borrow(&borrower);
}

struct feature faults_feature = {.start = start};
