/* `lines`: source lines by CPU samples. */
#include <stdlib.h>

#include "names/sources.h"
#include "print/cells.h"
#include "views/views.h"

enum field { SHARE, BAR, CPU, LOCATION, NAME, SOURCE, MODULE, FILE_PATH, LINE };

static const struct column columns[] = {
    {"share", "cpu%", COLUMN_SHARE, UNIT_COUNT, 0, SHARE},
    {"bar", "", COLUMN_BAR, UNIT_COUNT, COLUMN_OPTIONAL, BAR},
    {"cpu_ns", "cpu", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, CPU},
    {"location", "location", COLUMN_TEXT, UNIT_COUNT, COLUMN_TEXT_ONLY, LOCATION},
    {"name", "function", COLUMN_TEXT, UNIT_COUNT, 0, NAME},
    {"source", "source", COLUMN_TEXT, UNIT_COUNT, COLUMN_SECONDARY | COLUMN_TEXT_ONLY, SOURCE},
    {"module", "module", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA, MODULE},
    {"file", "file", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA, FILE_PATH},
    {"line", "line", COLUMN_ID, UNIT_COUNT, COLUMN_EXTRA, LINE},
};

struct lines {
    const struct profile *profile;
    const struct options *options;
    uint32_t *ids; /* by row */
    uint64_t largest;
    struct sources *sources;
};

static struct cell line_cell(const void *data, uint32_t row, const struct column *column)
{
    const struct lines *lines = data;
    const struct profile *profile = lines->profile;
    const struct hot_line *line = &profile->hot_lines[lines->ids[row]];

    switch (column->tag) {
    case SHARE:
        return cell_share(line->cpu_ns, profile->metrics[METRIC_CPU].sum);
    case BAR:
        return cell_share(line->cpu_ns, lines->largest);
    case CPU:
        return cell_number(line->cpu_ns);
    case LOCATION:
        return line->file ? cell_text(cell_location(line->file, line->line).text)
                          : cell_text("(no line)");
    case NAME:
        return cell_function(profile, lines->options, line->function);
    case SOURCE:
        return cell_text(source_line_text(lines->sources, line->file, line->line));
    case MODULE:
        return cell_text(module_name(profile, profile->functions[line->function].module));
    case FILE_PATH:
        return cell_text(line->file);
    default:
        return cell_line(line->line);
    }
}

enum status view_lines(const struct profile *profile, const struct options *options, FILE *out)
{
    struct sources sources = {.unchanged_since_ns = profile->processes[0].start_unix_ns};
    struct lines lines = {profile, options, allocate(profile->hot_line_count, sizeof(uint32_t)), 0,
                          &sources};
    struct table table = {.name = "lines",
                          .columns = columns,
                          .column_count = LENGTH(columns),
                          .cell = line_cell,
                          .data = &lines,
                          .sort = "cpu_ns",
                          .text_limit = ROWS_ON_A_SCREEN,
                          .profile = profile};

    for (uint32_t id = 0; id < profile->hot_line_count; id++) {
        const struct hot_line *line = &profile->hot_lines[id];
        lines.largest = greatest(lines.largest, line->cpu_ns);
        if (function_is_chosen(profile, options, line->function) &&
            share_is_chosen(options, line->cpu_ns, profile->metrics[METRIC_CPU].sum))
            lines.ids[table.row_count++] = id;
    }
    if (!profile->hot_line_count && profile->metrics[METRIC_CPU].recorded)
        table.footer =
            "The sampler was on, but the run was too short for a sample of its own code.";
    else if (!profile->hot_line_count)
        table.footer = "This profile has no CPU samples. Record them with KPRF_SAMPLE_HZ=1000.";
    else if (!table.row_count)
        table.footer = no_match_hint(options);
    enum status status = table_print(&table, options, out);
    sources_free(&sources);
    free(lines.ids);
    return status;
}
