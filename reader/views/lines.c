/* `lines`: source lines by CPU samples. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "registry.h"
#include "views/cells.h"

#define LARGEST_SOURCE_FILE (64 << 20)

enum field { SHARE, BAR, CPU, LOCATION, NAME, SOURCE, MODULE, FILE_PATH, LINE };

static const struct column columns[] = {
    {"share", "cpu%", COLUMN_SHARE, UNIT_COUNT, 0, SHARE},
    {"bar", "", COLUMN_BAR, UNIT_COUNT, COLUMN_OPTIONAL, BAR},
    {"cpu_ns", "cpu", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, CPU},
    {"location", "location", COLUMN_TEXT, UNIT_COUNT, COLUMN_TEXT_ONLY, LOCATION},
    {"name", "function", COLUMN_TEXT, UNIT_COUNT, 0, NAME},
    {"source", "source", COLUMN_TEXT, UNIT_COUNT, COLUMN_OPTIONAL | COLUMN_TEXT_ONLY, SOURCE},
    {"module", "module", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA, MODULE},
    {"file", "file", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA, FILE_PATH},
    {"line", "line", COLUMN_ID, UNIT_COUNT, COLUMN_EXTRA, LINE},
};

struct lines {
    const struct profile *profile;
    const struct options *options;
    uint32_t *ids; /* by row */
    uint64_t largest;
};

/* A file that has changed since the run would show the wrong text. */
static FILE *open_source(const struct profile *profile, const char *path)
{
    struct stat status;

    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size ||
        status.st_size > LARGEST_SOURCE_FILE ||
        timespec_ns(status.st_mtim) > profile->processes[0].start_unix_ns)
        return NULL;
    return fopen(path, "re");
}

static char *source_text(const struct profile *profile, const struct hot_line *line)
{
    FILE *file = open_source(profile, line->file);
    char *text = NULL, *result = NULL;
    size_t capacity = 0;

    if (!file)
        return NULL;
    for (uint32_t number = 1; !result && getline(&text, &capacity, file) > 0; number++) {
        if (number != line->line)
            continue;
        for (char *tab = text; (tab = strchr(tab, '\t'));)
            *tab = ' ';
        const char *start = text + strspn(text, " ");
        result = format_text("%.*s", (int)strcspn(start, "\r\n"), start);
    }
    free(text);
    fclose(file);
    return result;
}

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
        return cell_owning(source_text(profile, line));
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
    struct lines lines = {profile, options, allocate(profile->hot_line_count, sizeof(uint32_t)), 0};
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
    if (!profile->hot_line_count)
        table.footer = "This profile has no CPU samples. Record them with KPRF_SAMPLE_HZ=1000.";
    else if (!table.row_count)
        table.footer = no_match_hint(options);
    enum status status = table_print(&table, options, out);
    free(lines.ids);
    return status;
}
