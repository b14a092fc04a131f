#include "command/flags.h"

#include "base/memory.h"
#include "command/registry.h"

#define OWN(field) offsetof(struct command, field)
#define OPTION(field) offsetof(struct command, options.field)

const struct flag flags[] = {
    {"format", 'f', FLAG_TEXT, "FORMAT", OWN(format), "*",
     "see above; without it, -o's extension decides"},
    {"output", 'o', FLAG_TEXT, "FILE", OPTION(output), "*",
     "write there; a failed write leaves the old file"},
    {"pid", 'p', FLAG_PID, "N", OPTION(roots.pids), "*",
     "read these processes and their descendants"},
    {"no-children", 0, FLAG_SWITCH, NULL, OPTION(roots.no_children), "*",
     "--pid leaves out the descendants"},
    {"sort", 's', FLAG_TEXT, "COLUMN", OPTION(sort), "*", "numbers fall and texts rise"},
    {"reverse", 'r', FLAG_SWITCH, NULL, OPTION(reverse), "*", "sort the other way"},
    {"columns", 'c', FLAG_TEXT, "LIST", OPTION(columns), "*",
     "such as self,calls,name; +p99 adds one; or all"},
    {"limit", 'n', FLAG_COUNT, "N", OPTION(limit), "*", "at most N rows; 0 shows all"},
    {"depth", 'd', FLAG_COUNT, "N", OPTION(depth), "*", "at most N levels of a tree; 0 shows all"},
    {"min-share", 0, FLAG_PERCENT, "PERCENT", OPTION(min_share), "*",
     "leave out rows below this share of the whole"},
    {"name", 0, FLAG_TEXT, "GLOB", OPTION(name), "*",
     "only these functions; commas part several globs"},
    {"module", 0, FLAG_TEXT, "GLOB", OPTION(module), "*", "only functions of these modules"},
    {"thread", 't', FLAG_TEXT, "GLOB", OPTION(thread), "*", "only threads of this name or id"},
    {"metric", 'm', FLAG_TEXT, "NAME", OPTION(metric), "*",
     "time, calls, cpu, alloc_bytes, an event, ..."},
    {"raw", 0, FLAG_SWITCH, NULL, OPTION(raw), "*", "leave the cost of the hooks in the times"},
    {"full-names", 0, FLAG_SWITCH, NULL, OPTION(full_names), "*", "do not shorten C++ names"},
    {"inline", 0, FLAG_SWITCH, NULL, OPTION(with_inline), "*", "show inlined functions as frames"},
    {"no-inline", 0, FLAG_SWITCH, NULL, OPTION(no_inline), "*",
     "count inlined code as its caller's"},
    {"kind", 0, FLAG_TEXT, "GLOB", OPTION(alloc_kind), "*",
     "only these kinds of allocation, such as malloc"},
    {"through", 0, FLAG_TEXT, "GLOB", OPTION(through), "alloc,waits",
     "alloc, waits: charge these wrappers' callers"},
    {"by-path", 0, FLAG_SWITCH, NULL, OPTION(by_path), "alloc,waits",
     "alloc, waits: rank call paths, not functions"},
    {"fail-above", 0, FLAG_PERCENT, "PERCENT", OPTION(fail_above), "diff",
     "diff: exit with 3 if the metric grew by more"},
    {"interval", 0, FLAG_SECONDS, "SECONDS", OPTION(interval), "top",
     "top: the time between screens (1)"},
    {"batch", 'b', FLAG_SWITCH, NULL, OPTION(batch), "top", "top: plain text, with no terminal"},
    {"iterations", 0, FLAG_COUNT, "N", OPTION(iterations), "top", "top: N batches, and no more"},
    {"idle", 0, FLAG_SWITCH, NULL, OPTION(idle), "top", "top: show idle threads too"},
    {"source", 0, FLAG_SWITCH, NULL, OPTION(with_source), "*",
     "html: put the source text in the page"},
    {"source-map", 0, FLAG_TEXT, "OLD=NEW", OPTION(source_map), "*",
     "where sources have moved; colons part several"},
    {"debug-dir", 0, FLAG_TEXT, "DIRS", OPTION(debug_dir), "*",
     "also look here for debug files; colons part them"},
    {"debuginfod", 0, FLAG_SWITCH, NULL, OPTION(debuginfod), "*",
     "ask the servers in DEBUGINFOD_URLS for them"},
    {"color", 0, FLAG_TEXT, "WHEN", OWN(color), "*",
     "auto, always or never; auto honours NO_COLOR"},
    {"width", 'w', FLAG_COUNT, "N", OWN(width), "*", "fit N columns; 0 cuts nothing, as in a pipe"},
    {"help", 'h', FLAG_HELP, NULL, 0, "*", "show this"},
    {"version", 'V', FLAG_VERSION, NULL, 0, "*", "show the version"},
};

const size_t flag_count = LENGTH(flags);

static const char introduction[] =
    "Usage: kprf-report [VIEW] [OPTION]... [FILE|DIRECTORY]...\n"
    "Shows profiles recorded by kprf. Several inputs are summed, a directory means\n"
    "the profiles in it, and no input means the last run or profile here.\n";

static const char examples[] =
    "\nExamples:\n"
    "  kprf-report                            where did the time go?\n"
    "  kprf-report --sort calls --limit 10    the ten most called functions\n"
    "  kprf-report --columns +p50,p99         with the latency of single calls\n"
    "  kprf-report tree --min-share 5         the heavy call paths\n"
    "  kprf-report callers 'parse_*'          who calls these, and at what cost\n"
    "  kprf-report source parse               its lines, with their time and calls\n"
    "  kprf-report alloc --through xmalloc    who allocates, behind a wrapper\n"
    "  kprf-report -o report.html runs/       a flame graph of all profiles there\n"
    "  kprf-report top --pid 1234             watch a running process\n"
    "  kprf-report diff old/ new/ --fail-above 5%\n"
    "\nExit status: 0 done, 1 unreadable input or failed write, 2 usage,\n"
    "3 --fail-above exceeded. More: man kprf-report\n";

#define HELP_COLUMN 28

static void print_entry(FILE *out, int used, const char *help)
{
    fprintf(out, "%*s%s\n", used < HELP_COLUMN ? HELP_COLUMN - used : 1, "", help);
}

void print_help(FILE *out)
{
    fprintf(out, "%s\nViews:\n", introduction);
    for (size_t i = 0; i < view_count; i++)
        print_entry(out, fprintf(out, "  %s %s", views[i].name, views[i].usage), views[i].summary);
    fputs("\nFormats:\n ", out);
    for (enum format format = 0; format < FORMAT_MERGED; format++)
        fprintf(out, " %s%s", formats[format].name, format + 1 < FORMAT_MERGED ? "," : "\n");
    fputs("\nOptions:\n", out);
    for (const struct flag *flag = flags; flag < flags + flag_count; flag++) {
        int used = flag->letter ? fprintf(out, "  -%c, ", flag->letter) : fprintf(out, "      ");
        used += fprintf(out, "--%s %s", flag->name, flag->argument ? flag->argument : "");
        print_entry(out, used, flag->help);
    }
    fputs(examples, out);
}
