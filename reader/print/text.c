#include "print/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/memory.h"

#define CUT_MARK ".."

/* Returns the length of the UTF-8 character at `text`, or 0 if it is not valid. */
static size_t decode(const char *text, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;

    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    *code &= 0xffU >> (length + 1);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

/* Line separators and direction overrides can disguise a line as well as an escape can. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static char *escape(const char *text, bool controls)
{
    char *result = reallocate(NULL, strlen(text) + 1, sizeof "\\xNN"), *end = result;

    while (*text) {
        uint32_t code;
        size_t length = decode(text, &code);
        if (!length || (controls && is_control(code))) {
            end += sprintf(end, "\\x%02x", (unsigned char)*text++);
            continue;
        }
        while (length--)
            *end++ = *text++;
    }
    *end = '\0';
    return result;
}

char *text_safe(const char *text)
{
    return escape(text, true);
}

char *text_valid(const char *text)
{
    return escape(text, false);
}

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
    size_t length = decode(*text, &code);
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
