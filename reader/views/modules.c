/* `modules`: the program and its libraries. */
#include <stdlib.h>

#include "print/cells.h"
#include "views/views.h"

enum field { SHARE, BAR, SELF, TOTAL, CPU, CALLS, FUNCTIONS, NAME, PATH, BUILD_ID, SEGMENTS };

static const struct column columns[] = {
    {"self_share", "self%", COLUMN_SHARE, UNIT_COUNT, 0, SHARE},
    {"bar", "", COLUMN_BAR, UNIT_COUNT, COLUMN_OPTIONAL, BAR},
    {"self_ns", "self", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, SELF},
    {"total_ns", "total", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, TOTAL},
    {"cpu_ns", "cpu", COLUMN_NUMBER, UNIT_NANOSECONDS, COLUMN_SECONDARY, CPU},
    {"calls", "calls", COLUMN_NUMBER, UNIT_COUNT, 0, CALLS},
    {"functions", "functions", COLUMN_NUMBER, UNIT_COUNT, COLUMN_OPTIONAL, FUNCTIONS},
    {"name", "module", COLUMN_TEXT, UNIT_COUNT, 0, NAME},
    {"path", "path", COLUMN_TEXT, UNIT_COUNT, COLUMN_OPTIONAL | COLUMN_PATH, PATH},
    {"build_id", "build-id", COLUMN_TEXT, UNIT_COUNT, COLUMN_OPTIONAL, BUILD_ID},
    {"segments", "segments", COLUMN_TEXT, UNIT_COUNT, COLUMN_EXTRA, SEGMENTS},
};

struct module_row {
    uint32_t module; /* NO_ID for regions and unknown code */
    uint32_t counted_until;
    uint64_t self, total, cpu, calls, functions;
    bool has_time, has_calls, is_estimated;
};

struct modules {
    const struct profile *profile;
    struct module_row *rows;
};

static char *segments_text(const struct profile *profile, uint32_t module)
{
    char *text = NULL;

    for (uint32_t i = 0; i < profile->segment_count; i++) {
        const struct segment *segment = &profile->segments[i];
        if (segment->module != module)
            continue;
        char *one = format_text("%#jx+%#jx:%s", (uintmax_t)segment->address,
                                (uintmax_t)segment->size, segment_permissions(segment));
        list_append(&text, " ", one);
        free(one);
    }
    return text;
}

static struct cell module_cell(const void *data, uint32_t index, const struct column *column)
{
    const struct modules *modules = data;
    const struct profile *profile = modules->profile;
    const struct module_row *row = &modules->rows[index];
    const struct module *module = row->module == NO_ID ? NULL : &profile->modules[row->module];

    switch (column->tag) {
    case SHARE:
    case BAR:
        return cell_share(row->has_time ? row->self : NOT_MEASURED, profile_work_ns(profile));
    case SELF:
        return cell_estimated(cell_number(row->has_time ? row->self : NOT_MEASURED),
                              row->is_estimated);
    case TOTAL:
        return cell_estimated(
            cell_number(row->has_time ? greatest(row->total, row->self) : NOT_MEASURED),
            row->is_estimated);
    case CPU:
        return cell_number(metric_is_shown(profile, METRIC_CPU) ? row->cpu : NOT_MEASURED);
    case CALLS:
        return cell_number(row->has_calls ? row->calls : NOT_MEASURED);
    case FUNCTIONS:
        return cell_number(row->functions);
    case NAME:
        return cell_text(module ? module_name(profile, row->module) : "(no module)");
    case PATH:
        return cell_text(module ? module->path : NULL);
    case BUILD_ID:
        return cell_text(module && *module->build_id ? module->build_id : NULL);
    default:
        return cell_owning(segments_text(profile, row->module));
    }
}

static struct module_row *row_of(const struct modules *modules, uint32_t function)
{
    const struct profile *profile = modules->profile;

    return &modules->rows[least(profile->functions[function].module, profile->module_count)];
}

static void sum_modules(const struct modules *modules)
{
    const struct profile *profile = modules->profile;

    for (uint32_t id = 0; id < profile->function_count; id++) {
        struct module_row *row = row_of(modules, id);
        if (!(profile->functions[id].flags & FUNCTION_WAIT))
            row->self = plus(row->self, function_self(profile, profile->time, id));
        row->cpu = plus(row->cpu, function_self(profile, METRIC_CPU, id));
        row->calls = plus(row->calls, function_self(profile, METRIC_CALLS, id));
        row->functions++;
        row->is_estimated |= (profile->functions[id].flags & FUNCTION_ESTIMATED) != 0;
        row->has_time |= function_has(profile, profile->time, id);
        row->has_calls |= function_has(profile, METRIC_CALLS, id);
    }
    for (uint32_t id = 0; id < profile->context_count; id++) {
        struct module_row *row = row_of(modules, profile->contexts[id].function);
        if (id < row->counted_until ||
            profile->functions[profile->contexts[id].function].flags & FUNCTION_WAIT)
            continue;
        row->counted_until = profile->contexts[id].end;
        row->total = plus(row->total, context_total(profile, profile->time, id));
    }
}

enum status view_modules(const struct profile *profile, const struct options *options, FILE *out)
{
    struct modules modules = {profile, allocate(profile->module_count + 1, sizeof *modules.rows)};
    struct column *own = columns_copy(columns, LENGTH(columns), profile);
    struct table table = {.name = "modules",
                          .columns = own,
                          .column_count = LENGTH(columns),
                          .cell = module_cell,
                          .data = &modules,
                          .sort = "self_ns",
                          .profile = profile};

    sum_modules(&modules);
    for (uint32_t id = 0; id <= profile->module_count; id++) {
        struct module_row row = modules.rows[id];
        row.module = id < profile->module_count ? id : NO_ID;
        if ((row.module != NO_ID || row.functions) &&
            module_is_chosen(profile, options, row.module) &&
            share_is_chosen(options, row.self, profile_work_ns(profile)))
            modules.rows[table.row_count++] = row;
    }
    enum status status = table_print(&table, options, out);
    free(modules.rows);
    free(own);
    return status;
}
