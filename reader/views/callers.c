/* `callers NAME`: who calls a function, and what it calls. */
#include <stdlib.h>
#include <string.h>

#include "print/cells.h"
#include "views/views.h"

#define MOST_SUGGESTIONS 8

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

/* The calls from one function to another; or, for ITSELF, all of a function's. */
struct edge {
    uint32_t subject, relation;
    uint32_t other;         /* NO_ID for calls at the top of a thread */
    uint32_t counted_until; /* totals of contexts before this lie within one already counted */
    uint64_t calls, self, total, weight;
    bool estimated, calls_estimated;
};

struct callers {
    const struct profile *profile;
    const struct options *options;
    enum metric metric;
    struct lookup edge_ids;
    struct edge *edges;
    uint32_t count;
    uint32_t *rows; /* edges; NULL while they are being sorted */
};

static uint64_t weight_of(const struct callers *callers, struct subject subject)
{
    uint64_t weight = subject_value(subject, callers->metric,
                                    callers->metric == METRIC_CALLS ? MEASURE_SELF : MEASURE_TOTAL);

    return weight == NOT_MEASURED ? 0 : weight;
}

static void add_to_edge(struct callers *callers, struct edge key, uint32_t context)
{
    const struct profile *profile = callers->profile;
    const uint32_t words[] = {key.subject, key.relation, key.other};
    uint32_t id = lookup_add(&callers->edge_ids, words, sizeof words, callers->count);

    if (id == callers->count)
        APPEND(callers->edges, callers->count, key);
    struct edge *edge = &callers->edges[id];
    edge->calls = plus(edge->calls, context_self(profile, METRIC_CALLS, context));
    edge->self = plus(edge->self, context_self(profile, profile->time, context));
    edge->estimated |= profile->contexts[context].flags & CONTEXT_ESTIMATED;
    edge->calls_estimated |= (profile->contexts[context].flags & CONTEXT_CALLS_ESTIMATED) != 0;
    bool is_outermost = context >= edge->counted_until;
    if (is_outermost) {
        edge->counted_until = profile->contexts[context].end;
        edge->total = plus(edge->total, context_total(profile, profile->time, context));
    }
    if (is_outermost || callers->metric == METRIC_CALLS)
        edge->weight =
            plus(edge->weight,
                 weight_of(callers, (struct subject){profile, profile->contexts[context].function,
                                                     context}));
}

static void add_itself(struct callers *callers, uint32_t id)
{
    const struct profile *profile = callers->profile;

    APPEND(callers->edges, callers->count,
           (struct edge){id, ITSELF, id, 0, function_self(profile, METRIC_CALLS, id),
                         function_self(profile, profile->time, id),
                         function_total(profile, profile->time, id),
                         weight_of(callers, (struct subject){profile, id, NO_ID}),
                         profile->functions[id].flags & FUNCTION_ESTIMATED, false});
}

static void collect_edges(struct callers *callers)
{
    const struct profile *profile = callers->profile;
    bool *is_subject = allocate(profile->function_count, sizeof *is_subject);

    for (uint32_t id = 0; id < profile->function_count; id++) {
        is_subject[id] = function_matches(&profile->functions[id], callers->options->subject) &&
                         function_is_chosen(profile, callers->options, id);
        if (is_subject[id])
            add_itself(callers, id);
    }
    for (uint32_t id = 0; id < profile->context_count; id++) {
        uint32_t callee = profile->contexts[id].function, parent = profile->contexts[id].parent;
        uint32_t caller = parent == NO_ID ? NO_ID : profile->contexts[parent].function;
        if (is_subject[callee])
            add_to_edge(callers, (struct edge){.subject = callee, CALLER, caller}, id);
        if (caller != NO_ID && is_subject[caller])
            add_to_edge(callers, (struct edge){.subject = caller, CALLEE, callee}, id);
    }
    free(is_subject);
}

static uint64_t subject_weight(const struct callers *callers, const struct edge *edge)
{
    if (callers->metric == METRIC_CALLS && edge->relation == CALLEE)
        return callers->profile->functions[edge->subject].calls_made;
    return weight_of(callers, (struct subject){callers->profile, edge->subject, NO_ID});
}

/* Only instrumented code knows that nothing called it. A sampled stack may just have ended early.
 */
static const char *name_of_top(const struct profile *profile, uint32_t function)
{
    return profile->functions[function].flags & (FUNCTION_UNINSTRUMENTED | FUNCTION_COUNTED)
               ? "(no caller recorded)"
               : "(top of a thread)";
}

static struct cell name_cell(const struct callers *callers, const struct edge *edge)
{
    struct cell cell = edge->other == NO_ID
                           ? cell_text(callers->options->format == FORMAT_TEXT
                                           ? name_of_top(callers->profile, edge->subject)
                                           : NULL)
                           : cell_function(callers->profile, callers->options, edge->other);

    cell.prefix = edge->relation == ITSELF ? NULL : "  ";
    cell.style = edge->relation == ITSELF ? STYLE_BOLD : STYLE_PLAIN;
    return edge->other == NO_ID ? cell
                                : cell_noting_wait(cell, &callers->profile->functions[edge->other]);
}

static struct cell edge_cell(const void *data, uint32_t row, const struct column *column)
{
    static const char *const relations[] = {"caller", "function", "callee"};
    const struct callers *callers = data;
    const struct profile *profile = callers->profile;
    const struct edge *edge = &callers->edges[callers->rows ? callers->rows[row] : row];
    uint32_t called = edge->relation == CALLER ? edge->subject : edge->other;

    switch (column->tag) {
    case SUBJECT:
        return cell_function(profile, callers->options, edge->subject);
    case RELATION:
        return cell_text(relations[edge->relation]);
    case SHARE:
    case BAR:
        return cell_share(function_has(profile, callers->metric, called) ? edge->weight
                                                                         : NOT_MEASURED,
                          subject_weight(callers, edge));
    case TOTAL:
    case SELF:
        if (!function_has(profile, profile->time, called))
            return cell_unknown();
        return cell_estimated(cell_number(column->tag == TOTAL ? edge->total : edge->self),
                              edge->estimated);
    case CALLS:
        return cell_estimated(
            cell_number(function_has(profile, METRIC_CALLS, called) ? edge->calls : NOT_MEASURED),
            edge->calls_estimated);
    case CALLS_ESTIMATED:
        return cell_number(edge->calls_estimated);
    case METRIC:
        return cell_number(edge->weight);
    case NAME:
        return name_cell(callers, edge);
    default:
        if (edge->other == NO_ID)
            return cell_unknown();
        return cell_location(profile->functions[edge->other].file,
                             profile->functions[edge->other].line);
    }
}

static int compare_groups(const void *left, const void *right, void *data)
{
    const struct callers *callers = data;
    const struct edge *a = &callers->edges[*(const uint32_t *)left];
    const struct edge *b = &callers->edges[*(const uint32_t *)right];
    uint64_t weight_a = weight_of(callers, (struct subject){callers->profile, a->subject, NO_ID});
    uint64_t weight_b = weight_of(callers, (struct subject){callers->profile, b->subject, NO_ID});

    if (a->subject != b->subject)
        return weight_a != weight_b ? COMPARE(weight_b, weight_a) : COMPARE(a->subject, b->subject);
    return a->relation != b->relation ? COMPARE(a->relation, b->relation) : COMPARE(a, b);
}

/* Each function has its callers above it and its callees below; --sort orders within those. */
static void choose_rows(struct callers *callers, struct table *table)
{
    const struct edge *edges = callers->edges;
    uint32_t *rows = allocate(callers->count, sizeof *rows);

    for (uint32_t id = 0; id < callers->count; id++)
        if (edges[id].relation == ITSELF || share_is_chosen(callers->options, edges[id].weight,
                                                            subject_weight(callers, &edges[id])))
            rows[table->row_count++] = id;
    qsort_r(rows, table->row_count, sizeof *rows, compare_groups, callers);
    for (uint32_t start = 0, end = 0; start < table->row_count; start = end) {
        while (end < table->row_count && edges[rows[end]].subject == edges[rows[start]].subject &&
               edges[rows[end]].relation == edges[rows[start]].relation)
            end++;
        table_sort(table, callers->options, rows + start, end - start);
    }
    callers->rows = rows;
}

static void complain_of_name(const struct profile *profile, const char *name)
{
    char *near = NULL;

    for (uint32_t id = 0, found = 0; id < profile->function_count && found < MOST_SUGGESTIONS; id++)
        if (strcasestr(profile->functions[id].label, name)) {
            list_append(&near, ", ", profile->functions[id].label);
            found++;
        }
    complain("no function matches '%s'%s%s", name, near ? "; near it are: " : "", near ? near : "");
    free(near);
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
                          .cell = edge_cell,
                          .data = &callers,
                          .sort = "metric",
                          .ordered = true,
                          .profile = profile};
    own[METRIC].unit = metric_unit(profile, callers.metric);
    if (callers.metric != profile->time && callers.metric != METRIC_CALLS) {
        own[METRIC].title = metric_name(profile, callers.metric);
        own[METRIC].flags = 0;
    }
    collect_edges(&callers);
    if (!callers.count) {
        complain_of_name(profile, options->subject);
    } else if (table_check(&table, options)) {
        choose_rows(&callers, &table);
        status = table_print(&table, options, out);
    }
    lookup_clear(&callers.edge_ids);
    free(callers.edges);
    free(callers.rows);
    free(own);
    return status;
}
