/* The latest calls of each thread, and the slowest ones.
 *
 * Times are as measured, with the hooks' cost in them. Moments are nanoseconds of CLOCK_MONOTONIC,
 * so the processes of one host share them. A finished profile has moved those of other hosts onto
 * that clock by the time of day. */
#ifndef READER_MODEL_TIMELINE_H
#define READER_MODEL_TIMELINE_H

#include <stdbool.h>
#include <stdint.h>

#define MOST_SLOW_CALLS 100

struct profile;

enum call_flag {
    CALL_OPEN = 1 << 0,      /* it had not returned when the profile was taken */
    CALL_SET_ASIDE = 1 << 1, /* its clock stopped here: at a switch of coroutines, or a pause */
    CALL_CONTINUED = 1 << 2, /* it began earlier: in another piece, or before recording did */
};

/* One call, region or wait; or one piece of it, if it was set aside. */
struct call {
    uint64_t start_ns, total_ns;
    uint32_t function;
    uint32_t depth; /* how many calls of the track lie around it */
    uint32_t flags; /* enum call_flag */
    uint32_t next;  /* its next piece, later in the track; or NO_ID */
};

/* One thread's calls. They nest properly and are in depth-first order, which is that of their
 * starts. Threads past KPRF_MAX_THREADS share a `thread`, but not a track. */
struct track {
    uint32_t thread;
    int32_t tid;
    /* No timed call is missing between these two. Before, there are only slow calls, and calls
     * around others. */
    uint64_t since_ns, until_ns;
    uint64_t recent_calls; /* how many lie between them */
    uint64_t boot_unix_ns; /* the time of day at which its clock was 0 */
    bool is_whole;         /* none was overwritten */
    /* Only the trace, HTML and merged formats get all; the others, those of slow calls. */
    struct call *calls;
    uint32_t call_count;
};

enum slow_flag {
    SLOW_PINNED = 1 << 0,    /* KPRF_TIME names its function */
    SLOW_TRUNCATED = 1 << 1, /* some of the calls in it were overwritten */
    SLOW_OPEN = 1 << 2,
    SLOW_OUTLIER = 1 << 3, /* far longer than the other calls on its path */
    SLOW_USUAL = 1 << 4,   /* blocked, as its path always is; left out if there is an outlier */
    SLOW_ROUTINE = 1 << 5, /* a loop or an idle wait; left out if there is anything else */
    SLOW_HUNG = 1 << 6,    /* still open at a kill, or stuck behind a lock; it leads the list */
    SLOW_STUCK = 1 << 7,   /* the latter, which leads those */
};

struct slow_call {
    uint32_t track, call; /* its first piece */
    uint32_t context;     /* NO_ID if its path is unknown */
    uint32_t flags;       /* enum slow_flag */
    uint64_t total_ns;    /* of all its pieces */
    /* Each is a lower bound, or NOT_MEASURED. The first two may leave a rest that is unknown; the
     * last two are parts of `off_cpu_ns`. */
    uint64_t running_ns, off_cpu_ns, blocked_ns, preempted_ns;
};

/* As enum kprf_detail_kind. */
enum detail_role { DETAIL_LABEL, DETAIL_ARGUMENT, DETAIL_RESULT, DETAIL_KINDS };
enum value_form { VALUE_UNKNOWN, VALUE_NUMBER, VALUE_WORD, VALUE_TEXT, VALUE_FORMS };

/* A call's label, one of its arguments, or its result. Each piece of the call has them. */
struct detail {
    uint32_t track, call;
    uint32_t kind, form;
    const char *name, *value; /* a number is written as JSON would have it */
};

/* All zero in a profile that has none. */
struct timeline {
    bool recorded;
    uint64_t slow_ns;  /* the lowest KPRF_SLOW; 0 if no process had one */
    uint64_t left_out; /* loops and idle waits above it */
    struct track *tracks;
    struct slow_call *slow_calls; /* hung ones, KPRF_TIME's, then the slowest first */
    struct detail *details;       /* by track, call and kind */
    uint32_t track_count, slow_call_count, detail_count;
};

struct call_place {
    const struct timeline *timeline;
    uint32_t track, call;
};

static inline struct call_place slow_call_place(const struct timeline *timeline,
                                                const struct slow_call *slow)
{
    return (struct call_place){timeline, slow->track, slow->call};
}

struct detail_range {
    const struct detail *first;
    uint32_t count;
};

struct detail_range details_of(struct call_place call, enum detail_role kind);
/* -1, 0 or 1, in the order of a timeline's details. */
int details_compare(const struct detail *a, const struct detail *b);

/* Visits the calls in a slow call, over all its pieces:
 *     for (struct inside at = inside_of(timeline, slow); inside_next(&at);) */
struct inside {
    const struct call *call;
    uint32_t depth; /* 1 for a call that it made itself */
    const struct track *track;
    uint32_t piece, index;
};

struct inside inside_of(const struct timeline *timeline, const struct slow_call *slow);
bool inside_next(struct inside *at);

/* For loaders. The first takes over `track->calls`. The second orders the slow calls, leaves
 * out what their flags say, and keeps the first MOST_SLOW_CALLS. */
uint32_t timeline_add_track(struct timeline *timeline, const struct track *track);
void timeline_rank(struct timeline *timeline);

/* The last step of profile_finish. */
void timeline_finish(struct profile *profile);

#endif
