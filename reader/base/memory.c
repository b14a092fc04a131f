#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/problem.h"

void out_of_memory(void)
{
    fputs("kprf-report: out of memory\n", stderr);
    exit(STATUS_FAILED);
}

static void *checked(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *reallocate(void *array, size_t count, size_t size)
{
    return checked(reallocarray(array, count ? count : 1, size));
}

void *copy_array(const void *array, size_t count, size_t size)
{
    void *copy = reallocate(NULL, count, size);

    return count ? memcpy(copy, array, count * size) : copy;
}

char *copy_text(const char *text)
{
    return checked(strdup(text));
}

char *format_list(const char *format, va_list arguments)
{
    char *text = NULL;

    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *format_text(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

void list_append(char **list, const char *separator, const char *item)
{
    char *longer = *list ? format_text("%s%s%s", *list, separator, item) : copy_text(item);

    free(*list);
    *list = longer;
}

/* The capacity is the next power of two, so it need not be stored. */
void *make_room(void *array, size_t count, size_t size)
{
    if (count >= INT32_MAX)
        out_of_memory();
    if (array && (count & (count - 1)) != 0)
        return array;
    return reallocate(array, count * 2, size);
}

void copy_padded(void *to, size_t size, const void *from, size_t from_size)
{
    memset(to, 0, size);
    memcpy(to, from, from_size < size ? from_size : size);
}
