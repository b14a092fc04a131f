#include "features/imports/import_globs.h"

#include <errno.h>
#include <string.h>

#include "base/config.h"
#include "base/heap.h"
#include "base/text.h"
#include "code/glob.h"
#include "code/patterns.h"

struct import_glob {
    struct import_glob *next;
    struct patterns names;
    const char *callers; /* NULL for the program and what it loads later */
    char text[];
};

static struct import_glob *globs;

static bool is_imported_by(const struct linkage *module, const struct import_glob *glob)
{
    for (struct slot slot = {0}; linkage_next_slot(module, &slot);)
        if (slot.is_import && slot.use != SLOT_DATA && patterns_foresee(&glob->names, slot.name))
            return true;
    return false;
}

static struct import_glob *read_glob(struct span text, const struct linkage *program)
{
    struct import_glob *glob = heap_alloc(sizeof *glob + text.length + 1);

    if (!glob)
        return NULL;
    memcpy(glob->text, text.start, text.length);
    char *at = strchr(glob->text, '@');
    if (at)
        *at = '\0';
    glob->names = (struct patterns){
        .variable = "KPRF_CALLS",
        .lack = "function that the program or its libraries import. `nm -Du FILE` lists them.",
        .suffix = at};
    patterns_add_list(&glob->names, glob->text);
    if (at) {
        *at = '@';
        glob->callers = at + 1;
    } else if (!is_imported_by(program, glob)) {
        glob->callers = "*";
    }
    return glob;
}

/* Commas within brackets belong to a C++ name. */
static size_t first_glob_length(const char *list)
{
    size_t length = 0;

    for (int depth = 0; list[length] && (depth > 0 || !strchr(",;\n", list[length])); length++)
        depth += (strchr("(<", list[length]) != NULL) - (strchr(")>", list[length]) != NULL);
    return length;
}

void import_globs_start(const struct scope *scope)
{
    struct import_glob **last = &globs;

    for (const char *rest = config.calls; rest && *rest; rest += *rest != '\0') {
        struct span text = {rest, first_glob_length(rest)};
        rest += text.length;
        if (span_trim(text).length && (*last = read_glob(span_trim(text), scope->modules)))
            last = &(*last)->next;
    }
}

static bool is_caller(const struct import_glob *glob, const struct scope *scope,
                      const struct linkage *caller)
{
    const char *path = caller == scope->modules ? program_invocation_name : caller->image.name;
    const char *slash = strrchr(path, '/');

    if (glob->callers)
        return glob_matches(glob->callers, slash ? slash + 1 : path);
    return caller == scope->modules || caller >= scope->modules + scope->first_late;
}

bool import_globs_choose(const struct scope *scope, const struct linkage *caller, const char *name)
{
    bool is_chosen = false;

    for (struct import_glob *glob = globs; glob; glob = glob->next)
        if (is_caller(glob, scope, caller) && patterns_match_symbol(&glob->names, name))
            is_chosen = true;
    return is_chosen;
}

void import_globs_report(void)
{
    for (struct import_glob *glob = globs; glob; glob = glob->next)
        patterns_say_unknown(&glob->names);
}
