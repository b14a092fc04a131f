/* Allocation that ends the program, with a message and status 1, rather than fail. */
#ifndef READER_BASE_MEMORY_H
#define READER_BASE_MEMORY_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

_Noreturn void out_of_memory(void);

/* Zeroed, and never NULL, even for no items. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);
__attribute__((returns_nonnull)) void *reallocate(void *array, size_t count, size_t size);
__attribute__((returns_nonnull)) void *copy_array(const void *array, size_t count, size_t size);
__attribute__((returns_nonnull)) char *copy_text(const char *text);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *format_text(const char *format, ...);
__attribute__((returns_nonnull)) char *format_list(const char *format, va_list arguments);

/* Copies as much as both hold, and fills the rest of `to` with zeros. */
void copy_padded(void *to, size_t size, const void *from, size_t from_size);

/* Adds an item to a text from malloc, which starts as NULL. */
void list_append(char **list, const char *separator, const char *item);

/* Makes room for one more item, in an array that only ever grew by this call. */
__attribute__((returns_nonnull)) void *make_room(void *array, size_t count, size_t size);

/* APPEND(items, item_count, item) grows an array that starts as NULL. */
#define APPEND(array, count, ...)                           \
    do {                                                    \
        (array) = make_room(array, count, sizeof *(array)); \
        (array)[count] = (__VA_ARGS__);                     \
        (count)++;                                          \
    } while (0)

#endif
