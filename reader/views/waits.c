/* `waits`: what threads waited for. */
#include "views/waits.h"

#include <stdlib.h>

#include "base/pattern.h"
#include "print/cells.h"
#include "print/stack.h"
#include "views/views.h"

#define ROWS_BESIDE_WORK 5

enum field { SHARE, TOTAL, COUNT, MEAN, MAX, OPEN, KIND, CALL, OBJECT, WAITER, HOLDER, HELD, PATH };

static const struct column columns[] = {
    {"share", "share", COLUMN_SHARE, UNIT_COUNT, COLUMN_OPTIONAL, SHARE},
    {"total_ns", "waited", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, TOTAL},
    {"count", "count", COLUMN_NUMBER, UNIT_COUNT, 0, COUNT},
    {"mean_ns", "mean", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_EXTRA, MEAN},
    {"max_ns", "max", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_SECONDARY, MAX},
    {"open_count", "open", COLUMN_NUMBER, UNIT_COUNT, COLUMN_EXTRA, OPEN},
    {"kind", "kind", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA, KIND},
    {"call", "call", COLUMN_TEXT, UNIT_COUNT, 0, CALL},
    {"object", "object", COLUMN_TEXT, UNIT_COUNT, 0, OBJECT},
    {"function", "function", COLUMN_TEXT, UNIT_COUNT, 0, WAITER},
    {"holder", "holder", COLUMN_TEXT, UNIT_COUNT, 0, HOLDER},
    {"holder_share", "held", COLUMN_SHARE, UNIT_COUNT, COLUMN_EXTRA, HELD},
    {"path", "path", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA | COLUMN_TEXT_ONLY, PATH},
};

struct listing {
    const struct profile *profile;
    const struct options *options;
    const struct wait_row *rows;
    uint32_t count;
    const uint32_t *other_objects; /* how many more each row holds; or NULL */
    struct column columns[LENGTH(columns)];
};

static struct cell function_cell(const struct listing *listing, uint32_t id)
{
    return id == NO_ID ? cell_unknown() : cell_function(listing->profile, listing->options, id);
}

static struct cell call_cell(const struct listing *listing, const struct wait *wait)
{
    struct cell cell = function_cell(listing, wait->call);

    if (wait->open_count) {
        cell.suffix = " *";
        cell.legend = "* A thread is still in this call.";
    }
    return cell;
}

static struct cell holder_cell(const struct listing *listing, const struct wait_row *row)
{
    struct cell cell = function_cell(listing, row->sum.holder);

    if (cell.known && row->holder_ns < row->sum.total_ns - row->sum.total_ns / 10) {
        cell.suffix = " +";
        cell.legend = "+ Others held the lock too; the column holder_share gives this one's part.";
    }
    return cell;
}

static struct cell object_cell(const struct listing *listing, uint32_t index)
{
    const char *object = listing->rows[index].sum.object;
    uint32_t others = listing->other_objects ? listing->other_objects[index] : 0;

    return others ? cell_owning(format_text("%s, %s more", object, human(others, UNIT_COUNT).text))
                  : cell_text(object);
}

static struct cell wait_cell(const void *data, uint32_t index, const struct column *column)
{
    const struct listing *listing = data;
    const struct wait_row *row = &listing->rows[index];
    const struct wait *wait = &row->sum;

    switch (column->tag) {
    case SHARE:
        return cell_share(wait->total_ns, listing->profile->waits.total_ns);
    case TOTAL:
        return cell_number(wait->total_ns);
    case COUNT:
        return cell_number(wait->count);
    case MEAN:
        return wait->count ? cell_number(wait->total_ns / wait->count) : cell_unknown();
    case MAX:
        return cell_number(wait->max_ns);
    case OPEN:
        return cell_number(wait->open_count);
    case KIND:
        return cell_text(wait_kind_name(wait->kind));
    case CALL:
        return call_cell(listing, wait);
    case OBJECT:
        return object_cell(listing, index);
    case WAITER:
        return function_cell(listing, wait->waiter);
    case HOLDER:
        return holder_cell(listing, row);
    case HELD:
        return wait->holder == NO_ID ? cell_unknown() : cell_share(row->holder_ns, wait->total_ns);
    default:
        return wait->context == NO_ID
                   ? cell_unknown()
                   : cell_owning(path_text(listing->profile, listing->options, wait->context));
    }
}

static struct table table_of(struct listing *listing)
{
    bool has_holder = false;

    for (uint32_t i = 0; i < listing->count; i++)
        has_holder |= listing->rows[i].sum.holder != NO_ID;
    for (size_t i = 0; i < LENGTH(columns); i++) {
        struct column *column = &listing->columns[i];
        *column = columns[i];
        if (column->tag == HOLDER && !has_holder)
            column->flags = COLUMN_EXTRA;
        if (listing->options->by_path && (column->tag == WAITER || column->tag == PATH))
            column->flags = column->tag == WAITER ? COLUMN_EXTRA : COLUMN_PATH;
    }
    return (struct table){.name = "waits",
                          .columns = listing->columns,
                          .column_count = LENGTH(columns),
                          .row_count = listing->count,
                          .cell = wait_cell,
                          .data = listing,
                          .sort = "total_ns"};
}

/* --name may match the call, the object, the waiter or the holder. */
static bool is_chosen(const struct profile *profile, const struct options *options,
                      const struct wait *wait)
{
    const uint32_t functions[] = {wait->call, wait->waiter, wait->holder};
    bool is_named =
        !options->name || (wait->object && pattern_matches(options->name, wait->object));

    for (size_t i = 0; !is_named && i < LENGTH(functions); i++)
        is_named = functions[i] != NO_ID &&
                   function_matches(&profile->functions[functions[i]], options->name);
    return is_named && share_is_chosen(options, wait->total_ns, profile->waits.total_ns) &&
           module_is_chosen(profile, options,
                            wait->waiter == NO_ID ? NO_ID
                                                  : profile->functions[wait->waiter].module);
}

/* Such as "In all: 1.20 s on locks, 3.10 ms on I/O." */
static char *totals_text(const struct waits *waits)
{
    static const char *const phrases[] = {
        [KPRF_WAIT_LOCK] = "on locks", [KPRF_WAIT_CONDITION] = "on conditions",
        [KPRF_WAIT_JOIN] = "joining",  [KPRF_WAIT_SLEEP] = "asleep",
        [KPRF_WAIT_POLL] = "polling",  [KPRF_WAIT_IO] = "in I/O"};
    char *list = NULL;

    for (uint32_t kind = KPRF_WAIT_LOCK; kind < LENGTH(phrases); kind++) {
        uint64_t ns = 0;
        for (uint32_t i = 0; i < waits->row_count; i++)
            ns = plus(ns, waits->rows[i].sum.kind == kind ? waits->rows[i].sum.total_ns : 0);
        char *part = format_text("%s %s", human(ns, UNIT_NANOSECONDS).text, phrases[kind]);
        if (ns)
            list_append(&list, ", ", part);
        free(part);
    }
    char *text = list ? format_text("Over all threads: %s.", list) : NULL;
    free(list);
    return text;
}

static char *footer_text(const struct waits *waits, const struct options *options, uint32_t count)
{
    char *text = count ? totals_text(waits) : NULL;

    if (!waits->recorded)
        return copy_text("This profile has no waits. Record with KPRF_WAITS=1, or with kprf run.");
    if (!count && waits->row_count && no_match_hint(options))
        list_append(&text, " ", no_match_hint(options));
    if (!waits->row_count)
        list_append(&text, " ", "No wait was seen.");
    return text;
}

enum status view_waits(const struct profile *profile, const struct options *options, FILE *out)
{
    uint32_t count;
    struct wait_row *rows = waits_group(profile, options->by_path, options->through, &count);
    struct listing listing = {.profile = profile, .options = options, .rows = rows};

    for (uint32_t i = 0; i < count; i++)
        if (is_chosen(profile, options, &rows[i].sum))
            rows[listing.count++] = rows[i];
    struct table table = table_of(&listing);
    char *footer = footer_text(&profile->waits, options, listing.count);
    table.text_limit = ROWS_ON_A_SCREEN;
    table.footer = footer;
    table.profile = profile;
    enum status status = table_print(&table, options, out);
    free(footer);
    free(rows);
    return status;
}

void waits_write_json(const struct profile *profile, struct json *json)
{
    struct options options = options_default();
    struct listing listing = {profile, &options, profile->waits.rows,
                              .count = profile->waits.row_count};

    options.format = FORMAT_JSON;
    struct table table = table_of(&listing);
    table_write_json(&table, &options, json);
}

struct digest {
    struct wait_row rows[ROWS_BESIDE_WORK];
    uint32_t other_objects[ROWS_BESIDE_WORK];
    uint32_t count;
};

static bool join_row(struct digest *digest, const struct wait *wait)
{
    for (uint32_t i = 0; wait->kind != KPRF_WAIT_LOCK && i < digest->count; i++) {
        struct wait *sum = &digest->rows[i].sum;
        if (sum->call == wait->call && sum->waiter == wait->waiter && sum->object) {
            wait_add(sum, wait);
            digest->other_objects[i]++;
            return true;
        }
    }
    return false;
}

/* Idle threads wait longest, and must not fill the table. So one function's waits share a row, but
 * for locks, and the most contended lock always has one. */
static struct digest digest_of(const struct waits *waits)
{
    struct digest digest = {0};
    bool has_lock = false;

    for (const struct wait_row *row = waits->rows; row < waits->rows + waits->row_count; row++) {
        bool is_first_lock = row->sum.kind == KPRF_WAIT_LOCK && !has_lock;
        has_lock |= is_first_lock;
        if (join_row(&digest, &row->sum) || (digest.count == ROWS_BESIDE_WORK && !is_first_lock))
            continue;
        digest.count += digest.count < ROWS_BESIDE_WORK;
        digest.rows[digest.count - 1] = *row;
        digest.other_objects[digest.count - 1] = 0;
    }
    return digest;
}

void waits_print_beside_work(const struct profile *profile, const struct options *options,
                             FILE *out)
{
    const struct digest digest = digest_of(&profile->waits);
    struct options own = *options;
    struct listing listing = {profile, &own, digest.rows, digest.count,
                              .other_objects = digest.other_objects};

    if (!listing.count)
        return;
    own.sort = own.columns = NULL;
    own.reverse = false;
    own.limit = OPTION_UNSET;
    struct table table = table_of(&listing);
    char *footer = footer_text(&profile->waits, options, listing.count);
    if (listing.count < profile->waits.row_count)
        list_append(&footer, " ", "`kprf report waits` lists all.");
    table.footer = footer;
    listing.columns[SHARE].flags = COLUMN_EXTRA;
    fputc('\n', out);
    table_print(&table, &own, out);
    free(footer);
}
