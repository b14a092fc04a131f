/* Why a table has no rows, where its view does not say, and what to do next. */
#include "base/memory.h"
#include "model/filter.h"
#include "print/table_parts.h"

void explain_empty(const struct table *table, const struct options *options, FILE *out)
{
    const struct profile *profile = table->profile;

    if (profile && !profile->function_count && !options->view.needs_no_functions)
        return; /* the notes below it give advice */
    if (no_match_hint(options))
        text_paragraph(out, options, no_match_hint(options));
    else if (options->min_share > 0)
        text_sentence(out, options, "No row has %s of the whole. Lower --min-share.",
                      human_share(options->min_share).text);
    else if (profile && profile->waiting_ns && !profile_work_ns(profile))
        text_sentence(out, options,
                      "The program waited for %s, and did too little work to be seen. `kprf report "
                      "waits` says for what, and `kprf report tree` from where.",
                      human(profile->waiting_ns, UNIT_NANOSECONDS).text);
    else
        text_paragraph(out, options,
                       "No function was recorded with anything to list here. `kprf report info` "
                       "says what a profile holds.");
}
