#include "print/commands.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "print/cells.h"

#define COMMANDS_SHOWN 8

enum field { SHARE, CPU, RUNS, BRIEF_RUNS, LONGEST, OVERHEAD, MEMORY, NAME };

static const struct column columns[] = {
    {"share", "cpu%", COLUMN_SHARE, UNIT_COUNT, 0, SHARE},
    {"cpu_ns", "cpu", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, CPU},
    {"runs", "runs", COLUMN_NUMBER, UNIT_COUNT, 0, RUNS},
    {"brief_runs", "brief", COLUMN_NUMBER, UNIT_COUNT, COLUMN_EXTRA, BRIEF_RUNS},
    {"max_cpu_ns", "max", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_OPTIONAL, LONGEST},
    {"overhead_ns", "overhead", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_OPTIONAL, OVERHEAD},
    {"peak_resident_bytes", "memory", COLUMN_NUMBER, UNIT_BYTES, COLUMN_OPTIONAL, MEMORY},
    {"name", "command", COLUMN_TEXT, UNIT_COUNT, 0, NAME},
};

static struct cell command_cell(const void *data, uint32_t row, const struct column *column)
{
    const struct commands *commands = data;
    const struct command_cost *command = &commands->items[row];
    const uint64_t numbers[] = {[RUNS] = command->runs,
                                [BRIEF_RUNS] = command->brief_runs,
                                [LONGEST] = command->longest_ns,
                                [OVERHEAD] = command->overhead_ns,
                                [MEMORY] =
                                    command->peak_bytes ? command->peak_bytes : NOT_MEASURED};

    switch (column->tag) {
    case SHARE:
        return cell_share(command->cpu_ns, commands->cpu_ns);
    case CPU:
        return cell_number(command->cpu_ns);
    case NAME:
        return cell_text(command->name ? command->name : "[not recorded]");
    default:
        return command->name ? cell_number(numbers[column->tag]) : cell_unknown();
    }
}

static struct table table_of(const struct commands *commands)
{
    return (struct table){.name = "commands",
                          .columns = columns,
                          .column_count = LENGTH(columns),
                          .row_count = commands->count,
                          .cell = command_cell,
                          .data = commands,
                          .ordered = true,
                          .text_limit = COMMANDS_SHOWN};
}

void commands_print(const struct profile *profile, const struct options *options, FILE *out)
{
    struct commands commands = commands_of(profile);
    struct table table = table_of(&commands);
    struct options plain = *options;
    char *footer =
        format_text("%s brief runs were only listed, so their time is in no function and "
                    "their waits are not counted. `kprf run --ledger off` records all.",
                    human(commands.brief_runs, UNIT_COUNT).text);

    plain.sort = plain.columns = NULL;
    plain.reverse = false;
    plain.limit = plain.limit ? OPTION_UNSET : 0;
    table.footer = commands.brief_runs ? footer : NULL;
    if (commands.are_several) {
        table_print(&table, &plain, out);
        fputc('\n', out);
    }
    free(footer);
    commands_free(&commands);
}

void commands_write_json(const struct profile *profile, struct json *json)
{
    struct commands commands = commands_of(profile);
    const struct table table = table_of(&commands);

    table_write_json(&table, &(struct options){.format = FORMAT_JSON, .limit = 0}, json);
    commands_free(&commands);
}
