#include "code/exclude.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/map.h"
#include "base/text.h"
#include "code/glob.h"
#include "code/plain_name.h"

#define LONGEST_NAME 4096

struct glob {
    struct glob *next;
    char text[];
};

static struct glob *globs;
static struct map literals, excluded;

/* People paste names from reports, and plain_name() has no arguments or parameters. */
static void copy_without_arguments(struct span from, char *to)
{
    static const char anonymous[] = "(anonymous namespace)::";
    int depth = 0;

    for (size_t i = 0; i < from.length; i++) {
        char letter = from.start[i];
        if (strncmp(from.start + i, anonymous, sizeof anonymous - 1) == 0)
            i += sizeof anonymous - 2;
        else if (letter == '(' && depth == 0)
            break;
        else if (letter == '<' || letter == '>')
            depth += letter == '<' ? 1 : -1;
        else if (depth == 0)
            *to++ = letter;
    }
    *to = '\0';
}

static void add_pattern(struct span pattern)
{
    pattern = span_trim(pattern);
    if (pattern.length >= 2 && strchr("\"'", *pattern.start) &&
        pattern.start[pattern.length - 1] == *pattern.start)
        pattern = span_trim((struct span){pattern.start + 1, pattern.length - 2});
    size_t size = sizeof(struct glob) + pattern.length + 1;
    struct glob *glob = pattern.length ? heap_alloc(size) : NULL;
    if (!glob)
        return;
    copy_without_arguments(pattern, glob->text);
    if (strpbrk(glob->text, GLOB_SPECIALS)) {
        glob->next = globs;
        globs = glob;
        return;
    }
    if (glob->text[0])
        map_put(&literals, map_text_key(glob->text), 1);
    heap_free(glob, size);
}

/* Commas within brackets belong to a C++ name. */
static void add_patterns(struct span list)
{
    size_t start = 0;
    int depth = 0;

    for (size_t i = 0; i <= list.length; i++) {
        if (i == list.length || (list.start[i] == ',' && depth <= 0)) {
            add_pattern((struct span){list.start + start, i - start});
            start = i + 1;
        } else if (strchr("(<>)", list.start[i])) {
            depth += strchr("(<", list.start[i]) ? 1 : -1;
        }
    }
}

void exclude_add_list(const char *list)
{
    add_patterns(span_of(list));
}

/* Windows tools write UTF-16. Symbols are ASCII, so dropping its mark and zeros is enough. */
static bool is_encoding_byte(char byte)
{
    return byte == '\0' || byte == '\xfe' || byte == '\xff';
}

int exclude_add_file(const char *path)
{
    static char block[4096], line[LONGEST_NAME];
    int file = open(path, O_RDONLY | O_CLOEXEC);
    size_t length = 0;
    bool in_comment = false;
    ssize_t got;

    if (file < 0)
        return errno;
    while ((got = read(file, block, sizeof block)) > 0) {
        for (const char *byte = block; byte < block + got; byte++) {
            if (*byte == '\n' || *byte == '\r') {
                add_patterns((struct span){line, length});
                length = 0;
                in_comment = false;
            } else if (*byte == '#') {
                in_comment = true;
            } else if (!in_comment && !is_encoding_byte(*byte) && length < sizeof line - 1) {
                line[length++] = *byte;
            }
        }
    }
    int error = got < 0 ? errno : 0;
    add_patterns((struct span){line, length});
    close(file);
    return error;
}

bool exclude_matches(const char *name)
{
    for (const struct glob *glob = globs; glob; glob = glob->next)
        if (glob_matches(glob->text, name))
            return true;
    return map_get(&literals, map_text_key(name));
}

static void check_symbol(const struct elf_symbol *symbol, void *data)
{
    static char name[LONGEST_NAME];
    const struct module *module = data;

    plain_name(symbol->name, name, sizeof name);
    if (exclude_matches(symbol->name) || exclude_matches(name))
        map_put(&excluded, modules_key(module, module->bias + symbol->value), 1);
}

bool exclude_is_used(void)
{
    return globs || literals.count;
}

void exclude_scan(const struct module *module)
{
    struct elf_file file;

    if (exclude_is_used() && modules_open_file(module, &file)) {
        elf_file_functions(&file, check_symbol, (void *)module);
        elf_file_close(&file);
    }
}

bool exclude_has(uint64_t key)
{
    return map_get(&excluded, key);
}

void exclude_forget_modules(void)
{
    excluded = (struct map){0};
}
