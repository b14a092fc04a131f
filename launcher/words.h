/* Lists of arguments, and text. The launcher lives for a moment, so it frees nothing. */
#ifndef KPRF_LAUNCHER_WORDS_H
#define KPRF_LAUNCHER_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum { STATUS_USAGE = 2, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

/* Once it has an item, `items` ends with NULL, as exec wants. */
struct words {
    const char **items;
    size_t count;
};

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define ADD(words, ...) words_add_list(words, LIST(__VA_ARGS__))

/* A list ends with NULL, or is NULL. */
void words_add_list(struct words *words, const char *const *list);

/* Splits text as compilers split a response file. Overwrites the text. */
struct words words_split(char *text);

/* The arguments, with the words of each response file in its place. */
struct words words_expand(const char *const *arguments);

/* Prints one line that a shell, or a reader of response files, reads back as these words. */
void words_print(FILE *file, const struct words *words);

/* Whether the word matches one of the patterns. A pattern may start or end with `*`. */
bool matches_any(const char *word, const char *const *patterns);
#define MATCHES(word, ...) matches_any(word, LIST(__VA_ARGS__))

/* What follows the prefix, or NULL if the text does not start with it. */
const char *after(const char *text, const char *prefix);

__attribute__((format(printf, 1, 2))) char *text_of(const char *format, ...);

/* The rest of the stream, with a zero byte after it. `size` may be NULL. */
char *read_all(FILE *stream, size_t *size);

void write_all(const char *path, const char *content, size_t size);

/* realloc that ends the launcher if memory runs out. */
void *resize(void *block, size_t count, size_t size);

__attribute__((format(printf, 2, 3))) _Noreturn void fail(int status, const char *format, ...);

#endif
