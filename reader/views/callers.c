/* `callers NAME`: who calls a function, and what it calls. */
#include <stdlib.h>
#include <string.h>

#include "model/edges.h"
#include "print/cells.h"
#include "views/views.h"

enum relation { CALLER, ITSELF, CALLEE };
enum field {
    SUBJECT,
    RELATION,
    SHARE,
    BAR,
    TOTAL,
    SELF,
    CALLS,
    METRIC,
    NAME,
    LOCATION,
    CALLS_ESTIMATED
};

static const struct column columns[] = {
    {"function", "of", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA, SUBJECT},
    {"relation", "", COLUMN_TEXT, UNIT_COUNT, 0, RELATION},
    {"share", "share", COLUMN_SHARE, UNIT_COUNT, 0, SHARE},
    {"bar", "", COLUMN_BAR, UNIT_COUNT, COLUMN_OPTIONAL, BAR},
    {"total_ns", "total", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, TOTAL},
    {"self_ns", "self", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, SELF},
    {"calls", "calls", COLUMN_NUMBER, UNIT_COUNT, 0, CALLS},
    {"metric", "metric", COLUMN_NUMBER, UNIT_COUNT, COLUMN_EXTRA | COLUMN_TEXT_ONLY, METRIC},
    {"name", "name", COLUMN_TEXT, UNIT_COUNT, 0, NAME},
    {"location", "location", COLUMN_TEXT, UNIT_COUNT, COLUMN_OPTIONAL | COLUMN_TEXT_ONLY, LOCATION},
    {"calls_estimated", "calls-estimated", COLUMN_BOOLEAN, UNIT_COUNT, COLUMN_EXTRA,
     CALLS_ESTIMATED},
};

/* An edge as seen from one of its ends; or, for ITSELF, all of a function's calls. */
struct link {
    uint32_t subject, relation;
    uint32_t other; /* NO_ID for calls at the top of a thread */
    uint64_t calls, self, total, weight;
    bool estimated, calls_estimated;
};

struct callers {
    const struct profile *profile;
    const struct options *options;
    enum metric metric;
    struct link *links;
    uint32_t count;
    uint32_t *rows; /* links; NULL while they are being sorted */
};

static uint64_t weight_of(const struct callers *callers, struct subject subject)
{
    uint64_t weight = subject_value(subject, callers->metric,
                                    callers->metric == METRIC_CALLS ? MEASURE_SELF : MEASURE_TOTAL);

    return weight == NOT_MEASURED ? 0 : weight;
}

/* What is summed for each edge. */
enum { OF_CALLS, OF_TIME, OF_METRIC, SUMMED };

static void add_link(struct callers *callers, const struct edge *edge, enum relation relation)
{
    uint64_t weight =
        callers->metric == METRIC_CALLS ? edge->self[OF_CALLS] : edge->total[OF_METRIC];

    APPEND(callers->links, callers->count,
           (struct link){relation == CALLER ? edge->callee : edge->caller, relation,
                         relation == CALLER ? edge->caller : edge->callee, edge->self[OF_CALLS],
                         edge->self[OF_TIME], edge->total[OF_TIME],
                         function_has(callers->profile, callers->metric, edge->callee) ? weight : 0,
                         edge->flags & CONTEXT_ESTIMATED, edge->flags & CONTEXT_CALLS_ESTIMATED});
}

static void add_itself(struct callers *callers, uint32_t id)
{
    const struct profile *profile = callers->profile;

    APPEND(callers->links, callers->count,
           (struct link){id, ITSELF, id, function_self(profile, METRIC_CALLS, id),
                         function_self(profile, profile->time, id),
                         function_total(profile, profile->time, id),
                         weight_of(callers, (struct subject){profile, id, NO_ID}),
                         profile->functions[id].flags & FUNCTION_ESTIMATED, false});
}

static void collect_links(struct callers *callers)
{
    const struct profile *profile = callers->profile;
    bool *is_subject = allocate(profile->function_count, sizeof *is_subject);
    const enum metric summed[SUMMED] = {METRIC_CALLS, profile->time, callers->metric};
    struct edges edges = edges_collect(profile, summed, SUMMED, EDGE_OUTERMOST_EDGE);

    for (uint32_t id = 0; id < profile->function_count; id++) {
        is_subject[id] = function_matches(&profile->functions[id], callers->options->subject) &&
                         function_is_chosen(profile, callers->options, id);
        if (is_subject[id])
            add_itself(callers, id);
    }
    for (uint32_t i = 0; i < edges.count; i++) {
        const struct edge *edge = &edges.items[i];
        if (is_subject[edge->callee])
            add_link(callers, edge, CALLER);
        if (edge->caller != NO_ID && is_subject[edge->caller])
            add_link(callers, edge, CALLEE);
    }
    edges_free(&edges);
    free(is_subject);
}

static uint64_t subject_weight(const struct callers *callers, const struct link *link)
{
    if (callers->metric == METRIC_CALLS && link->relation == CALLEE)
        return callers->profile->functions[link->subject].calls_made;
    return weight_of(callers, (struct subject){callers->profile, link->subject, NO_ID});
}

/* Only instrumented code knows that nothing called it. A sampled stack may just have ended early.
 */
static const char *name_of_top(const struct profile *profile, uint32_t function)
{
    return profile->functions[function].flags & (FUNCTION_UNINSTRUMENTED | FUNCTION_COUNTED)
               ? "(no caller recorded)"
               : "(top of a thread)";
}

static struct cell name_cell(const struct callers *callers, const struct link *link)
{
    struct cell cell = link->other == NO_ID
                           ? cell_text(callers->options->format == FORMAT_TEXT
                                           ? name_of_top(callers->profile, link->subject)
                                           : NULL)
                           : cell_function(callers->profile, callers->options, link->other);

    cell.prefix = link->relation == ITSELF ? NULL : "  ";
    cell.style = link->relation == ITSELF ? STYLE_BOLD : STYLE_PLAIN;
    return link->other == NO_ID ? cell
                                : cell_noting_wait(cell, &callers->profile->functions[link->other]);
}

static struct cell link_cell(const void *data, uint32_t row, const struct column *column)
{
    static const char *const relations[] = {"caller", "function", "callee"};
    const struct callers *callers = data;
    const struct profile *profile = callers->profile;
    const struct link *link = &callers->links[callers->rows ? callers->rows[row] : row];
    uint32_t called = link->relation == CALLER ? link->subject : link->other;

    switch (column->tag) {
    case SUBJECT:
        return cell_function(profile, callers->options, link->subject);
    case RELATION:
        return cell_text(relations[link->relation]);
    case SHARE:
    case BAR:
        return cell_share(function_has(profile, callers->metric, called) ? link->weight
                                                                         : NOT_MEASURED,
                          subject_weight(callers, link));
    case TOTAL:
    case SELF:
        if (!function_has(profile, profile->time, called))
            return cell_unknown();
        return cell_estimated(cell_number(column->tag == TOTAL ? link->total : link->self),
                              link->estimated);
    case CALLS:
        return cell_estimated(
            cell_number(function_has(profile, METRIC_CALLS, called) ? link->calls : NOT_MEASURED),
            link->calls_estimated);
    case CALLS_ESTIMATED:
        return cell_number(link->calls_estimated);
    case METRIC:
        return cell_number(link->weight);
    case NAME:
        return name_cell(callers, link);
    default:
        if (link->other == NO_ID)
            return cell_unknown();
        return cell_location(profile->functions[link->other].file,
                             profile->functions[link->other].line);
    }
}

static int compare_groups(const void *left, const void *right, void *data)
{
    const struct callers *callers = data;
    const struct link *a = &callers->links[*(const uint32_t *)left];
    const struct link *b = &callers->links[*(const uint32_t *)right];
    uint64_t weight_a = weight_of(callers, (struct subject){callers->profile, a->subject, NO_ID});
    uint64_t weight_b = weight_of(callers, (struct subject){callers->profile, b->subject, NO_ID});

    if (a->subject != b->subject)
        return weight_a != weight_b ? COMPARE(weight_b, weight_a) : COMPARE(a->subject, b->subject);
    return a->relation != b->relation ? COMPARE(a->relation, b->relation) : COMPARE(a, b);
}

/* Each function has its callers above it and its callees below; --sort orders within those. */
static void choose_rows(struct callers *callers, struct table *table)
{
    const struct link *links = callers->links;
    uint32_t *rows = allocate(callers->count, sizeof *rows);

    for (uint32_t id = 0; id < callers->count; id++)
        if (links[id].relation == ITSELF || share_is_chosen(callers->options, links[id].weight,
                                                            subject_weight(callers, &links[id])))
            rows[table->row_count++] = id;
    qsort_r(rows, table->row_count, sizeof *rows, compare_groups, callers);
    for (uint32_t start = 0, end = 0; start < table->row_count; start = end) {
        while (end < table->row_count && links[rows[end]].subject == links[rows[start]].subject &&
               links[rows[end]].relation == links[rows[start]].relation)
            end++;
        table_sort(table, callers->options, rows + start, end - start);
    }
    callers->rows = rows;
}

enum status view_callers(const struct profile *profile, const struct options *options, FILE *out)
{
    struct callers callers = {.profile = profile, .options = options};
    enum status status = STATUS_USAGE;

    if (!metric_find(profile, options->metric, &callers.metric))
        return status;
    struct column *own = columns_copy(columns, LENGTH(columns), profile);
    struct table table = {.name = "edges",
                          .columns = own,
                          .column_count = LENGTH(columns),
                          .cell = link_cell,
                          .data = &callers,
                          .sort = "metric",
                          .ordered = true,
                          .profile = profile};
    own[METRIC].unit = metric_unit(profile, callers.metric);
    if (callers.metric != profile->time && callers.metric != METRIC_CALLS) {
        own[METRIC].title = metric_name(profile, callers.metric);
        own[METRIC].flags = 0;
    }
    collect_links(&callers);
    if (!callers.count) {
        complain_of_name(profile, options->subject);
    } else if (table_check(&table, options)) {
        choose_rows(&callers, &table);
        status = table_print(&table, options, out);
    }
    free(callers.links);
    free(callers.rows);
    free(own);
    return status;
}
