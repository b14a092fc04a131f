#include "views/slow_tree.h"

#include <inttypes.h>
#include <stdlib.h>

#include "print/cells.h"
#include "print/details.h"
#include "print/hangs.h"
#include "print/stack.h"

/* A call is short below this share of the slow one, unless --min-share says otherwise. */
#define SHORT_SHARE 0.02
/* Within so few calls, even short ones show what is in them. */
#define FEW_CALLS 40
#define MOST_FOLDS_IN_A_RUN 6
#define USUAL_DEPTH 40
#define MOST_DEPTH 500
#define DEEPEST_INDENT 20

enum field { START, OFFSET, TOTAL, SHARE, DEPTH, WAIT, OPEN, NAME };

static const struct column columns[] = {
    {"start_ns", "start", COLUMN_ID, UNIT_COUNT, COLUMN_EXTRA, START},
    {"offset_ns", "offset", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, OFFSET},
    {"total_ns", "total", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, TOTAL},
    {"share", "total%", COLUMN_SHARE, UNIT_COUNT, COLUMN_TEXT_ONLY | COLUMN_OPTIONAL, SHARE},
    {"depth", "depth", COLUMN_ID, UNIT_COUNT, COLUMN_EXTRA, DEPTH},
    {"wait", "wait", COLUMN_BOOLEAN, UNIT_COUNT, COLUMN_EXTRA, WAIT},
    {"open", "open", COLUMN_BOOLEAN, UNIT_COUNT, COLUMN_EXTRA, OPEN},
    {"name", "function", COLUMN_TEXT, UNIT_COUNT, 0, NAME},
};

/* One call, or several short ones. */
struct row {
    uint64_t start_ns, total_ns;
    uint32_t function; /* NO_ID for calls of several */
    uint32_t depth, calls, flags;
    uint32_t first, count; /* its part of a run, while that is being folded */
    bool hides_calls;
};

struct tree {
    const struct profile *profile;
    const struct options *options;
    const struct slow_call *slow;
    const struct track *track;
    uint64_t short_ns, depth_limit;
    bool is_small;
    struct row *rows;
    uint32_t row_count;
};

struct member {
    uint32_t function, call;
};

struct members {
    struct member *items;
    uint32_t count;
};

static bool is_wait(const struct profile *profile, uint32_t function)
{
    return function != NO_ID && profile->functions[function].flags & FUNCTION_WAIT;
}

struct slow_figures slow_figures(const struct profile *profile, const struct slow_call *slow)
{
    const struct track *track = &profile->timeline.tracks[slow->track];
    const struct process *process = &profile->processes[profile->threads[track->thread].process];
    uint64_t start = plus(track->calls[slow->call].start_ns, track->boot_unix_ns);
    struct slow_figures figures = {0, 0, minus(start, process->start_unix_ns), NO_ID, NO_ID};
    uint32_t wait_depth = NO_ID;

    for (struct inside at = inside_of(&profile->timeline, slow); inside_next(&at);) {
        bool waits = is_wait(profile, at.call->function);
        figures.calls++;
        wait_depth = at.depth <= wait_depth ? NO_ID : wait_depth;
        if (waits && wait_depth == NO_ID) {
            figures.waiting_ns = plus(figures.waiting_ns, at.call->total_ns);
            wait_depth = at.depth;
        }
        if (at.call->total_ns > slow->total_ns / 2)
            *(waits ? &figures.wait : &figures.cause) = at.call->function;
    }
    return figures;
}

static void add_callees(const struct track *track, uint32_t call, struct members *callees)
{
    uint32_t depth = track->calls[call].depth;

    while (++call < track->call_count && track->calls[call].depth > depth)
        if (track->calls[call].depth == depth + 1)
            APPEND(callees->items, callees->count,
                   (struct member){track->calls[call].function, call});
}

static struct row row_of(const struct call *call, uint32_t depth)
{
    return (struct row){call->start_ns,      call->total_ns, call->function, depth, 1,
                        .flags = call->flags};
}

static void add_level(struct tree *tree, struct members level, uint32_t depth, bool folds_all);

/* Adds the row of some calls, and then those of all that they called. */
static void add_subtree(struct tree *tree, struct row row, const struct member *members)
{
    struct members callees = {0};

    for (uint32_t i = 0; i < row.count; i++)
        add_callees(tree->track, members[i].call, &callees);
    row.hides_calls = callees.count && (row.depth >= tree->depth_limit ||
                                        (row.total_ns < tree->short_ns && !tree->is_small));
    APPEND(tree->rows, tree->row_count, row);
    if (!row.hides_calls)
        add_level(tree, callees, row.depth + 1, row.calls > 1);
    free(callees.items);
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left, *b = right;

    return a->function != b->function ? COMPARE(a->function, b->function)
                                      : COMPARE(a->call, b->call);
}

static int compare_by_total(const void *left, const void *right)
{
    return COMPARE(((const struct row *)right)->total_ns, ((const struct row *)left)->total_ns);
}

static int compare_by_start(const void *left, const void *right)
{
    return COMPARE(((const struct row *)left)->start_ns, ((const struct row *)right)->start_ns);
}

static void fold_into(struct row *fold, struct row part)
{
    fold->start_ns = fold->calls ? least(fold->start_ns, part.start_ns) : part.start_ns;
    fold->total_ns = plus(fold->total_ns, part.total_ns);
    fold->calls += part.calls;
    fold->flags |= part.flags;
}

/* Short calls side by side get a row for each function, and the least of those share one. */
static void add_run(struct tree *tree, struct member *run, uint32_t length, uint32_t depth)
{
    struct row *folds = allocate(length, sizeof *folds), rest = {.function = NO_ID, .depth = depth};
    uint32_t count = 0, kept = 0;

    qsort(run, length, sizeof *run, compare_members);
    for (uint32_t i = 0; i < length; i++) {
        if (!i || run[i].function != run[i - 1].function)
            folds[count++] = (struct row){.function = run[i].function, .depth = depth, .first = i};
        fold_into(&folds[count - 1], row_of(&tree->track->calls[run[i].call], depth));
        folds[count - 1].count++;
    }
    qsort(folds, count, sizeof *folds, compare_by_total);
    for (uint32_t i = 0; i < count; i++)
        if (tree->is_small || i < MOST_FOLDS_IN_A_RUN || count == MOST_FOLDS_IN_A_RUN + 1 ||
            folds[i].total_ns >= tree->short_ns || is_wait(tree->profile, folds[i].function))
            folds[kept++] = folds[i];
        else
            fold_into(&rest, folds[i]);
    qsort(folds, kept, sizeof *folds, compare_by_start);
    for (uint32_t i = 0; i < kept; i++)
        add_subtree(tree, folds[i], run + folds[i].first);
    if (rest.calls)
        APPEND(tree->rows, tree->row_count, rest);
    free(folds);
}

static void add_level(struct tree *tree, struct members level, uint32_t depth, bool folds_all)
{
    const struct call *calls = tree->track->calls;

    for (uint32_t first = 0, end; first < level.count; first = end) {
        for (end = first; end < level.count; end++)
            if (!folds_all && calls[level.items[end].call].total_ns >= tree->short_ns)
                break;
        end += end == first;
        add_run(tree, level.items + first, end - first, depth);
    }
}

static void add_rows(struct tree *tree)
{
    const struct call *calls = tree->track->calls;

    if (tree->options->format != FORMAT_TEXT) {
        for (struct inside at = inside_of(&tree->profile->timeline, tree->slow); inside_next(&at);)
            APPEND(tree->rows, tree->row_count, row_of(at.call, at.depth));
        return;
    }
    struct members pieces = {0};
    struct row top = row_of(&calls[tree->slow->call], 0);
    for (uint32_t piece = tree->slow->call; piece != NO_ID; piece = calls[piece].next)
        APPEND(pieces.items, pieces.count, (struct member){top.function, piece});
    top.total_ns = tree->slow->total_ns;
    top.flags = tree->slow->flags & SLOW_OPEN ? CALL_OPEN : 0;
    top.count = pieces.count;
    add_subtree(tree, top, pieces.items);
    free(pieces.items);
}

static struct cell name_cell(const struct tree *tree, const struct row *row)
{
    static char prefix[(size_t)2 * DEEPEST_INDENT + sizeof "[4294967295] "], suffix[96];
    bool waits = is_wait(tree->profile, row->function);
    struct cell cell = row->function == NO_ID
                           ? cell_text("(other short calls)")
                           : cell_function(tree->profile, tree->options, row->function);
    int indent = sprintf(prefix, "%*s", (int)(2 * least(row->depth, DEEPEST_INDENT)), "");

    if (row->depth > DEEPEST_INDENT)
        sprintf(prefix + indent, "[%" PRIu32 "] ", row->depth);
    sprintf(suffix, "%s%s%s%s%s%s", row->calls > 1 ? " x" : "",
            row->calls > 1 ? human(row->calls, UNIT_COUNT).text : "", waits ? " [wait]" : "",
            row->flags & CALL_OPEN ? " [open]" : "",
            row->flags & CALL_SET_ASIDE ? " [set aside]" : "", row->hides_calls ? " ..." : "");
    cell.prefix = prefix;
    cell.suffix = suffix;
    cell.style = waits ? STYLE_BLUE : row->total_ns < tree->short_ns ? STYLE_DIM : STYLE_PLAIN;
    if (row->hides_calls)
        cell.legend = "... The calls in it are not shown; see --min-share and --depth.";
    return cell;
}

static struct cell tree_cell(const void *data, uint32_t index, const struct column *column)
{
    const struct tree *tree = data;
    const struct row *row = &tree->rows[index];

    switch (column->tag) {
    case START:
        return cell_number(row->start_ns);
    case OFFSET:
        if (row->function == NO_ID)
            return cell_unknown();
        return cell_number(minus(row->start_ns, tree->track->calls[tree->slow->call].start_ns));
    case TOTAL:
        return cell_number(row->total_ns);
    case SHARE:
        return cell_share(row->total_ns, tree->slow->total_ns);
    case DEPTH:
        return cell_number(row->depth);
    case WAIT:
        return cell_number(is_wait(tree->profile, row->function));
    case OPEN:
        return cell_number((row->flags & CALL_OPEN) != 0);
    default:
        return name_cell(tree, row);
    }
}

static void add_fact(char **facts, const char *what, uint64_t ns, uint64_t total_ns)
{
    if (ns == NOT_MEASURED || ns <= total_ns / 100)
        return;
    char *fact = format_text("%s %s", what, human(ns, UNIT_NANOSECONDS).text);
    list_append(facts, "; ", fact);
    free(fact);
}

/* The stack has the frames that were only counted, which the tree below lacks. */
static void describe_present(const struct tree *tree, FILE *out)
{
    const struct thread *thread = &tree->profile->threads[tree->track->thread];
    struct block *blocks = find_blocks(tree->profile);
    char *stack = stack_text(tree->profile, tree->options, thread->stack, thread->stack_depth);
    char *object = block_text(tree->profile, tree->options, &blocks[tree->track->thread]);

    if (thread->stack_depth && thread->thread_count <= 1 &&
        !is_wait(tree->profile, tree->track->calls[tree->slow->call].function))
        text_sentence(out, tree->options, "Now in: %s", stack);
    if (object)
        text_sentence(out, tree->options, "It waits for %s.", object);
    free(object);
    free(stack);
    free(blocks);
}

/* Not as sentences, which would be wrapped and lose their spaces. */
static void describe_request(const struct tree *tree, FILE *out)
{
    const struct call_place call = slow_call_place(&tree->profile->timeline, tree->slow);
    char *values = details_values(call);
    const char *const lines[][2] = {{"Label: ", details_label(call)}, {"Arguments: ", values}};

    for (size_t i = 0; i < LENGTH(lines); i++) {
        if (!lines[i][1])
            continue;
        fputs(lines[i][0], out);
        text_print(out, lines[i][1]);
        fputc('\n', out);
    }
    free(values);
}

static void describe(const struct tree *tree, uint32_t index, struct slow_figures figures,
                     FILE *out)
{
    const struct profile *profile = tree->profile;
    const struct options *options = tree->options;
    const struct slow_call *slow = tree->slow;
    const struct call *call = &tree->track->calls[slow->call];
    char *facts = NULL;

    text_sentence(out, options,
                  "#%" PRIu32 " %s %s %s in thread %" PRId32 " (%s), %s after the start.",
                  index + 1, function_title(profile, options, call->function),
                  slow->flags & SLOW_OPEN ? "is still open after" : "took",
                  human(slow->total_ns, UNIT_NANOSECONDS).text, tree->track->tid,
                  profile->threads[tree->track->thread].name,
                  human(figures.since_start_ns, UNIT_NANOSECONDS).text);
    describe_request(tree, out);
    if (slow->context != NO_ID) {
        char *path = path_text(profile, options, slow->context);
        text_sentence(out, options, "Path: %s", path);
        free(path);
    }
    if (slow->flags & SLOW_OPEN)
        describe_present(tree, out);
    add_fact(&facts, "running for at least", slow->running_ns, slow->total_ns);
    add_fact(&facts, "blocked for at least", slow->blocked_ns, slow->total_ns);
    add_fact(&facts, "pre-empted for at least", slow->preempted_ns, slow->total_ns);
    if (slow->blocked_ns == NOT_MEASURED)
        add_fact(&facts, "blocked or pre-empted for at least", slow->off_cpu_ns, slow->total_ns);
    add_fact(&facts, "in waits for", figures.waiting_ns, slow->total_ns);
    if (facts)
        text_sentence(out, options, "It was %s.", facts);
    free(facts);
    if (profile->processes[profile->threads[tree->track->thread].process].mode != KPRF_MODE_EXACT)
        text_paragraph(out, options,
                       "Calls that were only counted are part of their callers here.");
    if (call->next != NO_ID)
        text_paragraph(out, options,
                       "It was set aside on the way, which offsets include and totals do not.");
    if (slow->flags & SLOW_TRUNCATED)
        text_paragraph(out, options,
                       "Its start was overwritten, so earlier calls in it are missing. Raise "
                       "KPRF_TIMELINE, or time fewer calls with KPRF_MODE=light.");
    fputc('\n', out);
}

enum status slow_tree_print(const struct profile *profile, const struct options *options,
                            uint32_t index, FILE *out)
{
    const struct slow_call *slow = &profile->timeline.slow_calls[index];
    struct slow_figures figures = slow_figures(profile, slow);
    double share = options->min_share < 0 ? SHORT_SHARE : options->min_share;
    uint64_t depth = options->depth == OPTION_UNSET ? USUAL_DEPTH : options->depth;
    struct tree tree = {
        profile,
        options,
        slow,
        &profile->timeline.tracks[slow->track],
        .short_ns = (uint64_t)((double)least(slow->total_ns, NUMBER_MAX) * (share < 1 ? share : 1)),
        .depth_limit = depth ? least(depth, MOST_DEPTH) : MOST_DEPTH,
        .is_small = figures.calls <= FEW_CALLS};
    struct table table = {.name = "calls",
                          .columns = columns,
                          .column_count = LENGTH(columns),
                          .cell = tree_cell,
                          .data = &tree,
                          .ordered = true};

    if (!table_check(&table, options))
        return STATUS_USAGE;
    add_rows(&tree);
    table.row_count = tree.row_count;
    if (options->format == FORMAT_TEXT)
        describe(&tree, index, figures, out);
    enum status status = table_print(&table, options, out);
    free(tree.rows);
    return status;
}
