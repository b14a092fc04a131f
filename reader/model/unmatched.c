#include "model/unmatched.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/pattern.h"
#include "kprf_format/notices.h"
#include "model/filter.h"

static bool has_warning(const struct profile *profile, const char *text)
{
    for (uint32_t i = 0; i < profile->warning_count; i++)
        if (strcmp(profile->warnings[i], text) == 0)
            return true;
    return false;
}

/* Without `other`, none of them stays. */
static void keep_shared(struct profile *profile, const struct profile *other)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < profile->warning_count; i++)
        if (!strstr(profile->warnings[i], KPRF_NOTICE_UNMATCHED) ||
            (other && has_warning(other, profile->warnings[i])))
            profile->warnings[kept++] = profile->warnings[i];
    profile->warning_count = kept;
}

void agree_on_unmatched(struct profile *sum, struct profile *part)
{
    if (!sum->process_count)
        return;
    keep_shared(sum, part);
    keep_shared(part, NULL);
}

/* Commas within brackets belong to a C++ name. */
static size_t first_glob_length(const char *globs)
{
    size_t length = 0;

    for (int depth = 0; globs[length] && (depth > 0 || globs[length] != ','); length++)
        depth += (strchr("(<", globs[length]) != NULL) - (strchr(")>", globs[length]) != NULL);
    return length;
}

void complain_of_globs(const char *option, const char *globs, const char *what,
                       bool (*matches)(const void *data, const char *glob), const void *data)
{
    for (const char *rest = globs; rest && *rest; rest += *rest == ',') {
        char *glob = format_text("%.*s", (int)first_glob_length(rest), rest);
        if (*glob && !matches(data, glob))
            complain("%s: \"%s" KPRF_NOTICE_UNMATCHED "%s", option, glob, what);
        rest += strlen(glob);
        free(glob);
    }
}

static bool names_a_function(const struct profile *profile, const char *glob)
{
    for (uint32_t id = 0; id < profile->function_count; id++)
        if (function_matches(&profile->functions[id], glob))
            return true;
    return false;
}

/* `waits` also chooses by what was waited for. */
static bool names_a_row(const struct profile *profile, const char *glob)
{
    for (uint32_t i = 0; i < profile->waits.count; i++)
        if (pattern_matches(glob, profile->waits.items[i].object))
            return true;
    return names_a_function(profile, glob);
}

static bool names_a_module(const struct profile *profile, const char *glob)
{
    for (uint32_t id = 0; id < profile->module_count; id++)
        if (module_is_chosen(profile, &(struct options){.module = glob}, id))
            return true;
    return false;
}

static bool names_a_thread(const struct profile *profile, const char *glob)
{
    char tid[16];

    for (uint32_t id = 0; id < profile->thread_count; id++) {
        sprintf(tid, "%d", profile->threads[id].tid);
        if (pattern_matches(glob, profile->threads[id].name) || pattern_matches(glob, tid))
            return true;
    }
    return false;
}

static bool names_a_kind(const struct profile *profile, const char *glob)
{
    for (uint32_t id = 0; id < profile->alloc_kind_count; id++)
        if (pattern_matches(glob, profile->alloc_kinds[id].name))
            return true;
    return false;
}

struct question {
    const char *option, *globs, *what;
    bool (*is_named)(const struct profile *profile, const char *glob);
    const struct profile *const *profiles;
    size_t count;
};

static bool matches_in_any(const void *data, const char *glob)
{
    const struct question *question = data;

    for (size_t i = 0; i < question->count; i++)
        if (question->is_named(question->profiles[i], glob))
            return true;
    return false;
}

void complain_of_unmatched(const struct profile *const *profiles, size_t count,
                           const struct options *options)
{
    /* Alone, a NAME that fails is an error, which its view explains. */
    const char *subjects =
        options->subject && strchr(options->subject, ',') ? options->subject : NULL;
    const struct question questions[] = {
        {"--name", options->view.names_statistics ? NULL : options->name,
         "function; for a part of a name, write '*part*'", names_a_row, profiles, count},
        {"NAME", subjects, "function", names_a_function, profiles, count},
        {"--through", options->through, "function", names_a_function, profiles, count},
        {"--module", options->module, "module; `kprf report modules` lists them", names_a_module,
         profiles, count},
        {"--thread", options->thread, "thread; `kprf report threads` lists them", names_a_thread,
         profiles, count},
        {"--kind", options->alloc_kind, "kind of allocation; `kprf report info` lists them",
         names_a_kind, profiles, count},
    };

    for (const struct question *each = questions; each < questions + LENGTH(questions); each++)
        complain_of_globs(each->option, each->globs, each->what, matches_in_any, each);
}
