/* `diff OLD NEW`. comparison.h lists the steps. */
#include <stdlib.h>

#include "model/build.h"
#include "model/unmatched.h"
#include "print/summary.h"
#include "views/diff/comparison.h"
#include "views/views.h"

static void print_notes(const struct comparison *comparison, const char *verdict, FILE *out)
{
    const struct options *options = comparison->options;
    char **cautions = comparison_cautions(comparison);
    bool in_text = options->format == FORMAT_TEXT;

    if (in_text && (*cautions || verdict))
        fputc('\n', out);
    for (char **caution = cautions; *caution; caution++)
        if (in_text)
            text_paragraph(out, options, *caution);
        else if (options->format == FORMAT_CSV)
            complain("%s", *caution);
    summary_warnings_free(cautions);
    if (verdict && in_text) {
        fputs(style_code(options, comparison->exceeded ? STYLE_RED : STYLE_PLAIN), out);
        text_paragraph(out, options, verdict);
        fputs(style_code(options, STYLE_PLAIN), out);
    }
    /* A CI log must say why the step failed, wherever the report went. */
    if (verdict && comparison->exceeded && (!in_text || options->output))
        complain("%s", verdict);
}

/* A gate on a misspelled name would pass for ever. */
static bool gate_has_a_function(const struct comparison *comparison)
{
    const struct options *options = comparison->options;

    for (uint32_t id = 0; id < comparison->row_count; id++)
        if (comparison->rows[id].chosen && comparison->rows[id].functions[OLD] != NO_ID)
            return true;
    if (options->fail_above < 0 || (!options->name && !options->module))
        return true;
    complain("no function of %s matches, so --fail-above has nothing to check",
             comparison->sides[OLD].input);
    return false;
}

static enum status compare(struct comparison *comparison, FILE *out)
{
    enum status status = STATUS_DONE;

    comparison_match(comparison);
    if (!gate_has_a_function(comparison))
        return STATUS_USAGE;
    const struct profile *sums[] = {comparison->sides[OLD].sum, comparison->sides[NEW].sum};
    complain_of_unmatched(sums, SIDES, comparison->options);
    comparison_measure(comparison);
    comparison_judge(comparison);
    char *verdict = comparison_verdict(comparison);
    if (comparison->options->format == FORMAT_HTML)
        comparison_write_page(comparison, verdict, out);
    else
        status = comparison_print(comparison, out);
    if (status == STATUS_DONE) {
        print_notes(comparison, verdict, out);
        if (comparison->sides[OLD].sum->partial || comparison->sides[NEW].sum->partial)
            status = STATUS_FAILED;
        else if (comparison->exceeded)
            status = STATUS_EXCEEDED;
    }
    free(verdict);
    return status;
}

enum status view_diff(const struct options *options, FILE *out)
{
    struct comparison comparison = {.options = options};
    enum status status = comparison_load(&comparison);

    if (status == STATUS_DONE)
        status = compare(&comparison, out);
    for (struct side *side = comparison.sides; side < comparison.sides + SIDES; side++) {
        profile_free(side->sum);
        free(side->files);
        free(side->readings);
        free(side->rows);
    }
    comparison_free_paths(&comparison);
    lookup_clear(&comparison.texts);
    lookup_clear(&comparison.identity_ids);
    free(comparison.identities);
    free(comparison.row_of_identity);
    free(comparison.rows);
    return status;
}
