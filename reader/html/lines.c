/* A function's source lines on the page, with the figures that `source` prints. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "html/page.h"
#include "print/annotated.h"

static void write_line(const struct page *page, const struct function *function,
                       const struct annotated_line *line)
{
    const struct line_figure *figure = &line->figure;
    bool has_self = page->profile->metrics[METRIC_CPU].recorded || !figure->file;
    char *text = line->text ? source_without_tabs(line->text) : NULL;

    json_array(page->json, NULL);
    json_number(page->json, NULL, figure->line);
    json_number(page->json, NULL, figure->total_ns);
    json_number(page->json, NULL, has_self ? figure->self_ns : NOT_MEASURED);
    json_number(page->json, NULL, figure->calls);
    page_text(page, NULL,
              !figure->file                    ? NULL
              : figure->file == function->file ? ""
                                               : figure->file);
    if (text || figure->what)
        page_text(page, NULL, text ? text : figure->what);
    json_array_end(page->json);
    free(text);
}

void page_write_lines(const struct page *page, uint32_t id, struct sources *sources)
{
    const struct function *function = &page->profile->functions[id];
    const struct function_lines *figures = &page->lines[id];

    if (!function->file && (!figures->line_count || !figures->lines[0].file))
        return;
    struct annotated annotated = annotate(page->profile, id, figures, sources);

    json_array(page->json, "lines");
    for (uint32_t i = 0; i < annotated.count; i++)
        write_line(page, function, &annotated.lines[i]);
    json_array_end(page->json);
    if (annotated.note)
        page_text(page, "sourceNote", annotated.note);
    else if (page->options->with_source && !sources)
        page_text(
            page, "sourceNote",
            "The page has the text of its largest functions only. Choose this one with --name.");
    annotated_free(&annotated);
}

uint64_t page_source_size(const struct page *page, uint32_t id, struct sources *sources)
{
    enum { ROW_BYTES = 20 };
    struct annotated annotated = annotate(page->profile, id, &page->lines[id], sources);
    uint64_t size = 0;

    for (uint32_t i = 0; i < annotated.count; i++)
        size += annotated.lines[i].text ? ROW_BYTES + strlen(annotated.lines[i].text) : 0;
    annotated_free(&annotated);
    return size;
}
