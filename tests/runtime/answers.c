#include "answers.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define HOOKS " -g -finstrument-functions"

/* Builds share out the ways to run `light`, which keeps the suite short. */
const struct recipe recipes[RECIPES] = {
    [GCC_O2] = {"gcc -O2" HOOKS, "g++ -O2" HOOKS, "$ARCHIVE", "", {HOOKED_MODES, LIGHT_AFTER(1)}},
    [CLANG_O2] =
        {"clang -O2" HOOKS, "clang++ -O2" HOOKS, "$SHARED", "", {HOOKED_MODES, LIGHT_AFTER(3)}},
    [GCC_O0] = {"gcc -O0" HOOKS, "g++ -O0" HOOKS, "$SHARED", "", {HOOKED_MODES, LIGHT_AFTER(3)}},
    [CLANG_O0] = {"clang -O0" HOOKS, "clang++ -O0" HOOKS, "$ARCHIVE", "", {HOOKED_MODES}},
    [KPRF_CC_GCC] = {"kprf-cc gcc" KEEP_CALLS,
                     "kprf-cc g++" KEEP_CALLS,
                     "",
                     "",
                     {HOOKED_MODES, LIGHT_AFTER(3)}},
    [KPRF_CC_CLANG] =
        {"kprf-cc clang -O2 -g", "kprf-cc clang++ -O2 -g", "", "", {"exact", LIGHT_AFTER(1)}},
};

/* Advances `rest` past the line that it returns. */
static char *next_value(const char **rest, const char *key)
{
    char *start = text_of("\n// %s: ", key);
    const char *found = strstr(*rest, start);

    if (found)
        *rest = found + strlen(start);
    free(start);
    return found ? strndup(*rest, strcspn(*rest, "\n")) : NULL;
}

char *header_value(const char *source, const char *key)
{
    return next_value(&source, key);
}

void build_known(const char *path, const struct recipe *recipe)
{
    const char *source = read_file(path), *flags = header_value(source, "flags");
    bool needs_archive = flags && strstr(flags, "-static") && !strcmp(recipe->runtime, "$SHARED");

    for (char *plugin; (plugin = next_value(&source, "plugin")); free(plugin))
        must_run("%s -fPIC -shared $(dirname %s)/plugins/%s -o $(basename %s .c).so", recipe->c,
                 path, plugin, plugin);
    must_run("%s %s %s %s -o prog", strstr(path, ".cpp") ? recipe->cpp : recipe->c, path,
             needs_archive ? "$ARCHIVE" : recipe->runtime, flags ? flags : "");
}

static int64_t calls_on_edge(yajl_val report, const char *pair)
{
    size_t length = strcspn(pair, " ");

    return edge_calls(report, text_of("%.*s", (int)length, pair), pair + length + 1);
}

/* A path's share of its edge may be an estimate. The edge must then have room for the true share.
 */
static bool is_share_of_edge(yajl_val report, const char *path, int64_t calls)
{
    const char *callee = strrchr(path, ';');

    if (!callee || !has_estimated_calls(report, callee + 1))
        return false;
    char *above = strndup(path, (size_t)(callee - path)), *caller = strrchr(above, ';');
    const char *on_edge = run("kprf-report callers %s -f csv -c relation,name,calls . | "
                              "sed -n 's/^caller,%s,//p'",
                              callee + 1, caller ? caller + 1 : above)
                              .out;
    bool fits = strtoll(on_edge, NULL, 10) >= calls;
    free(above);
    return fits;
}

void check_answers(yajl_val report, const char *source, const char *label)
{
    static const struct {
        const char *key;
        int64_t (*count)(yajl_val report, const char *subject);
    } kinds[] = {{"calls", calls_of}, {"path", path_calls}, {"edge", calls_on_edge}};

    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        const char *rest = source;
        for (char *line; (line = next_value(&rest, kinds[i].key)); free(line)) {
            char *number = strrchr(line, ' ');
            *number++ = '\0';
            int64_t found = kinds[i].count(report, line);
            if (found != strtoll(number, NULL, 10) &&
                !(kinds[i].count == path_calls &&
                  is_share_of_edge(report, line, strtoll(number, NULL, 10))))
                cr_expect_fail("%s: %s %s is %ld, not %s", label, kinds[i].key, line, found,
                               number);
        }
    }
}

static int64_t longest_life(yajl_val report, int64_t pid)
{
    int64_t longest = 0;

    for (size_t i = 0; i < json_length(report, "processes"); i++) {
        yajl_val process = json_item(report, "processes", i);
        if (json_int(process, "pid") == pid && !json_is_null(process, "elapsed_ns") &&
            json_int(process, "elapsed_ns") > longest)
            longest = json_int(process, "elapsed_ns");
    }
    return longest;
}

/* The reader raises a caller's time to its callees', so any time that was booked twice or not ended
 * shows as a thread that worked for longer than its process lived. A sample may stand for a tick.
 */
static void check_times(yajl_val report, const char *label)
{
    int64_t slack = strcmp(json_text(report, "mode"), "exact") ? 20000000 : 1000000;

    /* A command's time includes its loading, which is before the runtime starts. */
    if (find_function(report, "[start and exit]"))
        slack += function_int(report, "[start and exit]", "total_ns");
    for (size_t i = 0; i < json_length(report, "threads"); i++) {
        yajl_val thread = json_item(report, "threads", i);
        int64_t life = longest_life(report, json_int(thread, "pid"));
        cr_expect(json_int(thread, "total_ns") <= (life + slack) * json_int(thread, "thread_count"),
                  "%s: a thread took %ld ns of %ld", label, json_int(thread, "total_ns"), life);
    }
    if (json_bool(report, "complete") && strcmp(json_text(report, "time_basis"), "wall") == 0)
        cr_expect(json_int(report, "total_ns") > 0, "%s: all times are 0", label);
}

/* "// recorded or lost: NAME N" allows the loss of that function's calls, if they are counted. */
static void check_losses(yajl_val report, const char *source, const char *label)
{
    char *name = header_value(source, "recorded or lost");
    int64_t missing = 0, lost = json_int(report, "losses.calls");

    if (name) {
        char *number = strchr(name, ' ');
        *number++ = '\0';
        missing = strtoll(number, NULL, 10) - calls_of(report, name);
    }
    cr_expect(lost == missing, "%s: %ld calls were lost, not %ld", label, lost, missing);
    free(name);
}

/* Returns whether it is meant to be killed. */
static bool check_behaviour(const char *source, const char *command, const char *label)
{
    char *ending = header_value(source, "exit"), *printed = header_value(source, "stdout");
    bool is_killed = ending && strstr(ending, "signal");
    long status = ending ? strtol(ending + strcspn(ending, "0123456789"), NULL, 10) : 0;
    struct outcome outcome = run("rm -f *.kPrf2 answers; ulimit -c 0; %s", command);

    cr_expect(outcome.status == status + (is_killed ? 128 : 0), "%s: status %d", label,
              outcome.status);
    cr_expect(!printed || strcmp(outcome.out, text_of("%s\n", printed)) == 0, "%s: printed %.200s",
              label, outcome.out);
    cr_expect(is_killed ? !strstr(outcome.err, "kprf") : !*outcome.err, "%s: said %.200s", label,
              outcome.err);
    free(ending);
    free(printed);
    return is_killed;
}

static void check_run(const char *source, const char *command, const char *label)
{
    bool is_killed = check_behaviour(source, command, label);
    yajl_val report = report_of(".");

    cr_expect(json_bool(report, "complete") != is_killed, "%s: `complete` is wrong", label);
    check_losses(report, source, label);
    check_times(report, label);
    check_answers(report, source, label);
    if (access("answers", F_OK) == 0)
        check_answers(report, text_of("\n%s", read_file("answers")), label);
    yajl_tree_free(report);
}

void check_known(const char *path, const struct recipe *recipe)
{
    const char *source = read_file(path);

    build_known(path, recipe);
    for (const char *const *mode = recipe->modes; *mode; mode++)
        check_run(
            source,
            text_of("KPRF_MODE=%s exec timeout -s KILL 60 %s ./prog", *mode, recipe->launcher),
            text_of("%s (%s, %s)", basename(path), recipe->c, *mode));
    if (!*recipe->launcher)
        check_behaviour(source, "KPRF_MODE=off exec timeout -s KILL 60 ./prog",
                        text_of("%s (%s, off)", basename(path), recipe->c));
    if (recipe == &recipes[KPRF_CC_GCC])
        check_run(source, "exec timeout -s KILL 60 kprf run -q -o . ./prog",
                  text_of("%s (under kprf run)", basename(path)));
}
