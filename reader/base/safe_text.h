/* Turns the raw bytes of the profiled program into text that cannot act on a terminal. */
#ifndef READER_BASE_SAFE_TEXT_H
#define READER_BASE_SAFE_TEXT_H

#include <stddef.h>
#include <stdint.h>

/* Returns the length of the UTF-8 character at `text`, or 0 if it is not valid. */
size_t utf8_decode(const char *text, uint32_t *code);

/* Returns, from malloc, valid UTF-8 with no control characters: each of those, and each stray
 * byte, is spelled as \xNN. */
char *text_safe(const char *text);

/* Returns, from malloc, valid UTF-8 with control characters kept and stray bytes as \xNN. */
char *text_valid(const char *text);

#endif
