/* `tree`: one row for each call path. */
#include <stdlib.h>
#include <string.h>

#include "print/cells.h"
#include "views/views.h"
#include "views/whole.h"

/* What text shows unless options say otherwise. */
#define TEXT_DEPTH 100
#define SMALL_TREE 200
#define LARGE_TREE_MIN_SHARE 0.01

/* Past its deepest indent, a row says its depth in figures. */
#define DEEPEST_INDENT 100
#define WIDTH_OF_FIGURES 64
#define LEAST_INDENT 6

enum field {
    ID,
    PARENT,
    DEPTH,
    TOTAL_SHARE,
    BAR,
    TOTAL,
    SELF_SHARE,
    SELF,
    CALLS,
    ESTIMATED,
    CALLS_ESTIMATED,
    CUT,
    NAME,
    LOCATION,
    MODULE
};

static const struct column before_measures[] = {
    {"id", "id", COLUMN_ID, UNIT_COUNT, COLUMN_EXTRA, ID},
    {"parent", "parent", COLUMN_ID, UNIT_COUNT, COLUMN_EXTRA, PARENT},
    {"depth", "depth", COLUMN_ID, UNIT_COUNT, COLUMN_EXTRA, DEPTH},
    {"total_share", "total%", COLUMN_SHARE, UNIT_COUNT, 0, TOTAL_SHARE},
    {"bar", "", COLUMN_BAR, UNIT_COUNT, COLUMN_OPTIONAL, BAR},
    {"total_ns", "total", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, TOTAL},
    {"self_share", "self%", COLUMN_SHARE, UNIT_COUNT, COLUMN_EXTRA, SELF_SHARE},
    {"self_ns", "self", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, SELF},
    {"calls", "calls", COLUMN_NUMBER, UNIT_COUNT, 0, CALLS},
};

static const struct column after_measures[] = {
    {"estimated", "estimated", COLUMN_BOOLEAN, UNIT_COUNT, COLUMN_EXTRA, ESTIMATED},
    {"calls_estimated", "calls-estimated", COLUMN_BOOLEAN, UNIT_COUNT, COLUMN_EXTRA,
     CALLS_ESTIMATED},
    {"truncated", "truncated", COLUMN_BOOLEAN, UNIT_COUNT, COLUMN_EXTRA, CUT},
    {"name", "function", COLUMN_TEXT, UNIT_COUNT, 0, NAME},
    {"location", "location", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA | COLUMN_TEXT_ONLY, LOCATION},
    {"module", "module", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA, MODULE},
};

enum mark {
    MARK_MATCHED = 1 << 0,    /* it or an ancestor passes --name and --module */
    MARK_WANTED = 1 << 1,     /* it is matched, or leads to a context that is */
    MARK_LAST_CHILD = 1 << 2, /* among those shown */
};

struct tree {
    const struct profile *profile;
    const struct options *options;
    enum metric metric;
    uint64_t depth_limit; /* 0 for none */
    double min_share;
    unsigned char *marks;         /* by context */
    uint32_t *contexts;           /* by row; NULL while the rows are still the contexts' ids */
    uint32_t too_deep, too_small; /* contexts left out */
};

static const char *indentation(const struct tree *tree, uint32_t id)
{
    static const char *const ascii[] = {"| ", "  ", "|-", "`-"};
    static const char *const unicode[] = {"│ ", "  ", "├─", "└─"};
    static char text[DEEPEST_INDENT * sizeof "├─" + sizeof "[4294967295] "];
    const char *const *pieces = tree->options->unicode ? unicode : ascii;
    const struct context *contexts = tree->profile->contexts;
    uint32_t depth = contexts[id].depth, levels = DEEPEST_INDENT;
    char *start = text + sizeof text - 1;

    if (tree->options->width)
        levels = (uint32_t)least(levels,
                                 LEAST_INDENT + minus(tree->options->width, WIDTH_OF_FIGURES) / 4);
    if (depth > levels) {
        sprintf(text, "%*s[%u] ", (int)(2 * levels - 4), "", depth);
        return text;
    }
    for (*start = '\0'; contexts[id].depth; id = contexts[id].parent) {
        const char *piece = pieces[(contexts[id].depth == depth ? 2 : 0) +
                                   (tree->marks[id] & MARK_LAST_CHILD ? 1 : 0)];
        start -= strlen(piece);
        memcpy(start, piece, strlen(piece)); /* NOLINT(bugprone-not-null-terminated-result) */
    }
    return start;
}

static struct cell name_cell(const struct tree *tree, struct subject subject)
{
    struct cell cell = cell_noting_wait(cell_subject(subject, tree->options),
                                        &tree->profile->functions[subject.function]);

    if (tree->contexts && tree->options->format == FORMAT_TEXT)
        cell.prefix = indentation(tree, subject.context);
    if (tree->profile->contexts[subject.context].flags & CONTEXT_CUT) {
        cell.suffix = " [cut]";
        cell.legend = "[cut] The tree was full: its self time includes callees that are not shown.";
    }
    return cell;
}

static struct cell tree_cell(const void *data, uint32_t row, const struct column *column)
{
    const struct tree *tree = data;
    const struct profile *profile = tree->profile;
    uint32_t id = tree->contexts ? tree->contexts[row] : row;
    const struct context *context = &profile->contexts[id];
    const struct function *function = &profile->functions[context->function];
    struct subject subject = {profile, context->function, id};
    uint64_t whole = profile->metrics[tree->metric].sum;

    switch (column->tag) {
    case ID:
        return cell_number(id);
    case PARENT:
        return context->parent == NO_ID ? cell_unknown() : cell_number(context->parent);
    case DEPTH:
        return cell_number(context->depth);
    case TOTAL_SHARE:
    case BAR:
        return cell_share(subject_value(subject, tree->metric, MEASURE_TOTAL), whole);
    case SELF_SHARE:
        return cell_share(subject_value(subject, tree->metric, MEASURE_SELF), whole);
    case TOTAL:
        return cell_measure(subject, profile->time, MEASURE_TOTAL);
    case SELF:
        return cell_measure(subject, profile->time, MEASURE_SELF);
    case CALLS:
        return cell_measure(subject, METRIC_CALLS, MEASURE_SELF);
    case ESTIMATED:
        return cell_number((context->flags & CONTEXT_ESTIMATED) != 0);
    case CALLS_ESTIMATED:
        return cell_number((context->flags & CONTEXT_CALLS_ESTIMATED) != 0);
    case CUT:
        return cell_number((context->flags & CONTEXT_CUT) != 0);
    case NAME:
        return name_cell(tree, subject);
    case LOCATION:
        return cell_location(function->file, function->line);
    case MODULE:
        return cell_text(module_name(profile, function->module));
    default:
        return cell_of_tag(subject, column->tag);
    }
}

static void mark_wanted(struct tree *tree)
{
    const struct profile *profile = tree->profile;
    bool *chosen = allocate(profile->function_count, sizeof *chosen);

    for (uint32_t id = 0; id < profile->function_count; id++)
        chosen[id] = function_is_chosen(profile, tree->options, id);
    tree->marks = allocate(profile->context_count, 1);
    for (uint32_t id = 0; id < profile->context_count; id++) {
        const struct context *context = &profile->contexts[id];
        if (chosen[context->function] ||
            (context->parent != NO_ID && tree->marks[context->parent] & MARK_MATCHED))
            tree->marks[id] = MARK_MATCHED | MARK_WANTED;
    }
    for (uint32_t id = profile->context_count; id--;)
        if (tree->marks[id] && profile->contexts[id].parent != NO_ID)
            tree->marks[profile->contexts[id].parent] |= MARK_WANTED;
    free(chosen);
}

static void set_limits(struct tree *tree)
{
    const struct options *options = tree->options;
    bool is_text = options->format == FORMAT_TEXT;
    uint32_t wanted = 0;

    for (uint32_t id = 0; id < tree->profile->context_count; id++)
        wanted += tree->marks[id] != 0;
    tree->depth_limit = options->depth != OPTION_UNSET ? options->depth : is_text ? TEXT_DEPTH : 0;
    tree->min_share = options->min_share;
    if (options->min_share < 0 && is_text && wanted > SMALL_TREE && options->limit != 0)
        tree->min_share = LARGE_TREE_MIN_SHARE;
}

static bool is_shown(struct tree *tree, uint32_t id)
{
    const struct profile *profile = tree->profile;
    const struct context *context = &profile->contexts[id];
    bool is_leaf =
        tree->metric == profile->time && !function_has(profile, tree->metric, context->function);
    uint64_t weight = context_total(profile, is_leaf ? METRIC_CPU : tree->metric, id);
    uint64_t whole = profile->metrics[tree->metric].sum;

    /* As when a run was too short for a sample. */
    if (!whole) {
        weight = context_total(profile, METRIC_CALLS, id);
        whole = profile->metrics[METRIC_CALLS].sum;
    }
    if (!tree->marks[id])
        return false;
    if (tree->depth_limit && context->depth >= tree->depth_limit) {
        tree->too_deep += context->end - id;
        return false;
    }
    if (share_of(weight, whole) < tree->min_share) {
        tree->too_small += context->end - id;
        return false;
    }
    return true;
}

/* Pushes the shown contexts among some siblings, so that the first is on top. */
static uint32_t push_siblings(struct tree *tree, const struct table *table, uint32_t first,
                              uint32_t end, uint32_t *stack)
{
    uint32_t count = 0;

    for (uint32_t id = first; id < end; id = tree->profile->contexts[id].end)
        if (is_shown(tree, id))
            stack[count++] = id;
    table_sort(table, tree->options, stack, count);
    for (uint32_t i = 0; i < count / 2; i++) {
        uint32_t other = stack[count - 1 - i];
        stack[count - 1 - i] = stack[i];
        stack[i] = other;
    }
    if (count)
        tree->marks[stack[0]] |= MARK_LAST_CHILD;
    return count;
}

static void choose_rows(struct tree *tree, struct table *table)
{
    uint32_t count = tree->profile->context_count;
    uint32_t *rows = allocate(count, sizeof *rows), *stack = allocate(count, sizeof *stack);

    for (uint32_t height = push_siblings(tree, table, 0, count, stack); height;) {
        uint32_t id = rows[table->row_count++] = stack[--height];
        height +=
            push_siblings(tree, table, id + 1, tree->profile->contexts[id].end, stack + height);
    }
    free(stack);
    tree->contexts = rows;
}

static char *footer_text(const struct tree *tree)
{
    char *text = NULL;

    if (tree->too_small)
        text = format_text("%s path%s below %s left out; --min-share 0 shows all.",
                           human(tree->too_small, UNIT_COUNT).text, plural(tree->too_small),
                           human_share(tree->min_share).text);
    if (tree->too_deep) {
        char *cut =
            format_text("The tree is cut at depth %s, above %s more path%s; --depth 0 shows all.",
                        human(tree->depth_limit, UNIT_COUNT).text,
                        human(tree->too_deep, UNIT_COUNT).text, plural(tree->too_deep));
        list_append(&text, " ", cut);
        free(cut);
    }
    return text;
}

static void print_tree(struct tree *tree, struct table *table, FILE *out)
{
    const struct options *options = tree->options;

    mark_wanted(tree);
    set_limits(tree);
    choose_rows(tree, table);
    char *footer = footer_text(tree);
    table->footer = footer || table->row_count ? footer : no_match_hint(options);
    if (options->format == FORMAT_JSON && !options->columns) {
        uint32_t count =
            (uint32_t)least(table->row_count, options->limit ? options->limit : UINT32_MAX);
        whole_print(tree->profile, (struct id_list){NULL, tree->profile->function_count},
                    (struct id_list){tree->contexts, count}, out);
    } else {
        table_print(table, options, out);
    }
    free(footer);
    free(tree->marks);
    free(tree->contexts);
}

enum status view_tree(const struct profile *profile, const struct options *options, FILE *out)
{
    struct tree tree = {.profile = profile, .options = options};
    struct columns columns = {0};

    if (!metric_find(profile, options->metric, &tree.metric))
        return STATUS_USAGE;
    columns_add(&columns, before_measures, LENGTH(before_measures));
    columns_add_measures(&columns, profile, tree.metric, MEASURE_TOTAL);
    columns_add(&columns, after_measures, LENGTH(after_measures));
    columns_set_time_unit(columns.items, columns.count, profile);
    struct table table = {
        .name = "contexts",
        .columns = columns.items,
        .column_count = columns.count,
        .cell = tree_cell,
        .data = &tree,
        .sort = measure_key(&columns, profile, tree.metric, MEASURE_TOTAL),
        .ordered = true,
        .profile = profile,
    };
    bool is_usable = table_check(&table, options);
    if (is_usable)
        print_tree(&tree, &table, out);
    columns_free(&columns);
    return is_usable ? STATUS_DONE : STATUS_USAGE;
}
