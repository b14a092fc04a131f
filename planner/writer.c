#include "writer.h"

#include <string.h>

uint32_t writer_add_text(struct writer *writer, const char *text)
{
    if (!writer->texts_size)
        APPEND(writer->texts, writer->texts_size, 0);
    size_t start = text ? writer->texts_size : 0;
    for (size_t i = 0, end = text ? strlen(text) + 1 : 0; i < end; i++)
        APPEND(writer->texts, writer->texts_size, text[i]);
    return (uint32_t)start;
}

bool writer_save(const struct writer *writer, FILE *file)
{
    struct kprf_plan plan = {KPRF_PLAN_MAGIC, sizeof plan, .refusal = writer->refusal};
    /* Those of single bytes come last, so all are aligned. */
    const struct {
        struct kprf_plan_part *part;
        const void *items;
        size_t count, size;
    } parts[] = {
        {&plan.functions, writer->functions, writer->function_count, sizeof *writer->functions},
        {&plan.doors, writer->doors, writer->door_count, sizeof *writer->doors},
        {&plan.runs, writer->runs, writer->run_count, sizeof *writer->runs},
        {&plan.places, writer->places, writer->place_count, sizeof *writer->places},
        {&plan.pieces, writer->pieces, writer->piece_count, sizeof *writer->pieces},
        {&plan.fixups, writer->fixups, writer->fixup_count, sizeof *writer->fixups},
        {&plan.matched, writer->matched, writer->matched_count, sizeof *writer->matched},
        {&plan.code, writer->code, writer->code_size, 1},
        {&plan.texts, writer->texts, writer->texts_size, 1}};

    for (size_t i = 0; i < LENGTH(parts); i++) {
        *parts[i].part = (struct kprf_plan_part){(uint32_t)plan.size, (uint32_t)parts[i].count};
        plan.size += parts[i].count * parts[i].size;
    }
    fwrite(&plan, sizeof plan, 1, file);
    for (size_t i = 0; i < LENGTH(parts); i++)
        if (parts[i].count)
            fwrite(parts[i].items, parts[i].size, parts[i].count, file);
    return fflush(file) == 0 && !ferror(file);
}
