#include "formats/hot_lines.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/line_figures.h"

static int by_function_and_heat(const void *left, const void *right)
{
    const struct hot_line *a = left, *b = right;

    if (a->function != b->function)
        return COMPARE(a->function, b->function);
    return a->cpu_ns != b->cpu_ns ? COMPARE(b->cpu_ns, a->cpu_ns) : COMPARE(a->line, b->line);
}

struct hot_lines hot_lines_collect(const struct profile *profile)
{
    struct function_lines *all = line_figures_collect(profile);
    struct hot_lines lines = {NULL,
                              allocate((size_t)profile->function_count + 1, sizeof *lines.starts)};
    uint32_t count = 0;

    for (uint32_t id = 0; id < profile->function_count; id++)
        for (const struct line_figure *line = all[id].lines;
             line < all[id].lines + all[id].line_count; line++)
            if (line->cpu_ns)
                APPEND(lines.items, count,
                       (struct hot_line){id, line->file, line->line, line->cpu_ns});
    line_figures_free(profile, all);
    if (count)
        qsort(lines.items, count, sizeof *lines.items, by_function_and_heat);
    for (uint32_t i = 0; i < count; i++)
        lines.starts[lines.items[i].function + 1]++;
    for (uint32_t id = 0; id < profile->function_count; id++)
        lines.starts[id + 1] += lines.starts[id];
    return lines;
}

void hot_lines_free(struct hot_lines *lines)
{
    free(lines->items);
    free(lines->starts);
}
