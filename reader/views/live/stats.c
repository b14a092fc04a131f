/* `stats`: the built-in statistics and the program's own. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/pattern.h"
#include "model/unmatched.h"
#include "print/cells.h"
#include "views/live/prometheus.h"
#include "views/views.h"

enum field { NAME, VALUE, MIN, MAX, PROCESSES, KIND, ID, BUILT_IN, ESTIMATED };

static struct cell amount(const struct figure *figure, int64_t value)
{
    struct cell cell = cell_change(value);

    cell.has_unit = true;
    cell.unit = figure_unit(figure);
    return cell_estimated(cell, figure->estimated);
}

static struct cell figure_cell(const void *data, uint32_t row, const struct column *column)
{
    const struct figure *figure = &((const struct figure *)data)[row];

    switch ((enum field)column->tag) {
    case NAME:
        return cell_text(figure->name);
    case VALUE:
        return amount(figure, figure->value);
    case MIN:
        return figure->process_count ? amount(figure, figure->min) : cell_unknown();
    case MAX:
        return figure->process_count ? amount(figure, figure->max) : cell_unknown();
    case PROCESSES:
        return cell_number(figure->process_count ? figure->process_count : NOT_MEASURED);
    case KIND:
        return cell_text(statistic_type_name(figure->type));
    case ID:
        return cell_number(figure->id == NO_ID ? NOT_MEASURED : figure->id);
    case BUILT_IN:
        return cell_number(figure->meaning != NULL);
    default:
        return cell_number(figure->estimated);
    }
}

static bool names_a_figure(const void *data, const char *glob)
{
    const struct figures *figures = data;

    for (uint32_t i = 0; i < figures->count; i++)
        if (pattern_matches(glob, figures->items[i].name))
            return true;
    return false;
}

static void keep_chosen(struct figures *figures, const char *pattern)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < figures->count; i++)
        if (!pattern || pattern_matches(pattern, figures->items[i].name))
            figures->items[kept++] = figures->items[i];
    figures->count = kept;
}

static enum status print_figures(const struct profile *profile, const struct figures *figures,
                                 const struct options *options, FILE *out)
{
    unsigned if_several = profile->process_count > 1 ? COLUMN_OPTIONAL : COLUMN_EXTRA;
    const struct column columns[] = {
        {"value", "value", COLUMN_SIGNED, UNIT_COUNT, 0, VALUE},
        {"min", "min", COLUMN_SIGNED, UNIT_COUNT, if_several, MIN},
        {"max", "max", COLUMN_SIGNED, UNIT_COUNT, if_several, MAX},
        {"processes", "processes", COLUMN_NUMBER, UNIT_COUNT, if_several, PROCESSES},
        {"kind", "kind", COLUMN_TEXT, UNIT_COUNT, 0, KIND},
        {"name", "statistic", COLUMN_TEXT, UNIT_COUNT, 0, NAME},
        {"id", "id", COLUMN_ID, UNIT_COUNT, COLUMN_EXTRA, ID},
        {"built_in", "built-in", COLUMN_BOOLEAN, UNIT_COUNT, COLUMN_EXTRA, BUILT_IN},
        {"estimated", "estimated", COLUMN_BOOLEAN, UNIT_COUNT, COLUMN_EXTRA, ESTIMATED},
    };
    const struct table table = {.name = "statistics",
                                .columns = columns,
                                .column_count = LENGTH(columns),
                                .row_count = figures->count,
                                .cell = figure_cell,
                                .data = figures->items,
                                .profile = profile};

    return table_print(&table, options, out);
}

enum status view_stats(const struct profile *profile, const struct options *options, FILE *out)
{
    struct figures figures = figures_of(profile, options->pid);
    enum status status = STATUS_DONE;

    complain_of_globs("--name", options->name, "statistic", names_a_figure, &figures);
    keep_chosen(&figures, options->name);
    if (options->format == FORMAT_PROMETHEUS)
        figures_write_prometheus(profile, &figures, out);
    else
        status = print_figures(profile, &figures, options, out);
    free(figures.items);
    return status;
}
