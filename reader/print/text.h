/* Text and numbers for people. */
#ifndef READER_PRINT_TEXT_H
#define READER_PRINT_TEXT_H

#include <stdio.h>

#include "base/options.h"
#include "base/safe_text.h"
#include "model/model.h"

/* Prints text_safe(text). */
void text_print(FILE *out, const char *text);

/* The terminal columns that safe text takes. */
size_t text_width(const char *safe);

/* Returns, from malloc, safe text cut to at most `width` columns, with ".." where it was cut:
 * in the middle, as both ends of a name or path tell much. */
char *text_fit(const char *safe, size_t width);

/* Likewise, but cut at the start. */
char *text_fit_end(const char *safe, size_t width);

/* Prints a paragraph safely, wrapped to options->width, with a newline. */
void text_paragraph(FILE *out, const struct options *options, const char *text);
__attribute__((format(printf, 3, 4))) void text_sentence(FILE *out, const struct options *options,
                                                         const char *format, ...);

/* Returned by value, so that printf("%s", human(ns, UNIT_NANOSECONDS).text) works. */
struct short_text {
    char text[40];
};

/* "1.23 ms", "4.50 MiB", "1,234,567"; ticks as "1.23 M". */
struct short_text human(uint64_t value, enum unit unit);

/* "s", unless the count is 1. */
static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* "12.3%" for 0.123. */
struct short_text human_share(double share);

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_RED, STYLE_YELLOW, STYLE_BLUE };

/* The escape sequence that starts a style, or "" without colour. STYLE_PLAIN ends it. */
const char *style_code(const struct options *options, enum style style);

#endif
