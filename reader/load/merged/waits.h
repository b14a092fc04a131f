/* The waits of a merged file. */
#ifndef READER_LOAD_MERGED_WAITS_H
#define READER_LOAD_MERGED_WAITS_H

#include "kprf_format/waits.h"
#include "load/merged/format.h"

/* One struct kprf_wait_summary, if waits were recorded. */
#define MERGED_WAIT_SUMMARY MERGED_FIRST_OF_WAITS
#define MERGED_WAITS (MERGED_FIRST_OF_WAITS + 1)

struct merged_wait {
    uint32_t tree, context, call, waiter, holder, kind;
    merged_text object;
    uint32_t reserved;
    uint64_t count, total_ns, max_ns, open_count;
};

#define WAIT_FIELDS                                                                             \
    SAME(tree), SAME(context), SAME(call), SAME(waiter), SAME(holder), SAME(kind), SAME(count), \
        SAME(total_ns), SAME(max_ns), SAME(open_count)

#endif
