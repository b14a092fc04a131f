/* Minima, maxima and histograms. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/build.h"

/* Bins are four times finer than a recording's buckets, so that those of different clock rates
 * add up with little further error, and yet their number is bounded. */
#define BIN_BITS 6

/* A percentile needs so many spot checks, and so many of them beyond itself. */
#define FEWEST_SPOT_CHECKS 16
#define FEWEST_BEYOND 3

static uint64_t bin_of(uint64_t ns)
{
    if (ns < 1U << BIN_BITS)
        return ns;
    int dropped = 64 - __builtin_clzll(ns) - BIN_BITS;
    return ns >> dropped << dropped | UINT64_C(1) << (dropped - 1);
}

void spread_add_bin(struct spread *spread, uint64_t ns, uint64_t calls)
{
    uint32_t low = 0, high = spread->bin_count;

    if (!calls)
        return;
    ns = bin_of(least(ns, NUMBER_MAX));
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (spread->bins[middle].ns < ns)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == spread->bin_count || spread->bins[low].ns != ns) {
        spread->bins = make_room(spread->bins, spread->bin_count, sizeof *spread->bins);
        memmove(spread->bins + low + 1, spread->bins + low,
                (spread->bin_count++ - low) * sizeof *spread->bins);
        spread->bins[low] = (struct histogram_bin){ns, 0};
    }
    spread->bins[low].calls = plus(spread->bins[low].calls, calls);
}

void spread_add(struct spread *sum, const struct spread *part)
{
    if (!part->measured)
        return;
    sum->min = sum->measured ? least(sum->min, part->min) : part->min;
    sum->self_min = sum->measured ? least(sum->self_min, part->self_min) : part->self_min;
    sum->max = greatest(sum->max, part->max);
    sum->self_max = greatest(sum->self_max, part->self_max);
    sum->measured = true;
    sum->incomplete |= part->incomplete;
    sum->counted = plus(sum->counted, part->counted);
    sum->spot_checks = plus(sum->spot_checks, part->spot_checks);
    sum->stood_for = plus(sum->stood_for, part->stood_for);
    for (uint32_t i = 0; i < part->bin_count; i++)
        spread_add_bin(sum, part->bins[i].ns, part->bins[i].calls);
}

uint64_t spread_calls(const struct spread *spread)
{
    uint64_t calls = 0;

    for (uint32_t i = 0; i < spread->bin_count; i++)
        calls = plus(calls, spread->bins[i].calls);
    return calls;
}

/* Count-only calls that no spot check stands for must be too few to move the figure far, and so
 * must those that were stood for but lie outside a window. */
static bool is_supported(const struct spread *spread, uint64_t calls, double percent)
{
    double counted = (double)spread->counted, beyond = (100 - percent) / 100;
    double all = (double)minus(calls, spread->stood_for) + counted;

    if (counted <= all * beyond / 2)
        return true;
    return fabs(counted - (double)spread->stood_for) <= all / 3 &&
           (double)spread->spot_checks >= fmax(FEWEST_SPOT_CHECKS, FEWEST_BEYOND / beyond);
}

uint64_t spread_percentile(const struct spread *spread, double percent)
{
    uint64_t calls = spread_calls(spread), seen = 0;

    if (!spread->measured || spread->incomplete || !is_supported(spread, calls, percent))
        return NOT_MEASURED;
    uint64_t rank = calls - scale(calls, (uint64_t)lround((100 - percent) * 1000), 100000);
    for (uint32_t i = 0; i < spread->bin_count; i++) {
        seen = plus(seen, spread->bins[i].calls);
        if (seen >= rank)
            return least(greatest(spread->bins[i].ns, spread->min), spread->max);
    }
    return NOT_MEASURED;
}
