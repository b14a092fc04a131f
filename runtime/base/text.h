/* Strings without stdio, which needs malloc, the locale and more stack than a hook has. */
#ifndef KPRF_TEXT_H
#define KPRF_TEXT_H

#include <stdarg.h>

#include "base/arch.h"

/* Appends to the string in `buffer`. Knows %s, %.*s, %lu and %lx. False if it was cut. */
__attribute__((format(printf, 3, 4))) bool text_append(char *buffer, size_t size,
                                                       const char *format, ...);
__attribute__((format(printf, 3, 4))) bool text_format(char *buffer, size_t size,
                                                       const char *format, ...);
bool text_append_list(char *buffer, size_t size, const char *format, va_list arguments);

/* A piece of a longer string. */
struct span {
    const char *start;
    size_t length;
};

#define SPAN_ARGUMENTS(span) (int)(span).length, (span).start

struct span span_of(const char *text);
struct span span_trim(struct span span);
/* Takes what precedes the next of `separators` off `rest`. False when nothing is left. */
bool span_next(struct span *rest, const char *separators, struct span *piece);
/* Ignores letter case. */
bool span_is(struct span span, const char *word);
/* Takes the digits off the front. False if there are none, or too many. */
bool span_number(struct span *rest, unsigned base, uint64_t *value);

/* Reads the start of a small file and ends it with NUL. Needs the shield. It can cost a thread:
 * see aside.h. */
size_t text_read_file(const char *path, char *buffer, size_t size);

#endif
