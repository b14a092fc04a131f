/* The timeline's records in a merged file. Their fields are those of model/timeline.h. */
#ifndef READER_LOAD_MERGED_TIMELINE_H
#define READER_LOAD_MERGED_TIMELINE_H

#include "load/merged/format.h"

enum {
    MERGED_TIMELINE = MERGED_FIRST_OF_TIMELINE, /* one record */
    MERGED_TRACKS,
    MERGED_TRACK_CALLS, /* those of all tracks, in order */
    MERGED_SLOW_CALLS,
};

struct merged_timeline {
    uint64_t slow_ns, left_out;
};

struct merged_track {
    uint32_t thread;
    int32_t tid;
    uint64_t since_ns, until_ns, recent_calls, boot_unix_ns;
    uint32_t is_whole, call_count;
};
#define TRACK_FIELDS                                                             \
    SAME(thread), SAME(tid), SAME(since_ns), SAME(until_ns), SAME(recent_calls), \
        SAME(boot_unix_ns), SAME(is_whole)

struct merged_call {
    uint64_t start_ns, total_ns;
    uint32_t function, depth, flags, next;
};
#define CALL_FIELDS \
    SAME(start_ns), SAME(total_ns), SAME(function), SAME(depth), SAME(flags), SAME(next)

struct merged_slow_call {
    uint32_t track, call, context, flags;
    uint64_t total_ns, running_ns, off_cpu_ns, blocked_ns, preempted_ns;
};
#define SLOW_CALL_FIELDS                                                                   \
    SAME(track), SAME(call), SAME(context), SAME(flags), SAME(total_ns), SAME(running_ns), \
        SAME(off_cpu_ns), SAME(blocked_ns), SAME(preempted_ns)

#endif
