/* The text of source files. Each is read once. A profile may come from anybody and name any path,
 * so only what is source by its real name, and is text, is ever read. */
#ifndef READER_NAMES_SOURCES_H
#define READER_NAMES_SOURCES_H

#include <stdbool.h>

#include "base/lookup.h"

enum source_state { SOURCE_READ, SOURCE_MISSING, SOURCE_REFUSED };

struct source_file {
    enum source_state state;
    char *path;          /* where it was sought last */
    uint64_t changed_ns; /* Unix time */
    char *text, **lines; /* line 1 is the first */
    uint32_t line_count;
};

struct sources {
    const char *map; /* as for --source-map; or NULL */
    struct lookup ids;
    struct source_file **files;
    uint32_t count;
};

const struct source_file *source_open(struct sources *sources, const char *path);

/* NULL if the file lacks it. */
const char *source_line_text(const struct source_file *file, uint32_t line);

/* The line at which the body that opens after `first` closes, going by braces; or else `first`. */
uint32_t source_end_of_body(const struct source_file *file, uint32_t first);

void sources_free(struct sources *sources);

#endif
