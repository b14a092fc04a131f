/* The text of source lines. Each file is read once. */
#ifndef READER_NAMES_SOURCES_H
#define READER_NAMES_SOURCES_H

#include "base/lookup.h"

struct sources {
    uint64_t unchanged_since_ns; /* Unix time; a newer file would show the wrong text */
    struct lookup ids;
    struct source_file *files;
    uint32_t count;
};

/* The line without its indent, or NULL. The path may be NULL. */
const char *source_line_text(struct sources *sources, const char *path, uint32_t line);

void sources_free(struct sources *sources);

#endif
