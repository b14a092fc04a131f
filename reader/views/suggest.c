/* `suggest`: the functions whose hooks cost more than they do, as a file for KPRF_EXCLUDE_FILE. */
#include <stdlib.h>
#include <string.h>

#include "print/cells.h"
#include "print/summary.h"
#include "views/views.h"

/* Leaving a function out loses its row, which a small gain is not worth. */
#define LEAST_CALLS 100
#define LEAST_SHARE 0.0005

enum field { SAVING, SHARE, HOOKS, TOTAL, CALLS, NAME, SYMBOL };

static const struct column columns[] = {
    {"saving_ns", "saving", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, SAVING},
    {"share", "share", COLUMN_SHARE, UNIT_COUNT, 0, SHARE},
    {"hooks_ns", "hooks", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, HOOKS},
    {"total_ns", "total", COLUMN_NUMBER, UNIT_NANOSECONDS, 0, TOTAL},
    {"calls", "calls", COLUMN_NUMBER, UNIT_COUNT, 0, CALLS},
    {"name", "function", COLUMN_TEXT, UNIT_COUNT, 0, NAME},
    {"symbol", "symbol", COLUMN_TEXT, UNIT_COUNT, 0, SYMBOL},
};

/* A line excludes every function with that symbol, so they are judged together. */
struct candidate {
    uint32_t function;
    uint64_t saving, hooks, total, calls;
    uint64_t usual_total; /* without the few calls in which the machine may have paused */
};

struct suggest {
    const struct profile *profile;
    const struct options *options;
    struct candidate *candidates;
    uint32_t count;
};

/* A control character would break the line. */
static bool can_be_excluded(const struct function *function)
{
    if (!function->symbol ||
        function->flags & (FUNCTION_REGION | FUNCTION_UNINSTRUMENTED | FUNCTION_WAIT |
                           FUNCTION_IMPORTED | FUNCTION_COUNTED))
        return false;
    char *safe = text_safe(function->symbol);
    bool is_plain = strcmp(safe, function->symbol) == 0;
    free(safe);
    return is_plain;
}

static uint64_t usual_total(const struct profile *profile, uint32_t id)
{
    uint64_t total = function_total(profile, METRIC_TIME, id);
    uint64_t usual = spread_percentile(&profile->functions[id].spread, 95);

    if (usual == NOT_MEASURED)
        return total;
    /* A percentile includes the part of the hooks that lies within the call. */
    usual = minus(usual, profile_first_process(profile)->hook_cost_ps.inner / 1000);
    return least(total, scale(usual, function_self(profile, METRIC_CALLS, id), 1));
}

static void collect(struct suggest *suggest)
{
    const struct profile *profile = suggest->profile;
    struct lookup ids = {0};

    for (uint32_t id = 0; id < profile->function_count; id++) {
        const struct function *function = &profile->functions[id];
        if (!can_be_excluded(function))
            continue;
        uint32_t index =
            lookup_add(&ids, function->symbol, strlen(function->symbol), suggest->count);
        if (index >= suggest->count)
            APPEND(suggest->candidates, suggest->count, (struct candidate){.function = id});
        struct candidate *sum = &suggest->candidates[index];
        sum->saving = plus(sum->saving, function->saving_ns);
        sum->hooks = plus(sum->hooks, function->hook_ns);
        sum->total = plus(sum->total, function_total(profile, METRIC_TIME, id));
        sum->calls = plus(sum->calls, function_self(profile, METRIC_CALLS, id));
        sum->usual_total = plus(sum->usual_total, usual_total(profile, id));
    }
    lookup_clear(&ids);
}

static uint64_t whole_run(const struct profile *profile)
{
    return plus(profile->metrics[METRIC_TIME].sum, profile_overhead_ns(profile));
}

static uint32_t keep_worthwhile(struct suggest *suggest)
{
    const struct options *options = suggest->options;
    double least_share = options->min_share < 0 ? LEAST_SHARE : options->min_share;
    uint32_t count = 0;

    for (uint32_t i = 0; i < suggest->count; i++) {
        struct candidate candidate = suggest->candidates[i];
        if (candidate.hooks > candidate.usual_total && candidate.saving &&
            candidate.calls >= LEAST_CALLS &&
            share_of(candidate.saving, whole_run(suggest->profile)) >= least_share &&
            function_is_chosen(suggest->profile, options, candidate.function))
            suggest->candidates[count++] = candidate;
    }
    return count;
}

static struct cell candidate_cell(const void *data, uint32_t row, const struct column *column)
{
    const struct suggest *suggest = data;
    const struct candidate *candidate = &suggest->candidates[row];

    switch (column->tag) {
    case SAVING:
        return cell_number(candidate->saving);
    case SHARE:
        return cell_share(candidate->saving, whole_run(suggest->profile));
    case HOOKS:
        return cell_number(candidate->hooks);
    case TOTAL:
        return cell_number(candidate->total);
    case CALLS:
        return cell_number(candidate->calls);
    case NAME:
        return cell_function(suggest->profile, suggest->options, candidate->function);
    default:
        return cell_text(suggest->profile->functions[candidate->function].symbol);
    }
}

static void print_candidate(const struct suggest *suggest, const struct candidate *candidate,
                            FILE *out)
{
    fputs("\n# ", out);
    text_print(out, function_title(suggest->profile, suggest->options, candidate->function));
    fprintf(out, ": saves %s; %s calls take %s, and their hooks %s\n",
            human(candidate->saving, UNIT_NANOSECONDS).text,
            human(candidate->calls, UNIT_COUNT).text,
            human(candidate->total, UNIT_NANOSECONDS).text,
            human(candidate->hooks, UNIT_NANOSECONDS).text);
    for (const char *at = suggest->profile->functions[candidate->function].symbol; *at; at++)
        fprintf(out, "%s%c", strchr("*?[]\\# ", *at) ? "\\" : "", *at);
    fputc('\n', out);
}

static void print_warnings(const struct profile *profile, FILE *out)
{
    char **warnings = summary_warnings(profile);

    for (char **warning = warnings; *warning; warning++) {
        fputs("# ", out);
        text_print(out, *warning);
        fputc('\n', out);
    }
    summary_warnings_free(warnings);
}

static void print_file(const struct suggest *suggest, const struct table *table, FILE *out)
{
    const struct profile *profile = suggest->profile;
    uint32_t count, *rows = table_rows(table, suggest->options, &count);
    uint64_t saving = 0;

    for (uint32_t i = 0; i < count; i++)
        saving = plus(saving, suggest->candidates[rows[i]].saving);
    fputs("# Functions whose hooks cost more than they do. Run with KPRF_EXCLUDE_FILE naming\n"
          "# this file, and their time goes to their callers. No rebuild is needed.\n",
          out);
    if (count)
        fprintf(out, "# Expected saving: %s, %s of the run.\n",
                human(saving, UNIT_NANOSECONDS).text,
                human_share(share_of(saving, whole_run(profile))).text);
    else if (count_processes_in(profile, KPRF_MODE_LIGHT) == profile->process_count)
        fputs("# None: `light` stops timing such functions by itself.\n", out);
    else if (profile->time_basis == TIME_CPU)
        fputs("# None: no call was timed, and an excluded call costs as much as a counted one.\n",
              out);
    else
        fputs("# None is worth leaving out.\n", out);
    print_warnings(profile, out);
    for (uint32_t i = 0; i < count; i++)
        print_candidate(suggest, &suggest->candidates[rows[i]], out);
    free(rows);
}

enum status view_suggest(const struct profile *profile, const struct options *options, FILE *out)
{
    struct suggest suggest = {.profile = profile, .options = options};
    enum status status = STATUS_USAGE;

    collect(&suggest);
    struct table table = {.name = "suggestions",
                          .columns = columns,
                          .column_count = LENGTH(columns),
                          .row_count = keep_worthwhile(&suggest),
                          .cell = candidate_cell,
                          .data = &suggest,
                          .sort = "saving_ns",
                          .profile = profile};
    if (options->format != FORMAT_TEXT) {
        status = table_print(&table, options, out);
    } else if (table_check(&table, options)) {
        print_file(&suggest, &table, out);
        status = STATUS_DONE;
    }
    free(suggest.candidates);
    return status;
}
