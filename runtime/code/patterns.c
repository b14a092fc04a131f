#include "code/patterns.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/text.h"
#include "code/glob.h"
#include "code/plain_name.h"

#define LONGEST_NAME 16384

struct glob {
    struct glob *next;
    char text[];
};

static void add_glob(struct patterns *set, const char *text)
{
    size_t size = strlen(text) + 1;
    struct glob *glob = strpbrk(text, GLOB_SPECIALS) ? heap_alloc(sizeof *glob + size) : NULL;

    if (glob) {
        memcpy(glob->text, text, size);
        glob->next = set->globs;
        set->globs = glob;
    } else if (*text) {
        map_put(&set->literals, map_text_key(text), 1);
    }
}

/* People paste C++ names from reports; a region's name may be any text. */
static void add_pattern(struct patterns *set, struct span pattern)
{
    static char text[LONGEST_NAME], plain[8 * LONGEST_NAME];

    pattern = span_trim(pattern);
    if (pattern.length >= 2 && strchr("\"'", *pattern.start) &&
        pattern.start[pattern.length - 1] == *pattern.start)
        pattern = span_trim((struct span){pattern.start + 1, pattern.length - 2});
    text_format(text, sizeof text, "%.*s", SPAN_ARGUMENTS(pattern));
    add_glob(set, text);
    plain_glob(text, plain);
    if (strcmp(text, plain) != 0)
        add_glob(set, plain);
}

/* Commas within brackets belong to a C++ name, and so does the # of a lambda. */
static void add_patterns(struct patterns *set, struct span list)
{
    static const char word[] = "operator";
    const char *start = list.start, *at = start, *end = start + list.length;

    for (int depth = 0; at < end && (*at != '#' || depth > 0); at++) {
        if (*at == '\\' && at + 1 < end) {
            at++;
        } else if (at - start >= (long)strlen(word) && strchr("<>-", *at) &&
                   strncmp(at - strlen(word), word, strlen(word)) == 0) {
            while (at + 1 < end && strchr("<>=", at[1]))
                at++;
        } else if (strchr(",;\t\n", *at) && depth <= 0) {
            add_pattern(set, (struct span){start, (size_t)(at - start)});
            start = at + 1;
        } else if (strchr("(<{", *at)) {
            depth++;
        } else if (strchr(")>}", *at)) {
            depth--;
        }
    }
    add_pattern(set, (struct span){start, (size_t)(at - start)});
}

void patterns_add_list(struct patterns *set, const char *list)
{
    add_patterns(set, span_of(list));
}

/* Windows tools write UTF-16. Symbols are ASCII, so dropping its mark and zeros is enough. */
static bool is_encoding_byte(char byte)
{
    return byte == '\0' || byte == '\xfe' || byte == '\xff';
}

int patterns_add_file(struct patterns *set, const char *path)
{
    static char block[4096], line[LONGEST_NAME];
    int file = open(path, O_RDONLY | O_CLOEXEC);
    size_t length = 0;
    ssize_t got;

    if (file < 0)
        return errno;
    while ((got = read(file, block, sizeof block)) > 0) {
        for (const char *byte = block; byte < block + got; byte++) {
            if (*byte == '\n' || *byte == '\r') {
                add_patterns(set, (struct span){line, length});
                length = 0;
            } else if (!is_encoding_byte(*byte) && length < sizeof line - 1) {
                line[length++] = *byte;
            }
        }
    }
    int error = got < 0 ? errno : 0;
    add_patterns(set, (struct span){line, length});
    close(file);
    return error;
}

bool patterns_match(const struct patterns *set, const char *name)
{
    for (const struct glob *glob = set->globs; glob; glob = glob->next)
        if (glob_matches(glob->text, name))
            return true;
    return map_get(&set->literals, map_text_key(name));
}

bool patterns_match_symbol(const struct patterns *set, const char *symbol)
{
    static char name[LONGEST_NAME];

    plain_name(symbol, name, sizeof name);
    if (patterns_match(set, symbol) || patterns_match(set, name))
        return true;
    /* The compiler's clones of a function go with it. */
    text_format(name, sizeof name, "%.*s", (int)strcspn(symbol, "."), symbol);
    return strchr(symbol, '.') && patterns_match(set, name);
}
