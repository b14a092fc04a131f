#include "names/sources.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"

#define LARGEST_SOURCE_FILE (64 << 20)
#define LONGEST_HEADING 30 /* lines before a function's brace */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

#define SOURCE_NAMES                                                                            \
    "*.@(c|cc|cp|cpp|cxx|c++|cppm|ixx|h|hh|hpp|hxx|h++|inl|ipp|tcc|tpp|txx|inc|def|i|ii|s|asm|" \
    "m|mm|cu|cuh|y|yy|l|ll|re|rl|f|for|ftn|f77|f90|f95|f03|f08|rs|go|zig|d|nim|swift|adb|ads|"  \
    "pas|pyx|vala)"
/* C++'s own headers have no extension. */
#define BARE_HEADERS "*/include/c++/*/+([a-z_])"

static bool has_source_name(const char *path)
{
    return fnmatch(SOURCE_NAMES, path, FNM_EXTMATCH | FNM_CASEFOLD) == 0 ||
           fnmatch(BARE_HEADERS, path, FNM_EXTMATCH) == 0;
}

/* The longest end of the path that lies in the folder. */
static char *found_in(const char *folder, const char *path)
{
    for (const char *rest = path; rest; rest = strchr(rest + 1, '/')) {
        char *moved = format_text("%s/%s", folder, rest + (*rest == '/'));
        if (access(moved, F_OK) == 0)
            return moved;
        free(moved);
    }
    return NULL;
}

/* An `old` of "." stands for the folder that relative paths start from. */
static char *moved_from(char *old, const char *new, const char *path)
{
    size_t length = strlen(old);

    while (length && old[length - 1] == '/')
        old[--length] = '\0';
    if (strcmp(old, ".") == 0 && *path != '/')
        return format_text("%s/%s", new, path);
    if (strncmp(path, old, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return format_text("%s%s", new, path + length);
}

static char *mapped_path(const char *map, const char *path)
{
    char *rules = copy_text(map ? map : ""), *found = NULL;

    for (char *rest = rules; rest && *path && (!found || access(found, F_OK) != 0);) {
        char *new = strsep(&rest, ":"), *old = strsep(&new, "=");
        char *moved = new ? moved_from(old, new, path) : *old ? found_in(old, path) : NULL;
        if (moved) {
            free(found);
            found = moved;
        }
    }
    free(rules);
    return found ? found : copy_text(path);
}

static enum source_state read_text(struct source_file *source, const char *path)
{
    struct stat status;

    if (!has_source_name(path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size > LARGEST_SOURCE_FILE)
        return SOURCE_REFUSED;
    FILE *file = fopen(path, "re");
    if (!file)
        return SOURCE_MISSING;
    source->changed_ns = timespec_ns(status.st_mtim);
    source->text = allocate((size_t)status.st_size + 1, 1);
    size_t size = fread(source->text, 1, (size_t)status.st_size, file);
    fclose(file);
    return strlen(source->text) == size ? SOURCE_READ : SOURCE_REFUSED;
}

/* Like compilers, this takes a lone carriage return to end a line too. */
static void split_lines(struct source_file *file)
{
    char *line = file->text;

    line +=
        strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0 ? strlen(BYTE_ORDER_MARK) : 0;
    while (*line) {
        char *end = line + strcspn(line, "\r\n");
        APPEND(file->lines, file->line_count, line);
        line = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
        *end = '\0';
    }
}

const struct source_file *source_open(struct sources *sources, const char *path)
{
    uint32_t id = lookup_add(&sources->ids, path, strlen(path), sources->count);

    if (id < sources->count)
        return sources->files[id];
    struct source_file *file = allocate(1, sizeof *file);
    APPEND(sources->files, sources->count, file);
    file->path = mapped_path(sources->map, path);
    char *real = realpath(file->path, NULL);
    file->state = real ? read_text(file, real) : SOURCE_MISSING;
    if (file->state == SOURCE_READ)
        split_lines(file);
    free(real);
    return file;
}

const char *source_line_text(const struct source_file *file, uint32_t line)
{
    return line && line <= file->line_count ? file->lines[line - 1] : NULL;
}

/* Returns the last character of the string or character constant that starts there. A quote that is
 * none, as in Rust's 'a, stands for itself. */
static const char *end_of_quoted(const char *start)
{
    const char *at = start + 1;

    while (*at && *at != *start)
        at += at[0] == '\\' && at[1] ? 2 : 1;
    bool is_character = at - start == 2 || start[1] == '\\';
    return *at && (*start == '"' || is_character) ? at : start;
}

uint32_t source_end_of_body(const struct source_file *file, uint32_t first)
{
    bool is_in_comment = false;
    int depth = 0;

    for (uint32_t line = first; source_line_text(file, line); line++) {
        bool has_closed = false;
        for (const char *at = file->lines[line - 1]; *at; at++) {
            if (strncmp(at, is_in_comment ? "*/" : "/*", 2) == 0) {
                is_in_comment = !is_in_comment;
                at++;
            } else if (!is_in_comment) {
                if (strncmp(at, "//", 2) == 0)
                    break;
                at = *at == '"' || *at == '\'' ? end_of_quoted(at) : at;
                depth += (*at == '{') - (*at == '}');
                has_closed |= *at == '}';
            }
        }
        if (depth <= 0 && (has_closed || line - first > LONGEST_HEADING))
            return has_closed ? line : first;
    }
    return first;
}

void sources_free(struct sources *sources)
{
    for (uint32_t id = 0; id < sources->count; id++) {
        free(sources->files[id]->path);
        free(sources->files[id]->text);
        free(sources->files[id]->lines);
        free(sources->files[id]);
    }
    free(sources->files);
    lookup_clear(&sources->ids);
}
