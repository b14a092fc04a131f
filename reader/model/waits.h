/* What threads waited for. */
#ifndef READER_MODEL_WAITS_H
#define READER_MODEL_WAITS_H

#include <stdbool.h>

#include "kprf_format/waits.h"

struct function;
struct profile;

/* The leaf for time spent waiting for a CPU. */
#define PREEMPTED_NAME "[pre-empted]"
bool function_is_preemption(const struct function *function);

/* Calls of one libc function, for one object, behind one holder. Times are raw nanoseconds. */
struct wait {
    uint32_t tree;
    uint32_t context;        /* the call's own; NO_ID below a cut */
    uint32_t call;           /* a function */
    uint32_t waiter, holder; /* functions; NO_ID if unknown */
    uint32_t kind;           /* enum kprf_wait_kind; 0 if unknown */
    const char *object;      /* a lock's symbol or address, what a descriptor named, or NULL */
    uint64_t count, total_ns, max_ns;
    uint64_t open_count; /* of `count`, those that had not returned at the end */
    /* For open waits on a lock: the thread that had it then, in `holder`; 0 if unknown. */
    int32_t holder_tid;
    uint32_t thread; /* for an open wait, the one that is in it; otherwise NO_ID */
};

/* The waits of one function for one object, behind any holder. */
struct wait_row {
    struct wait sum;    /* `holder` has the most time; `context` is NO_ID unless by path */
    uint64_t holder_ns; /* the time behind that holder */
};

/* All zero in a profile that has none. */
struct waits {
    bool recorded;  /* some process ran with KPRF_WAITS */
    uint32_t flags; /* enum kprf_wait_summary_flag, of any process */
    struct wait *items;
    uint32_t count;
    struct wait_row *rows; /* derived: by falling total */
    uint32_t row_count;
    uint64_t total_ns; /* derived */
};

/* Adds the figures alone. */
void wait_add(struct wait *sum, const struct wait *part);

/* Returns rows by falling total, from malloc. A waiter that matches `through`, which may be NULL,
 * gives way to its caller. The profile must be finished. */
struct wait_row *waits_group(const struct profile *profile, bool by_path, const char *through,
                             uint32_t *count);

/* "lock", "condition", "join", "sleep", "poll" or "io"; NULL if unknown. */
const char *wait_kind_name(uint32_t kind);

/* The last step of profile_finish. */
void waits_finish(struct profile *profile);

#endif
