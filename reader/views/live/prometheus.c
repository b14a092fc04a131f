/* Statistics in Prometheus's text format. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "views/live/prometheus.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define NANOSECONDS 1000000000

static void drop_suffix(char *name, const char *suffix)
{
    size_t length = strlen(name), cut = strlen(suffix);

    if (length > cut && strcmp(name + length - cut, suffix) == 0)
        name[length - cut] = '\0';
}

/* Names that differ only in characters which Prometheus forbids get the statistic's id, as
 * a scrape with two families of one name is refused whole. */
static char *family_name(const struct figure *figure, uint32_t place, struct lookup *taken)
{
    const char *unit = figure->type == KPRF_STAT_TYPE_BYTES         ? "_bytes"
                       : figure->type == KPRF_STAT_TYPE_NANOSECONDS ? "_seconds"
                                                                    : "";
    const char *total = figure->only_rises ? "_total" : "";
    char *stem = format_text("kprf_%s%s", figure->meaning ? "" : "stat_", figure->name);

    for (char *at = stem; *(at += strspn(at, NAME_CHARACTERS));)
        *at = '_';
    drop_suffix(stem, total);
    drop_suffix(stem, unit);
    for (;;) {
        char *name = format_text("%s%s%s", stem, unit, total), *shorter = stem;
        if (lookup_add(taken, name, strlen(name), place) == place) {
            free(stem);
            return name;
        }
        stem = format_text("%s_%" PRIu32, shorter, figure->id);
        free(shorter);
        free(name);
    }
}

void prometheus_escape(const char *text, const char *special, FILE *out)
{
    char *safe = text_safe(text);

    for (const char *at = safe; *at; at++) {
        if (strchr(special, *at))
            fputc('\\', out);
        fputc(*at, out);
    }
    free(safe);
}

static void write_help(const struct figure *figure, const char *name, FILE *out)
{
    fprintf(out, "# HELP %s ", name);
    prometheus_escape(figure->meaning ? figure->meaning : figure->name, "\\", out);
    fputs(figure->estimated ? ", estimated from samples\n" : "\n", out);
}

void prometheus_seconds(int64_t ns, FILE *out)
{
    fprintf(out, "%s%jd.%09jd\n", ns < 0 ? "-" : "", imaxabs(ns / NANOSECONDS),
            imaxabs(ns % NANOSECONDS));
}

static void write_value(const struct figure *figure, FILE *out)
{
    if (figure->type == KPRF_STAT_TYPE_NANOSECONDS)
        prometheus_seconds(figure->value, out);
    else
        fprintf(out, "%" PRId64 "\n", figure->value);
}

/* By the main module's file name, as a program may rewrite its arguments. */
static void write_programs(const struct profile *profile, FILE *out)
{
    const char *separator = "";

    for (uint32_t id = 0; id < profile->module_count; id++) {
        if (!(profile->modules[id].flags & KPRF_MODULE_MAIN))
            continue;
        fputs(separator, out);
        prometheus_escape(module_name(profile, id), "\\\"", out);
        separator = ",";
    }
}

/* The node exporter refuses a scrape in which two files have a series with the same labels. */
static void write_labels(const struct profile *profile, FILE *out)
{
    fputs("{program=\"", out);
    write_programs(profile, out);
    if (profile->process_count == 1)
        fprintf(out, "\",pid=\"%d", profile->processes[0].pid);
    fputs("\"}", out);
}

void figures_write_prometheus(const struct profile *profile, const struct figures *figures,
                              FILE *out)
{
    struct lookup taken = {0};

    for (uint32_t i = 0; i < figures->count; i++) {
        const struct figure *figure = &figures->items[i];
        char *name = family_name(figure, i, &taken);
        write_help(figure, name, out);
        fprintf(out, "# TYPE %s %s\n%s", name, figure->only_rises ? "counter" : "gauge", name);
        if (profile)
            write_labels(profile, out);
        fputc(' ', out);
        write_value(figure, out);
        free(name);
    }
    lookup_clear(&taken);
}
