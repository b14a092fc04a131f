#include "labels.h"

#include <stdlib.h>
#include <string.h>

#define LABEL ".Ltmp"

/* By number. Debug information and exception tables name many others. */
static const bool *taken_labels(const struct assembly *assembly)
{
    static bool *is_taken;
    bool is_in_data = false;

    if (is_taken)
        return is_taken;
    is_taken = memset(resize(NULL, assembly->line_count, 1), 0, assembly->line_count);
    for (size_t i = 0; i < assembly->line_count; i++) {
        const struct line *line = &assembly->lines[i];

        if (LINE_IS(line, ".section", ".data", ".text"))
            is_in_data =
                LINE_IS(line, ".data") || MATCHES(line_operands(line), ".rodata*", ".data*",
                                                  ".lrodata*", ".ldata*", ".tdata*");
        bool takes = line->kind == LINE_INSTRUCTION ? !LINE_IS(line, "j*")
                                                    : line->kind == LINE_DIRECTIVE && is_in_data;
        for (const char *at = takes ? line->code : ""; (at = strstr(at, LABEL)); at++)
            is_taken[strtoul(at + strlen(LABEL), NULL, 10) % assembly->line_count] = true;
    }
    return is_taken;
}

bool labels_is_taken(const struct assembly *assembly, const struct line *line)
{
    const char *number = line->kind == LINE_LABEL ? after(line->code, LABEL) : NULL;

    return number && taken_labels(assembly)[strtoul(number, NULL, 10) % assembly->line_count];
}
