/* A table for people: aligned, scaled, and fitted to the terminal. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "print/table_parts.h"

#define GAP 2
#define BAR_WIDTH 10
#define EIGHTHS 8
/* How far texts are cut before an optional number goes, before a secondary one, and at all. */
#define COMFORTABLE_TEXT 32
#define TIGHT_TEXT 16
#define NARROWEST_TEXT 8
#define MOST_LEGENDS 8

struct layout {
    struct selection *selection;
    const struct options *options;
    FILE *out;
    size_t *widths;
    size_t *decorations; /* the widest prefix and suffix, which cannot be cut */
    size_t blanks;       /* owed, but not printed unless something follows */
    const char *legends[MOST_LEGENDS];
    size_t legend_count;
    char *dropped; /* the keys of secondary columns that had no room */
};

static char *bar_text(double share, bool unicode)
{
    static const char *const parts[EIGHTHS] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    size_t eighths = share > 0 ? (size_t)lround(fmin(share, 1) * BAR_WIDTH * EIGHTHS) : 0;
    char *bar = allocate(BAR_WIDTH + 1, sizeof "█"), *end = bar;

    for (size_t i = 0; i < (eighths + (unicode ? 0 : EIGHTHS / 2)) / EIGHTHS; i++)
        end = stpcpy(end, unicode ? "█" : "#");
    if (unicode)
        stpcpy(end, parts[eighths % EIGHTHS]);
    return bar;
}

static char *value_text(const struct column *column, struct cell cell, bool unicode)
{
    const char mark[] = {cell.mark, '\0'};
    enum unit unit = cell.has_unit ? cell.unit : column->unit;

    if (cell.is_blank)
        return copy_text("");
    if (!cell.known)
        return copy_text(column->flags & COLUMN_NA                                   ? "n/a"
                         : column->type == COLUMN_TEXT || column->type == COLUMN_BAR ? ""
                                                                                     : "-");
    switch (column->type) {
    case COLUMN_TEXT:
        return text_safe(cell.text);
    case COLUMN_NUMBER:
        return format_text("%s%s", mark, human(cell.number, unit).text);
    case COLUMN_ID:
        return format_text("%" PRIu64, cell.number);
    case COLUMN_CHANGE:
    case COLUMN_SIGNED:
        if (cell.change < 0)
            return format_text("%s-%s", mark, human(-(uint64_t)cell.change, unit).text);
        return format_text("%s%s%s", mark, cell.change && column->type == COLUMN_CHANGE ? "+" : "",
                           human((uint64_t)cell.change, unit).text);
    case COLUMN_SHARE:
        return format_text("%s%s", mark, human_share(cell.real).text);
    case COLUMN_SHARE_CHANGE:
        return format_text("%s%s%s", mark, cell.real > 0 ? "+" : "", human_share(cell.real).text);
    case COLUMN_RATIO:
        return format_text("%s%.2f", mark, cell.real);
    case COLUMN_BAR:
        return bar_text(cell.real, unicode);
    default:
        return copy_text(cell.number ? "yes" : "no");
    }
}

static size_t decoration_width(struct cell cell)
{
    return (cell.prefix ? text_width(cell.prefix) : 0) +
           (cell.suffix ? text_width(cell.suffix) : 0);
}

/* Returns false if the column has nothing to say. */
static bool measure(struct layout *layout, size_t index)
{
    const struct column *column = layout->selection->columns[index];
    char *title = text_safe(column->title);
    size_t width = text_width(title), decoration = 0;
    bool any_known = column->flags & COLUMN_NA;

    free(title);
    for (uint32_t row = 0; row < layout->selection->row_count; row++) {
        struct cell cell = cell_at(layout->selection, row, index);
        char *text = value_text(column, cell, layout->options->unicode);
        decoration = greatest(decoration, decoration_width(cell));
        width = greatest(width, text_width(text) + decoration_width(cell));
        any_known |= cell.known;
        free(text);
    }
    layout->widths[index] = width;
    layout->decorations[index] = decoration;
    return any_known;
}

static bool may_drop(const struct layout *layout, size_t index, unsigned kinds)
{
    const struct column *column = layout->selection->columns[index];

    return column->flags & kinds &&
           !column_is_asked_for(layout->selection->table, layout->options, column);
}

static void drop(struct layout *layout, size_t index)
{
    struct selection *selection = layout->selection;

    for (selection->column_count--; index < selection->column_count; index++) {
        selection->columns[index] = selection->columns[index + 1];
        layout->widths[index] = layout->widths[index + 1];
        layout->decorations[index] = layout->decorations[index + 1];
    }
}

static size_t width_if_cut(const struct layout *layout, size_t index, size_t text_limit)
{
    if (layout->selection->columns[index]->type != COLUMN_TEXT)
        return layout->widths[index];
    return least(layout->widths[index], layout->decorations[index] + text_limit);
}

static bool fits(const struct layout *layout, size_t text_limit)
{
    size_t total = 0;

    for (size_t i = 0; i < layout->selection->column_count; i++)
        total += width_if_cut(layout, i, text_limit) + (i ? GAP : 0);
    return total <= layout->options->width;
}

static void fit(struct layout *layout)
{
    size_t text_limit = layout->options->width;

    for (size_t i = layout->selection->column_count; i-- && !fits(layout, text_limit);)
        if (layout->selection->columns[i]->type == COLUMN_TEXT &&
            may_drop(layout, i, COLUMN_OPTIONAL))
            drop(layout, i);
    for (size_t i = layout->selection->column_count; i-- && !fits(layout, COMFORTABLE_TEXT);)
        if (may_drop(layout, i, COLUMN_OPTIONAL))
            drop(layout, i);
    for (size_t i = layout->selection->column_count; i-- && !fits(layout, TIGHT_TEXT);)
        if (may_drop(layout, i, COLUMN_SECONDARY)) {
            list_append(&layout->dropped, ",", layout->selection->columns[i]->key);
            drop(layout, i);
        }
    while (text_limit > NARROWEST_TEXT && !fits(layout, text_limit))
        text_limit--;
    for (size_t i = 0; i < layout->selection->column_count; i++)
        layout->widths[i] = width_if_cut(layout, i, text_limit);
}

static void put(struct layout *layout, const char *text, enum style style)
{
    if (!text || !*text)
        return;
    fprintf(layout->out, "%*s%s%s%s", (int)layout->blanks, "",
            style ? style_code(layout->options, style) : "", text,
            style ? style_code(layout->options, STYLE_PLAIN) : "");
    layout->blanks = 0;
}

static void note_legend(struct layout *layout, const char *legend)
{
    for (size_t i = 0; i < layout->legend_count; i++)
        if (layout->legends[i] == legend)
            return;
    if (legend && layout->legend_count < MOST_LEGENDS)
        layout->legends[layout->legend_count++] = legend;
}

/* Takes the text over. */
static void put_cell(struct layout *layout, size_t index, struct cell cell, char *text)
{
    const struct column *column = layout->selection->columns[index];
    enum column_type type = column->type;
    size_t room = layout->widths[index] - decoration_width(cell);
    char *fitted = (column->flags & COLUMN_PATH ? text_fit_end : text_fit)(text, room);
    size_t padding = room - text_width(fitted);
    bool is_left = type == COLUMN_TEXT || type == COLUMN_BAR;

    layout->blanks = (index ? layout->blanks + GAP : 0) + (is_left ? 0 : padding);
    put(layout, cell.prefix, STYLE_DIM);
    put(layout, fitted, type == COLUMN_BAR && !cell.style ? STYLE_BLUE : cell.style);
    put(layout, cell.suffix, STYLE_YELLOW);
    layout->blanks += is_left ? padding : 0;
    note_legend(layout, cell.legend);
    free(fitted);
    free(text);
}

static void put_rows(struct layout *layout)
{
    const struct selection *selection = layout->selection;

    for (size_t i = 0; i < selection->column_count; i++)
        put_cell(layout, i, (struct cell){.style = STYLE_BOLD},
                 text_safe(selection->columns[i]->title));
    fputc('\n', layout->out);
    for (uint32_t row = 0; row < selection->row_count; row++) {
        for (size_t i = 0; i < selection->column_count; i++) {
            struct cell cell = cell_at(selection, row, i);
            put_cell(layout, i, cell,
                     value_text(selection->columns[i], cell, layout->options->unicode));
        }
        fputc('\n', layout->out);
    }
}

static void put_footer(const struct layout *layout)
{
    const struct selection *selection = layout->selection;
    const char *footer = selection->table->footer;
    uint32_t left_out = selection->table->row_count - selection->row_count;

    if (selection->row_count && (left_out || footer || layout->legend_count || layout->dropped))
        fputc('\n', layout->out);
    if (left_out)
        text_sentence(layout->out, layout->options, "%s more row%s; --limit 0 shows all.",
                      human(left_out, UNIT_COUNT).text, plural(left_out));
    if (layout->dropped)
        text_sentence(layout->out, layout->options,
                      "Too narrow for all columns; see also --columns name,%s", layout->dropped);
    if (footer)
        text_paragraph(layout->out, layout->options, footer);
    else if (!selection->row_count)
        explain_empty(selection->table, layout->options, layout->out);
    for (size_t i = 0; i < layout->legend_count; i++)
        text_paragraph(layout->out, layout->options, layout->legends[i]);
}

void write_text(struct selection *selection, const struct options *options, FILE *out)
{
    struct layout layout = {.selection = selection,
                            .options = options,
                            .out = out,
                            .widths = allocate(selection->column_count, sizeof(size_t)),
                            .decorations = allocate(selection->column_count, sizeof(size_t))};

    for (size_t i = selection->column_count; i--;)
        if (!measure(&layout, i) && may_drop(&layout, i, COLUMN_OPTIONAL | COLUMN_SECONDARY))
            drop(&layout, i);
    if (options->width)
        fit(&layout);
    if (selection->row_count)
        put_rows(&layout);
    put_footer(&layout);
    free(layout.dropped);
    free(layout.widths);
    free(layout.decorations);
}
