#include "print/annotated.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

#define TAB_WIDTH 4
/* Where braces do not show a function's end, a line this far from the last is taken to be past it.
 */
#define WIDEST_GAP 50

bool source_is_newer(const struct profile *profile, uint32_t module, const struct source_file *file)
{
    uint64_t built = module == NO_ID ? 0 : profile->modules[module].built_unix_ns;

    return file->changed_ns > (built ? built : profile_first_process(profile)->start_unix_ns);
}

static char *note_on(const struct profile *profile, const struct function *function,
                     struct sources *sources)
{
    if (!function->file)
        return format_text(
            "%s has no source lines. Build it with -g, or give --debug-dir the folder of its "
            "debug file.",
            function->label);
    const struct source_file *file = sources ? source_open(sources, function->file) : NULL;
    if (file && file->state == SOURCE_MISSING)
        return format_text(
            "The source %s is missing or cannot be read. If it has moved, give --source-map "
            "OLD=NEW with the two folders.",
            file->path);
    if (file && file->state == SOURCE_REFUSED)
        return format_text("%s is not a source file, so its text is not shown.", file->path);
    if (file && source_is_newer(profile, function->module, file))
        return format_text(
            "The source %s is newer than the binary, so its text may not match the figures.",
            file->path);
    return NULL;
}

static uint32_t last_line(const struct function *function, const struct function_lines *figures,
                          const struct source_file *file)
{
    uint32_t last = source_end_of_body(file, function->line);
    const char *text = source_line_text(file, last);

    for (uint32_t i = 0; i < figures->line_count && !strchr(text, '}'); i++)
        if (figures->lines[i].file == function->file && figures->lines[i].line - last < WIDEST_GAP)
            last = figures->lines[i].line;
    return (uint32_t)least(last, file->line_count);
}

struct annotated annotate(const struct profile *profile, uint32_t id,
                          const struct function_lines *figures, struct sources *sources)
{
    const struct function *function = &profile->functions[id];
    const struct source_file *file =
        sources && function->file ? source_open(sources, function->file) : NULL;
    uint32_t first = function->line;
    uint32_t body =
        file && source_line_text(file, first) ? last_line(function, figures, file) - first + 1 : 0;
    struct annotated annotated = {allocate(body + figures->line_count, sizeof *annotated.lines),
                                  body, note_on(profile, function, sources)};

    for (uint32_t i = 0; i < body; i++)
        annotated.lines[i].figure = (struct line_figure){
            function->file, first + i, .calls = figures->counts_calls ? 0 : NOT_MEASURED};
    for (uint32_t i = 0; i < figures->line_count; i++) {
        const struct line_figure *figure = &figures->lines[i];
        bool is_in_body = figure->file == function->file && figure->line - first < body;
        annotated.lines[is_in_body ? figure->line - first : annotated.count++].figure = *figure;
    }
    for (struct annotated_line *line = annotated.lines;
         sources && line < annotated.lines + annotated.count; line++)
        if (line->figure.file)
            line->text =
                source_line_text(source_open(sources, line->figure.file), line->figure.line);
    return annotated;
}

void annotated_free(struct annotated *annotated)
{
    free(annotated->lines);
    free(annotated->note);
}

char *source_without_tabs(const char *text)
{
    char *spaced = allocate(strlen(text) + 1, TAB_WIDTH), *end = spaced;

    for (; *text; text++) {
        *end++ = (char)(*text == '\t' ? ' ' : *text);
        while (*text == '\t' && (end - spaced) % TAB_WIDTH)
            *end++ = ' ';
    }
    return spaced;
}
