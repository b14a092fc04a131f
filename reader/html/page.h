/* The HTML page and the data in it. reader/html/page/profile.js has the data's types. */
#ifndef READER_HTML_PAGE_H
#define READER_HTML_PAGE_H

#include "formats/export.h"
#include "html/comparison.h"
#include "html/report.h"
#include "model/edges.h"
#include "model/line_figures.h"
#include "names/sources.h"
#include "print/json.h"

#define PAGE_MOST_PATHS 50000

/* The time that was not spent in waits. The page's copies of a profile have it in the place of
 * the last event, if that is free. */
#define METRIC_WORK ((enum metric)(METRIC_COUNT - 1))

/* As `Flag` in profile.js. */
enum page_flag {
    PAGE_ESTIMATED = 1 << 0,
    PAGE_TRUNCATED = 1 << 1,
    PAGE_SAMPLED = 1 << 2,
    PAGE_OVERHEAD = 1 << 3,
    PAGE_SELF_IS_NOISE = 1 << 4,
    PAGE_TOTAL_IS_NOISE = 1 << 5,
    PAGE_COUNTED = 1 << 6,
    PAGE_CALLS_ESTIMATED = 1 << 7,
    PAGE_WAIT = 1 << 8,
    PAGE_IMPORTED = 1 << 9,
    PAGE_UNLISTED = 1 << 10, /* the text has no row for it, under --name and its like */
    PAGE_ADDED = 1 << 11,
    PAGE_REMOVED = 1 << 12,
    PAGE_LOCK = 1 << 13,
    PAGE_INLINED = 1 << 14,
};

/* How the page shows one of the profile's metrics. */
struct series {
    const char *key, *label;
    enum unit unit;
    bool estimated;
    bool timed;  /* PAGE_ESTIMATED applies to it */
    bool counts; /* PAGE_CALLS_ESTIMATED does */
};

/* What one tree of a profile holds. */
struct part {
    uint32_t *tops; /* its contexts that have no parent */
    uint32_t top_count, context_count;
    uint64_t sums[METRIC_COUNT]; /* by place among the page's metrics */
};

struct page {
    const struct profile *profile; /* with one tree for all threads */
    const struct profile *split;   /* the same, with a tree for each; NULL in a comparison */
    const struct options *options;
    const struct page_row *function_rows; /* these two only in a comparison */
    const struct page_change *context_changes;
    uint32_t *places;             /* by function id: its index on the page, or NO_ID */
    uint32_t function_count;      /* of those that have one */
    bool is_huge;                 /* some have none, so the page is sparing with all else too */
    struct function_lines *lines; /* by function id; NULL in a comparison */
    struct sources *sources;      /* NULL without --source */
    bool *has_text;               /* by function id: there is room for its source */
    char **images; /* by process: what tells it from the others of its pid, or NULL */
    struct metric_list metrics;
    struct edges edges; /* in those metrics, and in any order; page_end frees them */
    bool has_work;      /* as its first metric */
    struct series series[METRIC_COUNT]; /* one for each of `metrics` */
    struct notes notes;
    struct json *json;
    FILE *out;
};

/* Between these two, the caller writes `facts`, `figures` and any more to page->json, and may
 * add notes. The second writes all else, and frees what the first made. */
void page_begin(struct page *page, const char *title, FILE *out);
void page_end(struct page *page);

void page_fact(const struct page *page, bool warning, const char *text);
void page_figure(const struct page *page, const char *label, uint64_t value,
                 const struct series *series);

/* A function's index on the page. It is -1 for NO_ID, and if the page does not hold it. */
static inline int64_t page_place(const struct page *page, uint32_t id)
{
    return id == NO_ID || page->places[id] == NO_ID ? -1 : (int64_t)page->places[id];
}

/* True if the text report, with these options, has a row for the function. */
bool page_lists(const struct page *page, uint32_t id);

/* Sorts the values, and returns the greatest that is not among the `most` first; or else -1. */
double page_threshold(double *values, size_t count, size_t most);

/* The fact that --name or --module narrows the table of functions, if one does. */
void page_fact_of_choice(const struct page *page);

/* As json_string, with control characters spelled out. */
void page_text(const struct page *page, const char *key, const char *text);
void page_numbers(const struct page *page, const char *key, const uint64_t *values, uint32_t count);

/* NOT_MEASURED also where the figure is exact. */
uint64_t page_noise(const struct change *change);
uint32_t page_noise_flags(const struct page_change *change);
/* The same for a function or one of its paths. What is on one side only is never noise. */
uint32_t page_row_flags(const struct page_row *row, const struct page_change *change);
const char *page_unit_name(enum unit unit);

/* From malloc: "thread 4242 worker", and with several processes which one it is in. A
 * tid of 0 stands for all the threads that were folded into this one. */
char *page_thread_label(const struct page *page, uint32_t thread, int32_t tid);

/* From malloc: the key by which a row narrows the page to a thread or a process. */
char *page_thread_key(uint32_t thread);
char *page_process_key(uint32_t process);

/* The series of a metric as a single profile's page shows it. */
struct series series_of(const struct profile *profile, enum metric metric);

/* The parts, each in its own file. */
void page_choose_functions(struct page *page);
void page_write_heading(struct page *page);
void page_write_tree(struct page *page);
void page_write_functions(const struct page *page);
/* `sources` is NULL to leave the text out. */
void page_write_lines(const struct page *page, uint32_t id, struct sources *sources);
uint64_t page_source_size(const struct page *page, uint32_t id, struct sources *sources);
void page_write_edges(const struct page *page);
void page_write_listings(const struct page *page, const struct page_sheet *sheets, size_t count);
void page_write_sheet(const struct page *page, const struct page_sheet *sheet);
void page_write_groups(const struct page *page);
void page_write_growth(const struct page *page);
void page_write_waits(const struct page *page);
void page_write_timeline(struct page *page);

/* Writes a function's `latency`, if it has one. */
void page_write_timing(const struct page *page, uint64_t timed_calls, const struct spread *spread);

/* Writes `tree` for one tree of page->split: its `most` largest paths. */
void page_write_part_tree(const struct page *page, const struct part *part, uint32_t most);

#endif
