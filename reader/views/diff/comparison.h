/* Two sets of runs, compared function by function. */
#ifndef READER_VIEWS_DIFF_COMPARISON_H
#define READER_VIEWS_DIFF_COMPARISON_H

#include <stdio.h>

#include "base/lookup.h"
#include "base/options.h"
#include "model/change.h"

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

/* One function or path in one file. */
struct reading {
    uint32_t identity; /* or the path */
    uint32_t file;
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
    struct reading *readings, *path_readings;
    uint32_t file_count, reading_count, path_reading_count, run_count;
    uint32_t *rows; /* by function id of `sum` */
};

struct row {
    uint32_t functions[SIDES]; /* one of each side's sum; NO_ID if it has none */
    const char *label;
    struct change self, total;
    uint64_t counts[QUANTITIES][SIDES]; /* from QUANTITY_CALLS on: means of a run */
    bool chosen;                        /* by --name, --module and --min-share */
    bool exceeds;                       /* --fail-above */
};

/* Readings, and the rows that they add up to. */
struct row_set {
    struct reading *readings[SIDES];
    uint32_t reading_counts[SIDES];
    uint32_t *row_of; /* by a reading's identity */
    struct row *rows;
    uint32_t row_count;
};

struct path {
    uint32_t parent; /* an earlier path, or NO_ID */
    uint32_t key;    /* an identity, or once they are matched a row */
    uint32_t flags;  /* enum context_flag */
};

struct path_tree {
    struct lookup ids;
    struct path *items;
    uint32_t count;
};

struct comparison {
    const struct options *options;
    struct side sides[SIDES];
    struct lookup texts, identity_ids;
    struct identity *identities;
    uint32_t *row_of_identity;
    struct row *rows;
    uint32_t identity_count, row_count;
    struct row whole;       /* the program as a whole */
    struct path_tree paths; /* only for the page */
    bool exceeded;
};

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
void comparison_measure_rows(const struct comparison *comparison, const struct row_set *set);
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
/* From malloc: the rows that it lists, in its order. */
uint32_t *comparison_listed_rows(const struct comparison *comparison, uint32_t *count);
/* False where it shows no value. */
bool row_is_measured(const struct comparison *comparison, const struct row *row, unsigned side,
                     enum quantity quantity);
/* paths.c: the page, which compares call paths too. They are read before the file is counted. */
void comparison_read_paths(struct comparison *comparison, struct side *side,
                           const struct profile *profile, enum metric metric);
void comparison_write_page(const struct comparison *comparison, const char *verdict, FILE *out);
void comparison_free_paths(struct comparison *comparison);

#endif
