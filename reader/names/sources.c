#include "names/sources.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/numbers.h"

#define LARGEST_SOURCE_FILE (64 << 20)

struct source_file {
    char *text;
    char **lines;
    uint32_t line_count;
};

static char *read_source(const char *path, uint64_t unchanged_since_ns)
{
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size ||
        status.st_size > LARGEST_SOURCE_FILE || timespec_ns(status.st_mtim) > unchanged_since_ns)
        return NULL;
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *text = allocate((size_t)status.st_size + 1, 1);
    text[fread(text, 1, (size_t)status.st_size, file)] = '\0';
    fclose(file);
    return text;
}

static struct source_file split_lines(char *text)
{
    struct source_file file = {.text = text};

    for (char *tab = text; tab && (tab = strchr(tab, '\t'));)
        *tab = ' ';
    for (char *rest = text; rest;) {
        char *line = strsep(&rest, "\n");
        line[strcspn(line, "\r")] = '\0';
        APPEND(file.lines, file.line_count, line + strspn(line, " "));
    }
    return file;
}

const char *source_line_text(struct sources *sources, const char *path, uint32_t line)
{
    if (!path || !line)
        return NULL;
    uint32_t id = lookup_add(&sources->ids, path, strlen(path), sources->count);
    if (id >= sources->count) {
        id = sources->count;
        APPEND(sources->files, sources->count,
               split_lines(read_source(path, sources->unchanged_since_ns)));
    }
    const struct source_file *file = &sources->files[id];
    return line <= file->line_count ? file->lines[line - 1] : NULL;
}

void sources_free(struct sources *sources)
{
    for (uint32_t id = 0; id < sources->count; id++) {
        free(sources->files[id].text);
        free(sources->files[id].lines);
    }
    free(sources->files);
    lookup_clear(&sources->ids);
}
