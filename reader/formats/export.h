/* What the whole-profile formats share: their metrics, and what they say about them. */
#ifndef READER_FORMATS_EXPORT_H
#define READER_FORMATS_EXPORT_H

#include "base/options.h"
#include "model/model.h"

/* The frame that stands in for callers which the profile does not hold. */
#define UNKNOWN_CALLERS_NAME "[path not recorded]"

struct metric_list {
    enum metric items[METRIC_COUNT];
    uint32_t count;
    uint32_t chosen; /* the index of --metric's */
};

/* Lists all that are worth offering, time first. Complains and returns false if --metric names
 * none of them, or if an option asks for a part of the profile, which an export cannot be. */
bool export_metrics(const struct profile *profile, const struct options *options,
                    struct metric_list *metrics);

/* The most frames that an output spells out for one path. */
uint32_t export_depth_limit(const struct options *options);

/* True if every value of the metric is an estimate. */
bool metric_is_sampled(const struct profile *profile, enum metric metric);
bool metric_is_cpu_time(const struct profile *profile, enum metric metric);

uint32_t count_estimated_functions(const struct profile *profile);

/* Whole sentences, from malloc. */
struct notes {
    char **items;
    uint32_t count;
};

/* Takes over the text. */
void notes_add(struct notes *notes, char *text);

/* Each starts with `prefix`. */
void notes_add_warnings(struct notes *notes, const char *prefix, const struct profile *profile);

/* Adds the warnings, and which metrics are estimates, for a format that cannot mark them. */
void notes_describe(struct notes *notes, const struct profile *profile,
                    const struct metric_list *metrics);

/* On stderr. */
void notes_print(const struct notes *notes);
void notes_free(struct notes *notes);

#endif
