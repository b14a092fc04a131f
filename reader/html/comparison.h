/* The page of `diff --format html`: a red and blue flame graph. */
#ifndef READER_HTML_COMPARISON_H
#define READER_HTML_COMPARISON_H

#include <stdio.h>

#include "base/options.h"
#include "model/model.h"

struct html_side {
    const char *title;             /* the file or directory, as the user gave it */
    const struct profile *profile; /* the finished sum of all its runs */
    uint32_t runs;                 /* at least 1; the page shows the mean of one run */
    enum metric metric;            /* what is compared, as this profile numbers it */
    const uint32_t *rows;          /* by function id; functions that match share a row */
};

struct html_comparison {
    struct html_side before, after;
    uint32_t row_count;
    const bool *self_is_noise, *total_is_noise; /* by row; NULL if the noise is not known */
    bool sum_is_noise;
    const char *verdict; /* a sentence to show first, or NULL */
};

void html_write_comparison(const struct html_comparison *comparison, const struct options *options,
                           FILE *out);

#endif
