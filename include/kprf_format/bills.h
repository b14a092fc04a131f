/* What each process image cost by the kernel's account, and the list of those that were too brief
 * to be worth a file. */
#ifndef KPRF_FORMAT_BILLS_H
#define KPRF_FORMAT_BILLS_H

#include "kprf_format.h"

#define KPRF_SECTION_BILL 35 /* one record */
#define KPRF_CONTENT_LEDGER 3

enum kprf_bill_flag {
    KPRF_BILL_EXECED = 1 << 0,   /* the next image with this pid goes on with its usage */
    KPRF_BILL_ATTACHED = 1 << 1, /* what came before the runtime is no part of the run */
    KPRF_BILL_BRIEF = 1 << 2,    /* it is only listed in a ledger */
};

/* All are CPU times. Like a kprf_usage, `before_ns` and `children_ns` count from the fork. */
struct kprf_bill {
    uint32_t flags; /* enum kprf_bill_flag */
    uint32_t reserved;
    uint64_t before_ns;   /* until recording began, without the runtime's own */
    uint64_t runtime_ns;  /* of the runtime's start and finish */
    uint64_t children_ns; /* of the descendants that were waited for */
    uint64_t helpers_ns;  /* the part of that which were this image's runs of kprf's helpers */
};

#define KPRF_LEDGER_STREAKS 1000

/* How many recorded runs of a program in a row were brief. Processes race for these, which can
 * only change who is recorded. */
struct kprf_streak {
    uint16_t tag, length;
};

/* The start of a file that `kprf run` makes for all its processes. Each brief one appends a
 * kprf_brief, so `header.used` is not kept: the file's length tells. It has no magic until the
 * first may come. */
struct kprf_ledger {
    struct kprf_header header;
    /* What a process pays for the runtime outside the runtime's code, or 0 if not measured. */
    uint64_t fork_ns, exec_ns;
    char host[72];
    uint32_t recorded; /* images with a file so far; KPRF_LEDGER_ALL_BRIEF during the measuring */
    uint32_t reserved;
    struct kprf_streak streaks[KPRF_LEDGER_STREAKS];
};

#define KPRF_LEDGER_ALL_BRIEF UINT32_MAX

struct kprf_brief {
    struct kprf_bill bill;
    struct kprf_usage usage;
    uint64_t start_unix_ns, elapsed_ns;
    int32_t pid, parent_pid;
    uint32_t flags; /* enum kprf_process_flag */
    uint32_t command_size;
    char command[384]; /* the start of the arguments, each ending with NUL */
};

#endif
