/* Reads each side one file at a time, keeping each file's figures and the sum of all. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "load/inlined.h"
#include "load/load.h"
#include "views/diff/preemption.h"

static const enum metric counted[QUANTITIES] = {
    [QUANTITY_CALLS] = METRIC_CALLS,
    [QUANTITY_ALLOC_COUNT] = METRIC_ALLOC_COUNT,
    [QUANTITY_ALLOC_BYTES] = METRIC_ALLOC_BYTES,
};

static struct profile *finished(struct profile *profile, const struct options *options)
{
    profile->time = options->raw ? METRIC_RAW_TIME : METRIC_TIME;
    return finish_with_inlined(profile, options);
}

static void read_function(const struct profile *profile, enum metric metric, uint32_t id,
                          uint64_t values[QUANTITIES])
{
    values[QUANTITY_SELF] = function_self(profile, metric, id);
    values[QUANTITY_TOTAL] = function_total(profile, metric, id);
    if (metric == METRIC_TIME)
        values[QUANTITY_HOOK_COST] =
            minus(function_self(profile, METRIC_RAW_TIME, id), values[QUANTITY_SELF]);
    for (enum quantity quantity = QUANTITY_CALLS; quantity < QUANTITIES; quantity++)
        values[quantity] = function_self(profile, counted[quantity], id);
}

static void take_readings(struct comparison *comparison, struct side *side,
                          const struct profile *profile, enum metric metric)
{
    struct input_file file = {.first_process = side->sum->process_count - profile->process_count,
                              .process_count = profile->process_count};

    for (uint32_t id = 0; id < profile->function_count; id++) {
        struct reading reading = {
            comparison_identify(comparison, profile, id), side->file_count, {0}};
        read_function(profile, metric, id, reading.values);
        for (enum quantity quantity = 0; quantity < QUANTITIES; quantity++)
            file.whole[quantity] = plus(file.whole[quantity], reading.values[quantity]);
        APPEND(side->readings, side->reading_count, reading);
    }
    file.whole[QUANTITY_SELF] = file.whole[QUANTITY_TOTAL] = profile->metrics[metric].sum;
    APPEND(side->files, side->file_count, file);
}

/* A file that cannot be read leaves just its warning in the sum. */
static enum status add_file(struct comparison *comparison, struct side *side, const char *path)
{
    const struct options *options = comparison->options;
    struct sum_options choice = sum_options_for(options), all = {0};
    struct profile *one = profile_new();
    struct problem problem;
    enum metric metric;
    enum status status = load_into(one, path, options, &choice) ? STATUS_DONE : STATUS_FAILED;

    one = without_preemption(one);
    if (!one->process_count)
        one->time_basis = side->sum->time_basis;
    if (status == STATUS_DONE && !profile_add(side->sum, one, &all, &problem)) {
        complain("%s: %s", path, problem.text);
        status = STATUS_FAILED;
    }
    if (status == STATUS_DONE && one->process_count) {
        one = finished(one, options);
        if (metric_find(one, options->metric, &metric)) {
            if (options->format == FORMAT_HTML)
                comparison_read_paths(comparison, side, one, metric);
            take_readings(comparison, side, one, metric);
        } else {
            complain("%s: every input needs the metric that is compared", path);
            status = STATUS_USAGE;
        }
    }
    profile_free(one);
    return status;
}

static enum status load_side(struct comparison *comparison, struct side *side)
{
    const struct options *options = comparison->options;
    struct paths paths = {0};
    enum status status = paths_add(&paths, side->input) ? STATUS_DONE : STATUS_FAILED;

    side->sum = profile_new();
    for (size_t i = 0; status == STATUS_DONE && i < paths.count; i++)
        status = add_file(comparison, side, paths.items[i]);
    paths_free(&paths);
    if (status == STATUS_DONE)
        status = side->file_count ? load_check_choices(side->sum, options) : STATUS_FAILED;
    if (status != STATUS_DONE)
        return status;
    side->sum = finished(side->sum, options);
    side_find_runs(side);
    return metric_find(side->sum, options->metric, &side->metric) ? STATUS_DONE : STATUS_USAGE;
}

enum status comparison_load(struct comparison *comparison)
{
    struct side *sides = comparison->sides;

    for (int i = 0; i < SIDES; i++) {
        sides[i].input = comparison->options->inputs[i];
        enum status status = load_side(comparison, &sides[i]);
        if (status != STATUS_DONE)
            return status;
    }
    enum time_basis before = sides[OLD].sum->time_basis, after = sides[NEW].sum->time_basis;
    if (before != after && sides[OLD].metric == sides[OLD].sum->time) {
        complain("the time basis of %s is %s and that of %s is %s, so only other metrics can be "
                 "compared, as with --metric calls",
                 sides[OLD].input, time_basis_name(before), sides[NEW].input,
                 time_basis_name(after));
        return STATUS_FAILED;
    }
    return STATUS_DONE;
}
