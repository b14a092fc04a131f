#include "table.h"

#include "base/memory.h"

static struct kprf_value *values;
static struct kprf_constant *constants;
static char *texts;
static uint32_t value_count, constant_count, texts_size;

uint32_t table_text(const char *text)
{
    if (!texts_size)
        APPEND(texts, texts_size, '\0');
    uint32_t start = texts_size;
    do
        APPEND(texts, texts_size, *text);
    while (*text++);
    return start;
}

void table_add_constant(struct kprf_value *value, const char *name, uint64_t number)
{
    if (!value->constant_count++)
        value->first_constant = constant_count;
    APPEND(constants, constant_count, (struct kprf_constant){number, table_text(name), 0});
}

void table_add_value(struct kprf_signature *signature, struct kprf_value value, bool is_result)
{
    if (!signature->argument_count && !signature->has_result)
        signature->first_value = value_count;
    signature->argument_count += !is_result;
    signature->has_result |= is_result;
    APPEND(values, value_count, value);
}

static bool put(const void *items, size_t size, uint32_t count, FILE *out)
{
    return !count || fwrite(items, size, count, out) == count;
}

bool table_write(const struct kprf_signature *signatures, uint32_t count, FILE *out)
{
    table_text("");
    const struct kprf_signatures head = {KPRF_SIGNATURES_MAGIC, count, value_count, constant_count,
                                         texts_size};

    return put(&head, sizeof head, 1, out) && put(signatures, sizeof *signatures, count, out) &&
           put(values, sizeof *values, value_count, out) &&
           put(constants, sizeof *constants, constant_count, out) &&
           put(texts, 1, texts_size, out) && fflush(out) == 0;
}
