#include "words.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void words_add_list(struct words *words, const char *const *list)
{
    for (; list && *list; list++) {
        words->items = resize(words->items, words->count + 2, sizeof *words->items);
        words->items[words->count++] = *list;
        words->items[words->count] = NULL;
    }
}

struct words words_split(char *text)
{
    struct words words = {0};

    while (*(text += strspn(text, " \t\r\n\f\v"))) {
        char *end = text, quote = 0;

        ADD(&words, text);
        for (; *text && (quote || !isspace((unsigned char)*text)); text++) {
            if (*text == '\\' && text[1])
                *end++ = *++text;
            else if (*text == quote)
                quote = 0;
            else if (!quote && (*text == '"' || *text == '\''))
                quote = *text;
            else
                *end++ = *text;
        }
        text += *text != 0;
        *end = 0;
    }
    return words;
}

/* A response file may name itself. */
enum { MOST_RESPONSE_FILES = 100 };

static void expand(struct words *words, const char *const *arguments, int *files_left)
{
    for (; arguments && *arguments; arguments++) {
        const char *path = after(*arguments, "@");
        struct stat status;

        if (!path) {
            ADD(words, *arguments);
            continue;
        }
        /* To read a pipe would take its words from the compiler. */
        bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode);
        FILE *file = is_file && (*files_left)-- > 0 ? fopen(path, "r") : NULL;
        if (file) {
            char *text = read_all(file, NULL);
            fclose(file);
            expand(words, words_split(text).items, files_left);
        }
    }
}

struct words words_expand(const char *const *arguments)
{
    int files_left = MOST_RESPONSE_FILES;
    struct words words = {0};

    expand(&words, arguments, &files_left);
    return words;
}

static void print_quoted(FILE *file, const char *word)
{
    if (!*word)
        fputs("''", file);
    for (; *word; word++) {
        if (*word == '\n')
            fputs("'\n'", file);
        else if (isalnum((unsigned char)*word) || !isascii(*word) || strchr("%+,-./:=@_", *word))
            putc(*word, file);
        else
            fprintf(file, "\\%c", *word);
    }
}

void words_print(FILE *file, const struct words *words)
{
    for (size_t i = 0; i < words->count; i++) {
        print_quoted(file, words->items[i]);
        putc(i + 1 < words->count ? ' ' : '\n', file);
    }
}

static bool matches(const char *word, const char *pattern)
{
    size_t length = strlen(word), fixed = strlen(pattern) - 1;

    if (pattern[0] == '*')
        return length >= fixed && strcmp(word + length - fixed, pattern + 1) == 0;
    return pattern[fixed] == '*' ? strncmp(word, pattern, fixed) == 0 : strcmp(word, pattern) == 0;
}

bool matches_any(const char *word, const char *const *patterns)
{
    while (*patterns && !matches(word, *patterns))
        patterns++;
    return *patterns != NULL;
}

const char *after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

char *text_of(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        fail(EXIT_FAILURE, "out of memory");
    return text;
}

char *read_all(FILE *stream, size_t *size)
{
    size_t used = 0, capacity = 0;
    char *text = NULL;

    while (used == capacity) {
        capacity = capacity * 2 + BUFSIZ;
        text = resize(text, capacity + 1, 1);
        used += fread(text + used, 1, capacity - used, stream);
    }
    if (ferror(stream))
        fail(EXIT_FAILURE, "cannot read its input: %s", strerror(errno));
    text[used] = 0;
    if (size)
        *size = used;
    return text;
}

void write_all(const char *path, const char *content, size_t size)
{
    FILE *file = fopen(path, "we");

    if (!file || fwrite(content, 1, size, file) != size || fclose(file) != 0)
        fail(EXIT_FAILURE, "cannot write %s: %s", path, strerror(errno));
}

void *resize(void *block, size_t count, size_t size)
{
    block = reallocarray(block, count, size);
    if (!block)
        fail(EXIT_FAILURE, "out of memory");
    return block;
}

void fail(int status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    fputs("kprf-cc: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(status);
}
