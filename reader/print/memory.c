#include "print/memory.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "model/growth.h"

#define CURVE_WIDTH 32
#define MOST_CURVES 4
/* Every process has about this much resident before it does anything. */
#define USUAL_REST ((uint64_t)8 << 20)

struct amounts {
    uint64_t heap, mapped, resident, own;
    bool has_heap, is_sampled;
};

static struct amounts amounts_of(const struct profile *profile)
{
    struct amounts amounts = {0};

    for (uint32_t i = 0; i < profile->alloc_kind_count; i++) {
        const struct alloc_kind *kind = &profile->alloc_kinds[i];
        amounts.resident = plus(amounts.resident, kind->resident_bytes);
        amounts.own = plus(amounts.own, kind->own_bytes);
        if (kind->source == KPRF_ALLOC_MMAP)
            amounts.mapped = plus(amounts.mapped, kind->peak_bytes);
        if (kind->source == KPRF_ALLOC_MALLOC) {
            amounts.heap = plus(amounts.heap, kind->peak_bytes);
            amounts.has_heap = true;
            amounts.is_sampled |= kind->interval > 1;
        }
    }
    return amounts;
}

static void append_owned(char **text, char *part)
{
    list_append(text, "", part);
    free(part);
}

static void append_resident(char **text, struct amounts amounts)
{
    uint64_t traced = plus(amounts.heap, amounts.mapped);
    uint64_t rest = minus(amounts.resident, plus(traced, amounts.own));

    append_owned(text, format_text(" Resident at most: %s, about %s of it kprf's.",
                                   human(amounts.resident, UNIT_BYTES).text,
                                   human(least(amounts.own, amounts.resident), UNIT_BYTES).text));
    if (rest > greatest(USUAL_REST, amounts.resident / 4))
        append_owned(text, format_text(" The other %s is in no row: it is the allocator's headers "
                                       "and the freed blocks that it keeps, static data, stacks, "
                                       "code or mapped files.",
                                       human(rest, UNIT_BYTES).text));
    else if (traced / 2 > amounts.resident)
        list_append(text, " ", "So much of what was allocated was never touched.");
}

char *memory_summary(const struct profile *profile)
{
    struct amounts amounts = amounts_of(profile);

    if (!amounts.has_heap && !amounts.mapped)
        return NULL;
    char *text =
        copy_text(profile->process_count > 1 ? "Summed over each process's peak:" : "At the peak:");
    if (amounts.has_heap)
        append_owned(&text,
                     format_text(" %s%s on the heap%s", amounts.is_sampled ? "~" : "",
                                 human(amounts.heap, UNIT_BYTES).text, amounts.mapped ? "," : "."));
    if (amounts.mapped)
        append_owned(&text, format_text(" %s in anonymous mappings.",
                                        human(amounts.mapped, UNIT_BYTES).text));
    if (amounts.resident)
        append_resident(&text, amounts);
    return text;
}

/* A point gives the level that held until its time, and a column shows the highest in its span. */
static void print_curve(const struct growth *growth, bool is_unicode, FILE *out)
{
    static const char *const steps[2][8] = {{"_", ".", ":", "-", "=", "+", "*", "#"},
                                            {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
    const struct growth_point *point = growth->points, *last = point + growth->point_count - 1;
    uint64_t start = point->time_ns, top = growth->points[growth->peak].bytes;

    for (uint64_t column = 1; column <= CURVE_WIDTH; column++) {
        uint64_t end = start + scale(last->time_ns - start, column, CURVE_WIDTH);
        uint64_t most = point->bytes;
        for (; point < last && point->time_ns < end; point++)
            most = greatest(most, point[1].bytes);
        fputs(steps[is_unicode][least(scale(most, 8, top), 7)], out);
    }
}

static void print_growth(const struct profile *profile, uint32_t kind,
                         const struct options *options, FILE *out)
{
    struct growth growth = growth_of(profile, kind, NULL);

    if (growth.point_count && growth.points[growth.peak].bytes) {
        print_curve(&growth, options->unicode, out);
        fputs("  ", out);
        text_print(out, profile->alloc_kinds[kind].name);
        fprintf(out, ", highest at %s",
                human(growth.points[growth.peak].time_ns, UNIT_NANOSECONDS).text);
        if (profile->process_count > 1)
            fprintf(out, " in pid %d", profile->processes[growth.process].pid);
        fputc('\n', out);
    }
    free(growth.points);
}

void memory_print(const struct profile *profile, const struct options *options, FILE *out)
{
    char *summary = memory_summary(profile);

    if (!summary)
        return;
    text_paragraph(out, options, summary);
    for (uint32_t kind = 0; kind < least(profile->alloc_kind_count, MOST_CURVES); kind++)
        print_growth(profile, kind, options, out);
    fputc('\n', out);
    free(summary);
}

static void write_growth(const struct profile *profile, uint32_t kind, const struct growth *growth,
                         struct json *json)
{
    json_object(json, NULL);
    json_string(json, "kind", profile->alloc_kinds[kind].name);
    json_signed(json, "pid", profile->processes[growth->process].pid);
    json_array(json, "holders");
    for (uint32_t i = 0; i < growth->holder_count; i++)
        json_string(json, NULL, profile->functions[growth->holders[i]].name);
    json_array_end(json);
    json_array(json, "points");
    for (const struct growth_point *point = growth->points;
         point < growth->points + growth->point_count; point++) {
        json_object(json, NULL);
        json_number(json, "time_ns", point->time_ns);
        json_number(json, "live_bytes", point->bytes);
        json_array(json, "held_bytes");
        for (uint32_t i = 0; i < growth->holder_count; i++)
            json_number(json, NULL, point->held[i]);
        json_array_end(json);
        json_object_end(json);
    }
    json_array_end(json);
    json_object_end(json);
}

void memory_write_json(const struct profile *profile, const struct options *options,
                       struct json *json)
{
    uint64_t resident = amounts_of(profile).resident;

    json_number(json, "resident_bytes", resident ? resident : NOT_MEASURED);
    json_array(json, "growth");
    for (uint32_t kind = 0; kind < least(profile->alloc_kind_count, MOST_CURVES); kind++) {
        struct growth growth = growth_of(profile, kind, options->through);
        if (growth.point_count)
            write_growth(profile, kind, &growth, json);
        free(growth.points);
    }
    json_array_end(json);
}
