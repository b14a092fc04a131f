#include "base/text.h"
#include "base/aside.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static struct span digits_of(uint64_t value, unsigned base, char room[static 20])
{
    char *start = room + 20;

    do
        *--start = "0123456789abcdef"[value % base];
    while (value /= base);
    return (struct span){start, (size_t)(room + 20 - start)};
}

bool text_append_list(char *buffer, size_t size, const char *format, va_list arguments)
{
    size_t length = strlen(buffer);
    bool whole = true;

    while (*format) {
        char room[20];
        struct span piece = {format, 1};
        if (*format != '%') {
            format++;
        } else if (format[1] == 's') {
            piece = span_of(va_arg(arguments, const char *));
            format += 2;
        } else if (format[1] == '.') {
            piece.length = (size_t)va_arg(arguments, int);
            piece.start = va_arg(arguments, const char *);
            format += 4;
        } else {
            piece = digits_of(va_arg(arguments, uint64_t), format[2] == 'x' ? 16 : 10, room);
            format += 3;
        }
        size_t fits = MIN(piece.length, size - 1 - length);
        whole &= fits == piece.length;
        memcpy(buffer + length, piece.start, fits);
        length += fits;
    }
    buffer[length] = '\0';
    return whole;
}

bool text_append(char *buffer, size_t size, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    bool whole = text_append_list(buffer, size, format, arguments);
    va_end(arguments);
    return whole;
}

bool text_format(char *buffer, size_t size, const char *format, ...)
{
    va_list arguments;

    buffer[0] = '\0';
    va_start(arguments, format);
    bool whole = text_append_list(buffer, size, format, arguments);
    va_end(arguments);
    return whole;
}

struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

/* The bytes of white space at `text`, counting UTF-8's no-break space and byte-order mark. */
static size_t space_size(const char *text, size_t length)
{
    if (*text == ' ' || (*text >= '\t' && *text <= '\r'))
        return 1;
    if (length >= 2 && memcmp(text, "\xc2\xa0", 2) == 0)
        return 2;
    return length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

struct span span_trim(struct span span)
{
    struct span trimmed = {span.start, 0};

    for (size_t i = 0; i < span.length;) {
        size_t space = space_size(span.start + i, span.length - i);
        if (!space && !trimmed.length)
            trimmed.start = span.start + i;
        i += MAX(space, 1);
        if (!space)
            trimmed.length = (size_t)(span.start + i - trimmed.start);
    }
    return trimmed;
}

bool span_next(struct span *rest, const char *separators, struct span *piece)
{
    if (rest->length == 0)
        return false;
    *piece = (struct span){rest->start, 0};
    while (piece->length < rest->length && !strchr(separators, rest->start[piece->length]))
        piece->length++;
    size_t taken = MIN(piece->length + 1, rest->length);
    rest->start += taken;
    rest->length -= taken;
    return true;
}

static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool span_is(struct span span, const char *word)
{
    if (span.length != strlen(word))
        return false;
    for (size_t i = 0; i < span.length; i++)
        if (lower(span.start[i]) != lower(word[i]))
            return false;
    return true;
}

bool span_number(struct span *rest, unsigned base, uint64_t *value)
{
    static const char digits[] = "0123456789abcdef";
    const char *first = rest->start;

    for (*value = 0; rest->length > 0; rest->start++, rest->length--) {
        const char *digit = memchr(digits, lower(*rest->start), base);
        if (!digit)
            break;
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, (uint64_t)(digit - digits), value))
            return false;
    }
    return rest->start != first;
}

struct reading {
    const char *path;
    char *buffer;
    size_t room, length;
};

static int read_file(void *data)
{
    struct reading *into = data;
    int file = open(into->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (file < 0)
        return errno;
    for (ssize_t got;
         (got = read(file, into->buffer + into->length, into->room - into->length)) > 0;)
        into->length += (size_t)got;
    close(file);
    return 0;
}

size_t text_read_file(const char *path, char *buffer, size_t size)
{
    static const char own[] = "/proc/thread-self/";
    struct reading reading = {path, buffer, size - 1, 0};
    char whole[64] = "/proc/";

    /* Another thread may do the reading. */
    if (strncmp(path, own, strlen(own)) == 0) {
        (void)!readlink("/proc/thread-self", whole + strlen(whole), sizeof whole / 2);
        text_append(whole, sizeof whole, "/%s", path + strlen(own));
        reading.path = whole;
    }
    aside_try(read_file, &reading);
    buffer[reading.length] = '\0';
    return reading.length;
}
