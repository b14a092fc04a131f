/* Decides --fail-above, and says what was found. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "print/text.h"
#include "views/diff/preemption.h"

/* A function's change matters from this part of the whole program, or from the limit if that is
 * less. Without such a floor, one of a thousand tiny functions would always fail by chance. */
#define SHARE_THAT_MATTERS 0.01
/* One page fault or interrupt can cost as much. */
#define LEAST_NANOSECONDS 100000

static enum unit unit_of(const struct comparison *comparison)
{
    return metric_unit(comparison->sides[NEW].sum, comparison->sides[NEW].metric);
}

/* With a filter, the user has said which functions matter. */
static bool is_filtered(const struct options *options)
{
    return options->name || options->module;
}

/* The growth; if `discounted`, only what chance cannot explain. */
static double growth(const struct change *change, bool discounted)
{
    return (double)difference(change->values) - (discounted ? (double)change->chance_growth : 0);
}

static double least_growth(const struct comparison *comparison, const struct row *row)
{
    const struct options *options = comparison->options;
    double share =
        row->self.exact || is_filtered(options) ? 0 : fmin(SHARE_THAT_MATTERS, options->fail_above);

    return fmax(share * (double)comparison->whole.self.values[OLD],
                unit_of(comparison) == UNIT_NANOSECONDS ? LEAST_NANOSECONDS : 0);
}

/* A new function may be an old one renamed, and one whose total stood still has only taken over
 * work from its callees, as by inlining. Real growth in either shows in the whole. */
static bool exceeds(const struct comparison *comparison, const struct row *row, bool discounted)
{
    double floor = least_growth(comparison, row);
    double allowed = comparison->options->fail_above * (double)row->self.values[OLD];

    return row->chosen && row->functions[OLD] != NO_ID &&
           growth(&row->self, discounted) > allowed && growth(&row->self, false) > floor &&
           growth(&row->total, false) > fmax(allowed, floor);
}

/* A row that fails shows the bound that it failed by, so that it is never also called noise. */
static bool judge(const struct comparison *comparison, struct row *row)
{
    row->exceeds = exceeds(comparison, row, true);
    if (row->exceeds && change_is_noise(&row->self))
        row->self.noise = row->self.chance_growth;
    return row->exceeds;
}

void comparison_judge(struct comparison *comparison)
{
    struct row *whole = &comparison->whole;
    bool any = false;

    if (comparison->options->fail_above < 0)
        return;
    for (uint32_t id = 0; id < comparison->row_count; id++)
        any |= judge(comparison, &comparison->rows[id]);
    whole->label = "the whole program";
    whole->chosen = !is_filtered(comparison->options);
    comparison->exceeded = judge(comparison, whole) || any;
}

bool row_stands_out(const struct comparison *comparison, const struct row *row)
{
    return !change_is_noise(&row->self) &&
           share_of(change_size(&row->self), comparison->whole.self.values[OLD]) >=
               SHARE_THAT_MATTERS;
}

/* "from 10.0 ms to 15.0 ms (+50.0%)" */
static char *describe(const struct comparison *comparison, const struct change *change)
{
    enum unit unit = unit_of(comparison);
    const uint64_t *values = change->values;
    char *share = values[OLD] ? format_text(" (%+.1f%%)",
                                            100 * (double)difference(values) / (double)values[OLD])
                              : copy_text("");
    char *text = format_text("from %s to %s%s", human(values[OLD], unit).text,
                             human(values[NEW], unit).text, share);

    free(share);
    return text;
}

static const char *metric_title(const struct comparison *comparison)
{
    const struct side *side = &comparison->sides[NEW];

    return unit_of(comparison) == UNIT_TICKS ? "ticks" : metric_name(side->sum, side->metric);
}

/* Wall time of several threads would pass for the time that the run took. */
static bool sums_threads(const struct side *side)
{
    return side->metric == side->sum->time && side->sum->time_basis == TIME_WALL &&
           profile_thread_count(side->sum) > side->run_count;
}

char *comparison_overview(const struct comparison *comparison)
{
    const struct change *whole = &comparison->whole.self;
    char *range = describe(comparison, whole);
    char *noise =
        whole->noise == NOT_MEASURED || whole->exact
            ? copy_text("")
            : format_text(", %s the noise of %s", change_is_noise(whole) ? "within" : "beyond",
                          human(whole->noise, unit_of(comparison)).text);
    bool is_summed = sums_threads(&comparison->sides[OLD]) || sums_threads(&comparison->sides[NEW]);
    char *text = format_text("In all, %s%s went %s%s.", metric_title(comparison),
                             is_summed ? " summed over threads" : "", range, noise);
    char *preemption = describe_preemption(comparison);

    if (preemption)
        list_append(&text, " ", preemption);
    free(preemption);
    free(range);
    free(noise);
    return text;
}

/* Names a function rather than the whole, as that says where to look. */
static const struct row *find_worst(const struct comparison *comparison, bool discounted,
                                    uint32_t *count)
{
    const struct row *worst = NULL;

    *count = 0;
    for (uint32_t id = 0; id < comparison->row_count; id++) {
        const struct row *row = &comparison->rows[id];
        if (!exceeds(comparison, row, discounted))
            continue;
        ++*count;
        if (!worst || change_size(&row->self) > change_size(&worst->self))
            worst = row;
    }
    return worst || !exceeds(comparison, &comparison->whole, discounted) ? worst
                                                                         : &comparison->whole;
}

/* A pass on very noisy runs proves little, and must say so. */
static char *describe_pass(const struct comparison *comparison)
{
    const struct change *whole = &comparison->whole.self;
    double limit = comparison->options->fail_above;
    double noise = whole->noise == NOT_MEASURED ? 0 : share_of(whole->noise, whole->values[OLD]);
    char *text = format_text("Passed: nothing that matters grew by more than %g%% in %s.",
                             limit * 100, metric_title(comparison));

    if (noise > limit) {
        char *doubt = format_text("But the noise is %s of the whole, and could hide as much.",
                                  human_share(noise).text);
        list_append(&text, " ", doubt);
        free(doubt);
    }
    return text;
}

char *comparison_verdict(const struct comparison *comparison)
{
    double percent = comparison->options->fail_above * 100;
    const char *metric = metric_title(comparison);
    uint32_t count;

    if (percent < 0)
        return NULL;
    const struct row *failed = find_worst(comparison, true, &count);
    const struct row *worst = failed ? failed : find_worst(comparison, false, &count);
    if (!worst)
        return describe_pass(comparison);
    char *range = describe(comparison, &worst->self);
    char *others = count > 1 ? format_text(", and %u more", count - 1) : copy_text("");
    char *text = failed
                     ? format_text("Failed: %s grew by more than %g%% in %s, %s%s.", metric,
                                   percent, worst->label, range, others)
                     : format_text("Passed: no growth above %g%% stands clear of the noise. More "
                                   "runs would settle %s, which went %s.",
                                   percent, worst->label, range);
    free(range);
    free(others);
    return text;
}
