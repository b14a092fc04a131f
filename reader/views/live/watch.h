/* Reads running processes' profiles again and again, and tells what they did in between. */
#ifndef READER_VIEWS_LIVE_WATCH_H
#define READER_VIEWS_LIVE_WATCH_H

#include "print/statistics.h"
#include "views/live/feeds.h"

enum order { BY_SELF, BY_TOTAL, BY_CALLS, BY_NAME, ORDERS };
extern const char *const order_names[ORDERS];

/* One function over the last interval. */
struct activity {
    uint32_t function; /* in the watch's profile */
    uint64_t calls, self, total;
};

struct watch {
    const struct options *options;
    struct feeds feeds;
    struct profile *whole;   /* all that they have recorded */
    struct profile *profile; /* of the interval and the threads that are shown; may be `whole` */
    bool shows_idle;
    uint32_t hidden_threads;
    uint64_t read_at_ns;
    /* Until there are two readings, and once the process has ended, the interval is its life. */
    bool is_whole_run;
    uint64_t interval_ns;
    uint64_t time, calls; /* of all functions in the interval */
    struct activity *activities;
    uint32_t activity_count;
    struct figures figures;
    int64_t *figure_changes; /* by figure */
};

uint64_t watch_clock_ns(void);

/* Takes the first reading, or complains. Call watch_close either way. */
enum status watch_open(struct watch *watch, const struct options *options);
/* Keeps the last reading if there can be no new one. Prints nothing. */
void watch_update(struct watch *watch);
void watch_close(struct watch *watch);

void watch_sort(struct watch *watch, enum order order);
/* An amount of the interval as a rate. */
uint64_t watch_per_second(const struct watch *watch, uint64_t amount);

bool watch_is_live(const struct watch *watch);

#endif
