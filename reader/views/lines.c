/* `lines`: source lines by CPU samples. */
#include <stdlib.h>
#include <string.h>

#include "names/demangle.h"
#include "print/annotated.h"
#include "print/cells.h"
#include "views/views.h"

enum field {
    SHARE,
    BAR,
    CPU,
    LOCATION,
    NAME,
    SOURCE,
    MODULE,
    FILE_PATH,
    LINE,
    INLINED,
    OWN = 1 << 8
};

static const struct column columns[] = {
    {"share", "cpu%", COLUMN_SHARE, UNIT_COUNT, 0, SHARE},
    {"bar", "", COLUMN_BAR, UNIT_COUNT, COLUMN_OPTIONAL, BAR},
    {"cpu_ns", "cpu", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, CPU},
    {"location", "location", COLUMN_TEXT, UNIT_COUNT, COLUMN_TEXT_ONLY, LOCATION},
    {"name", "function", COLUMN_TEXT, UNIT_COUNT, 0, NAME},
    {"source", "text", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA | COLUMN_TEXT_ONLY, SOURCE},
    {"module", "module", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA, MODULE},
    {"file", "file", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA, FILE_PATH},
    {"line", "line", COLUMN_ID, UNIT_COUNT, COLUMN_EXTRA, LINE},
    {"inlined", "inlined", COLUMN_TEXT, UNIT_COUNT, COLUMN_OPTIONAL, INLINED},
    {"own_location", "your line", COLUMN_TEXT, UNIT_COUNT, COLUMN_TEXT_ONLY, OWN | LOCATION},
    {"own_source", "your source", COLUMN_TEXT, UNIT_COUNT, COLUMN_SECONDARY | COLUMN_TEXT_ONLY,
     OWN | SOURCE},
    {"own_file", "your file", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA, OWN | FILE_PATH},
    {"own_line", "your line number", COLUMN_ID, UNIT_COUNT, COLUMN_EXTRA, OWN | LINE},
};

struct row {
    uint32_t function;
    const struct location *innermost, *own;
    uint64_t cpu_ns;
};

struct lines {
    const struct profile *profile;
    const struct options *options;
    struct row *rows;
    uint32_t count;
    uint64_t largest;
    struct sources *sources;
};

static const struct location *location_of(const struct profile *profile, uint32_t id)
{
    return id == NO_ID ? location_outermost(profile, id) : &profile->locations[id];
}

/* One line among many gets no note, so a newer file gives no text. */
static struct cell source_cell(const struct lines *lines, const struct location *location)
{
    const struct source_file *file =
        location->file ? source_open(lines->sources, location->file) : NULL;
    const char *text = file && !source_is_newer(lines->profile, location->module, file)
                           ? source_line_text(file, location->line)
                           : NULL;

    return cell_owning(text ? source_without_tabs(text + strspn(text, " \t")) : NULL);
}

static struct cell inlined_cell(const struct lines *lines, const char *symbol)
{
    bool is_short = lines->options->format == FORMAT_TEXT && !lines->options->full_names;

    return cell_owning(symbol ? demangle_inlined(symbol, is_short ? NAME_SHORT : NAME_WHOLE)
                              : NULL);
}

static struct cell line_cell(const void *data, uint32_t id, const struct column *column)
{
    const struct lines *lines = data;
    const struct profile *profile = lines->profile;
    const struct row *row = &lines->rows[id];
    const struct location *location = column->tag & OWN ? row->own : row->innermost;

    switch (column->tag & ~(unsigned)OWN) {
    case SHARE:
        return cell_share(row->cpu_ns, profile->metrics[METRIC_CPU].sum);
    case BAR:
        return cell_share(row->cpu_ns, lines->largest);
    case CPU:
        return cell_number(row->cpu_ns);
    case LOCATION:
        return location->file || column->tag & OWN
                   ? cell_text(cell_location(location->file, location->line).text)
                   : cell_text("(no line)");
    case NAME:
        return cell_function(profile, lines->options, row->function);
    case SOURCE:
        return source_cell(lines, location);
    case MODULE:
        return cell_text(module_name(profile, profile->functions[row->function].module));
    case FILE_PATH:
        return cell_text(location->file);
    case INLINED:
        return inlined_cell(lines, location->symbol);
    default:
        return cell_line(location->line);
    }
}

static void collect_rows(struct lines *lines)
{
    const struct profile *profile = lines->profile;
    uint32_t *own = spot_own_locations(profile);
    struct lookup ids = {0};

    lines->rows = allocate(profile->spot_count, sizeof *lines->rows);
    for (uint32_t i = 0; i < profile->spot_count; i++) {
        const struct spot *spot = &profile->spots[i];
        if (!spot->cpu_ns)
            continue;
        struct row row = {spot->function, location_of(profile, spot->location),
                          location_of(profile, own[i]), 0};
        const uint64_t key[] = {row.function, (uintptr_t)row.innermost->file, row.innermost->line,
                                (uintptr_t)row.own->file, row.own->line};
        uint32_t id = lookup_add(&ids, key, sizeof key, lines->count);
        if (id == lines->count)
            lines->rows[lines->count++] = row;
        lines->rows[id].cpu_ns = plus(lines->rows[id].cpu_ns, spot->cpu_ns);
        lines->largest = greatest(lines->largest, lines->rows[id].cpu_ns);
    }
    lookup_clear(&ids);
    free(own);
}

enum status view_lines(const struct profile *profile, const struct options *options, FILE *out)
{
    struct sources sources = {.map = options->source_map};
    struct lines lines = {profile, options, .sources = &sources};
    struct table table = {.name = "lines",
                          .columns = columns,
                          .column_count = LENGTH(columns),
                          .cell = line_cell,
                          .data = &lines,
                          .sort = "cpu_ns",
                          .text_limit = ROWS_ON_A_SCREEN,
                          .profile = profile};

    collect_rows(&lines);
    for (uint32_t id = 0; id < lines.count; id++)
        if (function_is_chosen(profile, options, lines.rows[id].function) &&
            share_is_chosen(options, lines.rows[id].cpu_ns, profile->metrics[METRIC_CPU].sum))
            lines.rows[table.row_count++] = lines.rows[id];
    if (!lines.count && profile->metrics[METRIC_CPU].recorded)
        table.footer =
            "The sampler was on, but the run was too short for a sample of its own code.";
    else if (!lines.count)
        table.footer = "This profile has no CPU samples. Record them with KPRF_SAMPLE_HZ=1000.";
    else if (!table.row_count)
        table.footer = no_match_hint(options);
    enum status status = table_print(&table, options, out);
    sources_free(&sources);
    free(lines.rows);
    return status;
}
