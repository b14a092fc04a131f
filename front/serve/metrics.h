/* What /metrics says. Every counter is a sum of windows, so none falls when a worker ends or a
 * process is reset. One thread at a time may call these. */
#ifndef FRONT_SERVE_METRICS_H
#define FRONT_SERVE_METRICS_H

#include <stdio.h>

#include "remote/follow.h"

/* `options->name` picks functions, beside those of KPRF_TIME. */
struct metrics *metrics_new(const struct options *options);
void metrics_free(struct metrics *metrics);

/* Adds what the processes have done since the last time; or only those that have ended. */
void metrics_update(struct metrics *metrics, struct follower *follower, bool only_ended);
/* Whether --name has picked a function yet. */
bool metrics_has_named(const struct metrics *metrics);
void metrics_write(const struct metrics *metrics, const struct follower *follower, FILE *out);

#endif
