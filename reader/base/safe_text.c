#include "base/safe_text.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

size_t utf8_decode(const char *text, uint32_t *code)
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
        size_t length = utf8_decode(text, &code);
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
