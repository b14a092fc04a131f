/* `alloc`: allocations by function or by path, and by kind. */
#include <stdlib.h>
#include <string.h>

#include "kprf_format/notices.h"
#include "model/growth.h"
#include "print/cells.h"
#include "print/memory.h"
#include "print/stack.h"
#include "views/views.h"

/* The first six index a row's sums. */
enum field {
    BYTES,
    COUNT,
    PEAK,
    LEAKED,
    LARGE_BYTES,
    LARGE_COUNT,
    SMALL_BYTES,
    SMALL_COUNT,
    MEAN,
    SHARE,
    BAR,
    ESTIMATED,
    KIND,
    NAME,
    PATH,
    CALLERS,
    LOCATION
};
#define CALLERS_SHOWN 3
#define SUMS (LARGE_COUNT + 1)

static const struct column columns[] = {
    {"share", "share", COLUMN_SHARE, UNIT_COUNT, 0, SHARE},
    {"bar", "", COLUMN_BAR, UNIT_COUNT, COLUMN_OPTIONAL, BAR},
    {"alloc_bytes", "bytes", COLUMN_NUMBER, UNIT_BYTES, 0, BYTES},
    {"alloc_count", "blocks", COLUMN_NUMBER, UNIT_COUNT, 0, COUNT},
    {"peak_bytes", "at-peak", COLUMN_NUMBER, UNIT_BYTES, 0, PEAK},
    {"leaked_bytes", "leaked", COLUMN_NUMBER, UNIT_BYTES, 0, LEAKED},
    {"mean_bytes", "mean", COLUMN_NUMBER, UNIT_BYTES, COLUMN_EXTRA, MEAN},
    {"small_bytes", "small-bytes", COLUMN_NUMBER, UNIT_BYTES, COLUMN_EXTRA, SMALL_BYTES},
    {"small_count", "small-blocks", COLUMN_NUMBER, UNIT_COUNT, COLUMN_EXTRA, SMALL_COUNT},
    {"large_bytes", "large-bytes", COLUMN_NUMBER, UNIT_BYTES, COLUMN_EXTRA, LARGE_BYTES},
    {"large_count", "large-blocks", COLUMN_NUMBER, UNIT_COUNT, COLUMN_EXTRA, LARGE_COUNT},
    {"estimated", "estimated", COLUMN_BOOLEAN, UNIT_COUNT, COLUMN_EXTRA, ESTIMATED},
    {"kind", "kind", COLUMN_TEXT, UNIT_COUNT, COLUMN_OPTIONAL, KIND},
    {"name", "function", COLUMN_TEXT, UNIT_COUNT, 0, NAME},
    {"path", "path", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA | COLUMN_TEXT_ONLY, PATH},
    {"callers", "mostly under", COLUMN_TEXT, UNIT_COUNT, COLUMN_PATH | COLUMN_TEXT_ONLY, CALLERS},
    {"location", "location", COLUMN_TEXT, UNIT_COUNT, COLUMN_OPTIONAL | COLUMN_TEXT_ONLY, LOCATION},
};

struct alloc_row {
    uint32_t function, kind;
    uint32_t context; /* NO_ID unless by path */
    uint64_t sums[SUMS];
    uint32_t heaviest; /* the context of the site that adds the most to the ranking, or NO_ID */
    uint64_t heaviest_amount;
};

struct alloc {
    const struct profile *profile;
    const struct options *options;
    enum field ranked; /* one of the sums */
    uint64_t whole, largest;
    struct alloc_row *rows;
    uint32_t count;
};

static void add_site(struct alloc_row *row, const struct alloc_site *site, uint32_t context,
                     enum field ranked)
{
    const uint64_t values[SUMS] = {
        [BYTES] = site->bytes,
        [COUNT] = alloc_site_blocks(site),
        [PEAK] = site->peak_bytes,
        [LEAKED] = site->leaked_bytes,
        [LARGE_BYTES] = site->large ? site->bytes : 0,
        [LARGE_COUNT] = site->large ? alloc_site_blocks(site) : 0,
    };

    for (size_t i = 0; i < SUMS; i++)
        row->sums[i] = plus(row->sums[i], values[i]);
    if (row->heaviest == NO_ID || values[ranked] > row->heaviest_amount) {
        row->heaviest = context;
        row->heaviest_amount = values[ranked];
    }
}

static void sum_sites(struct alloc *alloc)
{
    const struct profile *profile = alloc->profile;
    uint32_t *owners = alloc_owners(profile, alloc->options->through);
    struct lookup row_ids = {0};

    for (uint32_t i = 0; i < profile->alloc_site_count; i++) {
        const struct alloc_site *site = &profile->alloc_sites[i];
        uint32_t context = site->context == NO_ID ? NO_ID : owners[site->context];
        const uint32_t key[] = {context == NO_ID ? site->function
                                                 : profile->contexts[context].function,
                                site->kind, alloc->options->by_path ? context : NO_ID};
        uint32_t id = lookup_add(&row_ids, key, sizeof key, alloc->count);
        if (id >= alloc->count)
            APPEND(alloc->rows, alloc->count,
                   (struct alloc_row){key[0], key[1], key[2], .heaviest = NO_ID});
        add_site(&alloc->rows[id], site, context, alloc->ranked);
    }
    lookup_clear(&row_ids);
    free(owners);
}

static uint64_t number_of(const struct alloc_row *row, const struct alloc_kind *kind,
                          enum field field)
{
    if ((field == PEAK || field == LEAKED) && kind->source == KPRF_ALLOC_TRAP)
        return NOT_MEASURED;
    if (field == MEAN)
        return scale(row->sums[BYTES], 1, row->sums[COUNT]);
    if (field == SMALL_BYTES)
        return minus(row->sums[BYTES], row->sums[LARGE_BYTES]);
    return field == SMALL_COUNT ? minus(row->sums[COUNT], row->sums[LARGE_COUNT])
                                : row->sums[field];
}

static struct cell callers_cell(const struct alloc *alloc, uint32_t context)
{
    const struct context *contexts = alloc->profile->contexts;
    uint32_t callers[CALLERS_SHOWN], first = CALLERS_SHOWN;

    for (; context != NO_ID && contexts[context].parent != NO_ID && first > 0;
         context = contexts[context].parent) {
        const char *symbol = alloc->profile->functions[contexts[context].function].symbol;
        if (symbol && strcmp(symbol, "main") == 0)
            break;
        callers[--first] = contexts[contexts[context].parent].function;
    }
    return first == CALLERS_SHOWN ? cell_unknown()
                                  : cell_owning(stack_text(alloc->profile, alloc->options,
                                                           callers + first, CALLERS_SHOWN - first));
}

static struct cell alloc_cell(const void *data, uint32_t index, const struct column *column)
{
    const struct alloc *alloc = data;
    const struct profile *profile = alloc->profile;
    const struct alloc_row *row = &alloc->rows[index];
    const struct alloc_kind *kind = &profile->alloc_kinds[row->kind];
    const struct function *function = &profile->functions[row->function];

    switch (column->tag) {
    case SHARE:
        return cell_share(number_of(row, kind, alloc->ranked), alloc->whole);
    case BAR:
        return cell_share(number_of(row, kind, alloc->ranked), alloc->largest);
    case ESTIMATED:
        return cell_number(kind->interval > 1);
    case KIND:
        return cell_text(kind->name);
    case PATH:
        if (row->context != NO_ID)
            return cell_owning(path_text(profile, alloc->options, row->context));
        return cell_owning(
            format_text("... > %s", function_title(profile, alloc->options, row->function)));
    case CALLERS:
        return callers_cell(alloc, row->heaviest);
    case NAME:
        return cell_function(profile, alloc->options, row->function);
    case LOCATION:
        return cell_location(function->file, function->line);
    default:
        return cell_estimated(cell_number(number_of(row, kind, column->tag)), kind->interval > 1);
    }
}

static bool choose_ranking(struct alloc *alloc)
{
    const struct profile *profile = alloc->profile;
    /* People ask who holds the memory. Scripts keep the order that they were written for. */
    enum metric metric =
        alloc->options->format == FORMAT_TEXT && profile->metrics[METRIC_PEAK_BYTES].sum
            ? METRIC_PEAK_BYTES
            : METRIC_ALLOC_BYTES;

    if (profile->alloc_kind_count && alloc->options->metric &&
        !metric_find(profile, alloc->options->metric, &metric))
        return false;
    if (metric < METRIC_ALLOC_COUNT || metric > METRIC_LEAKED_BYTES) {
        complain("alloc ranks by alloc_bytes, alloc_count, peak_bytes or leaked_bytes");
        return false;
    }
    alloc->ranked = metric == METRIC_ALLOC_BYTES   ? BYTES
                    : metric == METRIC_ALLOC_COUNT ? COUNT
                    : metric == METRIC_PEAK_BYTES  ? PEAK
                                                   : LEAKED;
    alloc->whole = profile->metrics[metric].sum;
    return true;
}

static uint32_t choose_rows(struct alloc *alloc)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < alloc->count; i++) {
        struct alloc_row row = alloc->rows[i];
        alloc->largest = greatest(alloc->largest, row.sums[alloc->ranked]);
        if (function_is_chosen(alloc->profile, alloc->options, row.function) &&
            share_is_chosen(alloc->options, row.sums[alloc->ranked], alloc->whole))
            alloc->rows[count++] = row;
    }
    return count;
}

static void adapt_columns(const struct alloc *alloc, struct column *own)
{
    for (struct column *column = own; column < own + LENGTH(columns); column++) {
        if (column->tag == KIND && alloc->profile->alloc_kind_count > 1)
            column->flags = 0;
        if (alloc->options->by_path && (column->tag == NAME || column->tag == PATH))
            column->flags = column->tag == NAME ? COLUMN_EXTRA : COLUMN_PATH;
        if (alloc->options->by_path && column->tag == CALLERS)
            column->flags |= COLUMN_EXTRA;
    }
}

static bool says_why_untraced(const struct profile *profile)
{
    for (uint32_t i = 0; i < profile->warning_count; i++)
        if (strncmp(profile->warnings[i], KPRF_NOTICE_UNTRACED, strlen(KPRF_NOTICE_UNTRACED)) == 0)
            return true;
    return false;
}

static char *footer_text(const struct profile *profile)
{
    const struct metric_values *metrics = profile->metrics;

    if (!profile->alloc_kind_count && says_why_untraced(profile))
        return copy_text("This profile has no allocations.");
    if (!profile->alloc_kind_count)
        return copy_text("This profile has no allocations. Record it with kprf run --alloc.");
    bool is_sampled = metric_is_estimated(profile, METRIC_ALLOC_BYTES);
    const char *mark = is_sampled ? "~" : "";
    char *text = format_text("In all: %s%s in %s%s blocks", mark,
                             human(metrics[METRIC_ALLOC_BYTES].sum, UNIT_BYTES).text, mark,
                             human(metrics[METRIC_ALLOC_COUNT].sum, UNIT_COUNT).text);
    char *live = format_text("%s%s not freed", mark,
                             human(metrics[METRIC_LEAKED_BYTES].sum, UNIT_BYTES).text);
    if (metrics[METRIC_PEAK_BYTES].recorded)
        list_append(&text, ", ", live);
    list_append(&text, "", ".");
    if (is_sampled)
        list_append(&text, " ",
                    "Sampling can miss a small leak; KPRF_ALLOC_INTERVAL=1 records every block.");
    free(live);
    return text;
}

enum status view_alloc(const struct profile *profile, const struct options *options, FILE *out)
{
    static const char *const keys[] = {[BYTES] = "alloc_bytes",
                                       [COUNT] = "alloc_count",
                                       [PEAK] = "peak_bytes",
                                       [LEAKED] = "leaked_bytes"};
    struct alloc alloc = {.profile = profile, .options = options};

    if (!choose_ranking(&alloc))
        return STATUS_USAGE;
    sum_sites(&alloc);
    struct column *own = columns_copy(columns, LENGTH(columns), profile);
    char *footer = footer_text(profile);
    struct table table = {.name = "allocations",
                          .columns = own,
                          .column_count = LENGTH(columns),
                          .row_count = choose_rows(&alloc),
                          .cell = alloc_cell,
                          .data = &alloc,
                          .sort = keys[alloc.ranked],
                          .text_limit = ROWS_ON_A_SCREEN,
                          .footer = footer,
                          .print_first = memory_print,
                          .write_more = memory_write_json,
                          .profile = profile};
    adapt_columns(&alloc, own);
    enum status status = table_print(&table, options, out);
    free(footer);
    free(own);
    free(alloc.rows);
    return status;
}
