#include "print/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/memory.h"

#define CUT_MARK ".."

void text_print(FILE *out, const char *text)
{
    char *safe = text_safe(text);

    fputs(safe, out);
    free(safe);
}

/* Steps over one character, and returns its width. */
static size_t step(const char **text)
{
    uint32_t code;
    size_t length = utf8_decode(*text, &code);
    int width = code < 0x80 ? 1 : wcwidth((wchar_t)code);

    *text += length ? length : 1;
    return width < 0 ? 1 : (size_t)width;
}

size_t text_width(const char *safe)
{
    size_t width = 0;

    while (*safe)
        width += step(&safe);
    return width;
}

char *text_fit(const char *safe, size_t width)
{
    size_t rest = text_width(safe), used = strlen(CUT_MARK);

    if (rest <= width)
        return copy_text(safe);
    if (width <= used)
        return format_text("%.*s", (int)width, CUT_MARK);
    const char *head_end = safe;
    for (const char *next = safe;; head_end = next) {
        size_t one = step(&next);
        if (used + one > width / 2 + 1)
            break;
        used += one;
        rest -= one;
    }
    const char *tail = head_end;
    while (used + rest > width)
        rest -= step(&tail);
    return format_text("%.*s" CUT_MARK "%s", (int)(head_end - safe), safe, tail);
}

char *text_fit_end(const char *safe, size_t width)
{
    size_t rest = text_width(safe);

    if (rest <= width || width <= strlen(CUT_MARK))
        return text_fit(safe, width);
    while (rest + strlen(CUT_MARK) > width)
        rest -= step(&safe);
    return format_text(CUT_MARK "%s", safe);
}

void text_paragraph(FILE *out, const struct options *options, const char *text)
{
    char *safe = text_safe(text), *rest = safe;
    size_t column = 0;

    for (bool first = true; rest; first = false) {
        const char *word = strsep(&rest, " ");
        size_t width = text_width(word);
        if (!first && options->width && column + 1 + width > options->width) {
            fputc('\n', out);
            column = 0;
        } else if (!first) {
            fputc(' ', out);
            column++;
        }
        fputs(word, out);
        column += width;
    }
    fputc('\n', out);
    free(safe);
}

void text_sentence(FILE *out, const struct options *options, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    text_paragraph(out, options, text);
    free(text);
}

static struct short_text grouped(uint64_t value)
{
    struct short_text result;
    char digits[24], *end = result.text;
    int count = sprintf(digits, "%" PRIu64, value);

    for (int i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    *end = '\0';
    return result;
}

/* Three significant digits, in the largest unit that leaves a whole part. */
static struct short_text scaled(uint64_t value, double step_size, const char *const *units)
{
    struct short_text result;
    double amount = (double)value;
    size_t unit = 0;

    for (; amount >= step_size - 0.5 && units[unit + 1]; unit++)
        amount /= step_size;
    int decimals = unit == 0 || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
    snprintf(result.text, sizeof result.text, "%.*f%s", decimals, amount, units[unit]);
    return result;
}

struct short_text human(uint64_t value, enum unit unit)
{
    switch (unit) {
    case UNIT_NANOSECONDS:
        return scaled(value, 1000, (const char *[]){" ns", " us", " ms", " s", NULL});
    case UNIT_TICKS:
        return scaled(value, 1000, (const char *[]){"", " k", " M", " G", " T", NULL});
    case UNIT_BYTES:
        return scaled(value, 1024, (const char *[]){" B", " KiB", " MiB", " GiB", " TiB", NULL});
    default:
        return grouped(value);
    }
}

struct short_text human_share(double share)
{
    struct short_text result;

    snprintf(result.text, sizeof result.text, "%.1f%%", share * 100);
    return result;
}

const char *style_code(const struct options *options, enum style style)
{
    static const char *const codes[] = {
        [STYLE_PLAIN] = "\033[0m", [STYLE_BOLD] = "\033[1m",    [STYLE_DIM] = "\033[2m",
        [STYLE_RED] = "\033[31m",  [STYLE_YELLOW] = "\033[33m", [STYLE_BLUE] = "\033[34m",
    };

    return options->color ? codes[style] : "";
}
