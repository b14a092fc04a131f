/* The HTML page and the data in it. reader/html/page/profile.js has the data's types. */
#ifndef READER_HTML_PAGE_H
#define READER_HTML_PAGE_H

#include "formats/export.h"
#include "print/json.h"

/* As `Flag` in profile.js. */
enum page_flag {
    PAGE_ESTIMATED = 1 << 0,
    PAGE_TRUNCATED = 1 << 1,
    PAGE_SAMPLED = 1 << 2,
    PAGE_OVERHEAD = 1 << 3,
    PAGE_SELF_IS_NOISE = 1 << 4,
    PAGE_TOTAL_IS_NOISE = 1 << 5,
};

/* How the page shows one of the profile's metrics. */
struct series {
    const char *key, *label;
    enum unit unit;
    bool estimated;
    bool timed;    /* PAGE_ESTIMATED applies to it */
    uint32_t runs; /* its values are divided by this */
};

struct page {
    const struct profile *profile;
    const struct options *options;
    bool comparison;
    struct metric_list metrics;
    struct series series[METRIC_COUNT]; /* one for each of `metrics` */
    const uint32_t *function_flags;     /* enum page_flag, by function */
    struct notes notes;
    struct json *json;
    FILE *out;
};

/* Between these two, the caller writes `facts`, `figures` and `listings` to page->json, and may
 * add notes. The second writes all else, and frees the notes. */
void page_begin(struct page *page, const char *title, FILE *out);
void page_end(struct page *page);

void page_fact(const struct page *page, bool warning, const char *text);
void page_figure(const struct page *page, const char *label, uint64_t value,
                 const struct series *series);

/* As json_string, with control characters spelled out. */
void page_text(const struct page *page, const char *key, const char *text);
void page_value(const struct page *page, const char *key, uint64_t value,
                const struct series *series);
const char *page_unit_name(enum unit unit);

/* The series of a metric as a single profile's page shows it. */
struct series series_of(const struct profile *profile, enum metric metric);

/* The parts, each in its own file. */
void page_write_tree(struct page *page);
void page_write_functions(const struct page *page);
void page_write_listings(const struct page *page);

#endif
