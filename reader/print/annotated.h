/* A function's source beside the figures of its lines, for `source` and the page. */
#ifndef READER_PRINT_ANNOTATED_H
#define READER_PRINT_ANNOTATED_H

#include "base/options.h"
#include "model/line_figures.h"
#include "names/sources.h"

struct annotated_line {
    struct line_figure figure; /* all 0 for a line that cost nothing */
    const char *text;          /* NULL if unknown; it lives as long as the sources */
};

/* The function's body from end to end if its text is at hand, and then any other line that has a
 * figure. Last comes the time that has no line, with a NULL file. */
struct annotated {
    struct annotated_line *lines;
    uint32_t count;
    char *note; /* a sentence on why its text is missing or may be wrong; or NULL */
};

/* With NULL `sources`, no file is read. */
struct annotated annotate(const struct profile *profile, uint32_t function,
                          const struct function_lines *figures, struct sources *sources);
void annotated_free(struct annotated *annotated);

/* Whether the file has changed since the module was built. `module` may be NO_ID. */
bool source_is_newer(const struct profile *profile, uint32_t module,
                     const struct source_file *file);

/* Returns, from malloc, the line with spaces for its tabs. */
char *source_without_tabs(const char *text);

#endif
