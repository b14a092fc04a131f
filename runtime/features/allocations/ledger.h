/* The books of allocations: kinds, sites, and the blocks that are live. One thread at a time may
 * change them; ledger_turns.h sees to that. */
#ifndef KPRF_LEDGER_H
#define KPRF_LEDGER_H

#include "base/arch.h"

enum ledger_action {
    LEDGER_OPEN_KIND,
    LEDGER_CHARGE,
    LEDGER_RESERVE, /* a mapping that cannot be used yet */
    LEDGER_COMMIT,  /* charges a mapping, if any of it was only reserved */
    LEDGER_RELEASE,
    LEDGER_RESTORE, /* undoes a release */
    LEDGER_RESET,
    LEDGER_CLOSE, /* the process is ending: what libraries keep for themselves is released */
};

struct ledger_change {
    enum ledger_action action;
    enum kprf_alloc_source source;
    const char *kind;
    const void *block;
    uint64_t receipt;            /* to restore */
    uint64_t size;               /* the block's own; a release needs it only for a mapping */
    uint64_t bytes;              /* to charge: those that it stands for */
    struct kprf_alloc_site site; /* to charge: only what says where */
    uint64_t tick;               /* 0 unless the caller has just read the clock */
};

/* Returns 0 if nothing came of it. A release returns a receipt, with which to undo it. */
uint64_t ledger_apply(const struct ledger_change *change);

/* In a forked child. Inherited blocks stay in the parent's profile. */
void ledger_forget(void);

#endif
