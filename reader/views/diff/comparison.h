/* Two sets of runs, compared function by function. */
#ifndef READER_VIEWS_DIFF_COMPARISON_H
#define READER_VIEWS_DIFF_COMPARISON_H

#include <stdio.h>

#include "base/lookup.h"
#include "base/options.h"
#include "model/model.h"

enum { OLD, NEW, SIDES };

/* The first three are of the metric that is compared. */
enum quantity {
    QUANTITY_SELF,
    QUANTITY_TOTAL,
    QUANTITY_HOOK_COST, /* what was taken off the self time for the hooks */
    QUANTITY_CALLS,
    QUANTITY_ALLOC_COUNT,
    QUANTITY_ALLOC_BYTES,
    QUANTITIES,
};

/* What is known of a function that a rebuild leaves as it was. Texts are interned. */
struct identity {
    const char *name;
    const char *file;   /* without its folder; or NULL */
    const char *module; /* without its folder; NULL for the program itself */
};

/* One function in one file. */
struct reading {
    uint32_t identity, file;
    uint64_t values[QUANTITIES];
};

struct input_file {
    uint32_t first_process; /* in the side's sum */
    uint32_t process_count;
    uint32_t run;
    uint64_t whole[QUANTITIES];
};

struct side {
    const char *input;
    struct profile *sum; /* of all its runs, finished */
    enum metric metric;
    struct input_file *files;
    struct reading *readings;
    uint32_t file_count, reading_count, run_count;
    uint32_t *rows; /* by function id of `sum` */
};

/* How one figure went from the old runs to the new. */
struct change {
    uint64_t values[SIDES]; /* in a typical run */
    uint64_t noise;         /* the change that chance explains; NOT_MEASURED with one run a side */
    bool exact;             /* a count that is the same in all runs of each side */
};

struct row {
    uint32_t functions[SIDES]; /* one of each side's sum; NO_ID if it has none */
    const char *label;
    struct change self, total;
    uint64_t counts[QUANTITIES][SIDES]; /* from QUANTITY_CALLS on: means of a run */
    bool chosen;                        /* by --name, --module and --min-share */
    bool exceeds;                       /* --fail-above */
};

struct comparison {
    const struct options *options;
    struct side sides[SIDES];
    struct lookup texts, identity_ids;
    struct identity *identities;
    uint32_t *row_of_identity;
    struct row *rows;
    uint32_t identity_count, row_count;
    struct row whole; /* the program as a whole */
    bool exceeded;
};

static inline int64_t difference(const uint64_t values[SIDES])
{
    return (int64_t)values[NEW] - (int64_t)values[OLD];
}

static inline uint64_t change_size(const struct change *change)
{
    int64_t amount = difference(change->values);

    return (uint64_t)(amount < 0 ? -amount : amount);
}

static inline bool change_is_noise(const struct change *change)
{
    return change->noise != NOT_MEASURED && !change->exact && change_size(change) <= change->noise;
}

static inline const struct function *row_function(const struct comparison *comparison,
                                                  const struct row *row, int *side)
{
    *side = row->functions[NEW] != NO_ID ? NEW : OLD;
    return &comparison->sides[*side].sum->functions[row->functions[*side]];
}

/* The steps, in order. Each is in the file of its name. */

/* sides.c: reads both inputs. Complains and returns another status if they cannot be compared. */
enum status comparison_load(struct comparison *comparison);
/* runs.c: sets each file's run, and `run_count`. */
void side_find_runs(struct side *side);
/* rows.c: gives functions that match one row. */
uint32_t comparison_identify(struct comparison *comparison, const struct profile *profile,
                             uint32_t function);
void comparison_match(struct comparison *comparison);
/* noise.c: fills in the rows' figures. */
void comparison_measure(struct comparison *comparison);
/* verdict.c: marks what exceeds --fail-above. */
void comparison_judge(struct comparison *comparison);
/* Sentences from malloc: what --fail-above found, or NULL without it; and how the whole changed. */
char *comparison_verdict(const struct comparison *comparison);
char *comparison_overview(const struct comparison *comparison);
/* True for a change beyond the noise that is also a fair part of the whole program. */
bool row_stands_out(const struct comparison *comparison, const struct row *row);
/* cautions.c: sentences on what may mislead, as summary_warnings gives them. */
char **comparison_cautions(const struct comparison *comparison);
/* report.c: the table, and in text its heading. */
enum status comparison_print(const struct comparison *comparison, FILE *out);

#endif
