#include "base/quote.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

static void put_quoted(FILE *out, const char *word, size_t length)
{
    size_t plain = 0;

    while (plain < length && (unsigned char)word[plain] > ' ' &&
           !strchr("!\"#$&'()*;<>?[\\]^`{|}~", word[plain]))
        plain++;
    if (length && plain == length) {
        fwrite(word, 1, length, out);
        return;
    }
    fputc('\'', out);
    for (size_t i = 0; i < length; i++)
        if (word[i] == '\'')
            fputs("'\\''", out);
        else
            fputc(word[i], out);
    fputc('\'', out);
}

char *quote_command(const char *words, size_t size)
{
    size_t text_size;
    char *text = NULL;
    FILE *out = open_memstream(&text, &text_size);

    if (!out)
        out_of_memory();
    for (size_t start = 0; words && start < size;) {
        size_t length = strnlen(words + start, size - start);
        if (start)
            fputc(' ', out);
        put_quoted(out, words + start, length);
        start += length + 1;
    }
    if (fclose(out) != 0)
        out_of_memory();
    return text;
}
