/* The first section of each of these pages walks through a job. Its indented lines are commands,
 * and its fenced blocks are what they print. */
#include <criterion/parameterized.h>

#include "shell.h"

struct page {
    char name[32];
};

ParameterizedTestParameters(front_manual, a_walk_through_runs_and_prints_what_it_shows)
{
    static struct page pages[] = {{"report"},    {"timeline"}, {"waits"}, {"allocations"},
                                  {"comparing"}, {"server"},   {"serve"}, {"builds"}};

    return cr_make_param_array(struct page, pages, sizeof pages / sizeof *pages);
}

ParameterizedTest(struct page *page, front_manual, a_walk_through_runs_and_prints_what_it_shows)
{
    if (strcmp(page->name, "server") == 0)
        need_right_to_attach();
    must_run("ln -s $ROOT/samples . && awk '/^## / { sections++ } sections != 1 { next } "
             "/^```/ { is_shown = !is_shown; next } is_shown { print >\"shown\"; next } "
             "sub(/^    /, \"\") { print >\"commands\" }' $ROOT/docs/%s.md",
             page->name);
    /* A walk-through that fails must not leave its server behind. */
    must_run("(echo \"trap 'kill \\$(jobs -p) 2>/dev/null || :' EXIT\"; cat commands) >script && "
             "env -u KPRF_MODE COLUMNS=200 LC_ALL=C.UTF-8 bash -e script >printed 2>&1 || "
             "{ cat printed; false; }");
    /* Figures differ from run to run, but the tables' headings and their first functions do not. */
    const char *shown = must_run("awk 'above == 0 && /  |[{]/ { above = 1; print; next } "
                                 "above == 1 { above = 2; print $NF } /^$/ { above = 0 }' shown | "
                                 "grep -oE '\\b[a-z][A-Za-z_-]{3,}\\b' | sort -u");

    cr_assert(count_lines(shown) >= 3, "%s shows no table", page->name);
    write_file("words", shown);
    cr_expect_str_empty(must_run("while read -r word; do grep -qF -- $word printed || echo $word; "
                                 "done <words"),
                        "%s:\n%s", page->name, read_file("printed"));
}
