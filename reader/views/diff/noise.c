/* Turns each side's runs into one typical value, and their scatter into a bound on noise. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "views/diff/comparison.h"

/* A disturbance only ever makes a run slower, so the highest fifth is left out. */
#define RUNS_PER_OUTLIER 5
/* Trimming lowers a mean by about this many standard deviations, times the share trimmed. That
 * looks like a change if the sides lose different shares. */
#define TRIMMING_BIAS 1.6
/* Samples arrive in bunches, on the kernel's ticks. */
#define SAMPLES_OF_NOISE 4
/* The hooks' cost is calibrated, and is off by up to a tenth or so in any run. */
#define HOOK_COST_PER_NOISE 10

/* One row's values in each run of each side. */
struct series {
    uint64_t *values[QUANTITIES][SIDES];
    uint32_t runs[SIDES];
    bool is_count;       /* as opposed to a measurement or an estimate */
    uint64_t resolution; /* the least change that means anything */
};

static uint64_t mean_of(const uint64_t *values, uint32_t count)
{
    uint64_t sum = 0;

    for (uint32_t i = 0; i < count; i++)
        sum = plus(sum, values[i]);
    return count ? plus(sum, count / 2) / count : 0;
}

static int compare_values(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Student's t that chance exceeds once in a thousand times: in either direction, and in one. Past
 * the tables, the formulas are within 1% of it. */
static double two_sided_t(uint32_t freedom)
{
    static const double table[] = {0, 636.6, 31.6, 12.92, 8.61, 6.87, 5.96, 5.41, 5.04};

    return freedom < LENGTH(table) ? table[freedom] : 3.29 + (9.6 + 34.0 / freedom) / freedom;
}

static double one_sided_t(uint32_t freedom)
{
    static const double table[] = {0, 318.3, 22.33, 10.21, 7.17, 5.89, 5.21, 4.79, 4.5};

    return freedom < LENGTH(table) ? table[freedom] : 3.09 + (8.0 + 26.0 / freedom) / freedom;
}

static uint64_t rounded_up(double value)
{
    return (uint64_t)fmin(ceil(value), (double)NUMBER_MAX);
}

/* The squared deviations of sorted values, with each trimmed one counted as the highest that was
 * kept. Leaving them out would make the runs look steadier than they are. */
static double winsorized_squares(const uint64_t *values, uint32_t runs, uint32_t kept)
{
    double mean = 0, squares = 0;

    for (uint32_t i = 0; i < runs; i++)
        mean += (double)values[least(i, kept - 1)] / runs;
    for (uint32_t i = 0; i < runs; i++)
        squares += pow((double)values[least(i, kept - 1)] - mean, 2);
    return squares;
}

/* Yuen's test for trimmed means, with the sides' scatter pooled. */
static struct change compare(const struct series *series, enum quantity quantity, uint64_t doubt)
{
    struct change change = {.noise = NOT_MEASURED, .exact = series->is_count};
    double squares = 0, weight = 0, trimmed[SIDES];
    uint32_t freedom = 0;

    for (int side = 0; side < SIDES; side++) {
        uint64_t *values = series->values[quantity][side];
        uint32_t runs = series->runs[side];
        uint32_t kept = series->is_count ? runs : runs - runs / RUNS_PER_OUTLIER;
        qsort(values, runs, sizeof *values, compare_values);
        change.exact &= values[0] == values[runs - 1];
        change.values[side] = mean_of(values, kept);
        squares += winsorized_squares(values, runs, kept);
        trimmed[side] = share_of(runs - kept, runs);
        weight += 1.0 / kept;
        freedom += kept - 1;
    }
    if (freedom) {
        double bias = TRIMMING_BIAS * fabs(trimmed[OLD] - trimmed[NEW]);
        double deviation = sqrt(squares / freedom);
        change.noise =
            plus(rounded_up(deviation * (two_sided_t(freedom) * sqrt(weight) + bias)), doubt);
        change.chance_growth =
            plus(rounded_up(deviation * (one_sided_t(freedom) * sqrt(weight) + bias)), doubt);
    }
    return change;
}

static void fill_row(struct row *row, const struct series *series)
{
    uint64_t hook_cost = 0;

    for (int side = 0; side < SIDES; side++) {
        uint32_t runs = series->runs[side];
        hook_cost = greatest(hook_cost, mean_of(series->values[QUANTITY_HOOK_COST][side], runs));
        for (enum quantity quantity = QUANTITY_CALLS; quantity < QUANTITIES; quantity++)
            row->counts[quantity][side] = mean_of(series->values[quantity][side], runs);
    }
    uint64_t doubt = plus(series->resolution, hook_cost / HOOK_COST_PER_NOISE);
    row->self = compare(series, QUANTITY_SELF, doubt);
    row->total = compare(series, QUANTITY_TOTAL, doubt);
}

static uint64_t resolution_of(const struct side *side)
{
    const struct profile *sum = side->sum;
    bool sampled =
        side->metric == METRIC_CPU || (side->metric == sum->time && profile_has_sampled_times(sum));
    uint64_t period = 0;

    for (uint32_t i = 0; sampled && i < sum->process_count; i++)
        period = greatest(period, sum->processes[i].sample_period_ns);
    return scale(period, SAMPLES_OF_NOISE, 1);
}

static bool compares_counts(const struct side *side)
{
    return side->metric == METRIC_CALLS ||
           (side->metric >= METRIC_ALLOC_COUNT && side->metric < METRIC_FIRST_EVENT &&
            !metric_is_estimated(side->sum, side->metric));
}

static void clear(struct series *series)
{
    for (enum quantity quantity = 0; quantity < QUANTITIES; quantity++)
        for (int side = 0; side < SIDES; side++)
            memset(series->values[quantity][side], 0, series->runs[side] * sizeof(uint64_t));
}

static void add_to_run(struct series *series, int side, uint32_t run, const uint64_t *values)
{
    for (enum quantity quantity = 0; quantity < QUANTITIES; quantity++) {
        uint64_t *sum = &series->values[quantity][side][run];
        *sum = plus(*sum, values[quantity]);
    }
}

static int compare_rows(const void *left, const void *right, void *data)
{
    const uint32_t *rows = data;

    return COMPARE(rows[((const struct reading *)left)->identity],
                   rows[((const struct reading *)right)->identity]);
}

static struct series series_new(const struct comparison *comparison)
{
    struct series series = {.is_count = true};

    for (int i = 0; i < SIDES; i++) {
        const struct side *side = &comparison->sides[i];
        series.runs[i] = side->run_count;
        series.is_count &= compares_counts(side);
        series.resolution = greatest(series.resolution, resolution_of(side));
        for (enum quantity quantity = 0; quantity < QUANTITIES; quantity++)
            series.values[quantity][i] = allocate(side->run_count, sizeof(uint64_t));
    }
    return series;
}

static void series_free(struct series *series)
{
    for (enum quantity quantity = 0; quantity < QUANTITIES; quantity++)
        for (int i = 0; i < SIDES; i++)
            free(series->values[quantity][i]);
}

void comparison_measure_rows(const struct comparison *comparison, const struct row_set *set)
{
    struct series series = series_new(comparison);
    uint32_t next[SIDES] = {0};

    for (int i = 0; i < SIDES; i++)
        if (set->readings[i])
            qsort_r(set->readings[i], set->reading_counts[i], sizeof(struct reading), compare_rows,
                    set->row_of);
    for (uint32_t row = 0; row < set->row_count; row++) {
        clear(&series);
        for (int i = 0; i < SIDES; i++) {
            for (; set->readings[i] && next[i] < set->reading_counts[i]; next[i]++) {
                const struct reading *reading = &set->readings[i][next[i]];
                if (set->row_of[reading->identity] != row)
                    break;
                add_to_run(&series, i, comparison->sides[i].files[reading->file].run,
                           reading->values);
            }
        }
        fill_row(&set->rows[row], &series);
    }
    series_free(&series);
}

void comparison_measure(struct comparison *comparison)
{
    const struct side *sides = comparison->sides;
    struct series series = series_new(comparison);

    for (int i = 0; i < SIDES; i++)
        for (uint32_t file = 0; file < sides[i].file_count; file++)
            add_to_run(&series, i, sides[i].files[file].run, sides[i].files[file].whole);
    fill_row(&comparison->whole, &series);
    series_free(&series);
    comparison_measure_rows(comparison,
                            &(struct row_set){{sides[OLD].readings, sides[NEW].readings},
                                              {sides[OLD].reading_count, sides[NEW].reading_count},
                                              comparison->row_of_identity,
                                              comparison->rows,
                                              comparison->row_count});
}
